//! `parallel`, and its clauses.

use core::ffi::{c_char, c_void};
use core::fmt;
use core::ptr::{self, NonNull};

use bomp::__private::events::Event;
use bomp::__private::{Member, Region, fatal, observe, parallel, routines, warn};
use bomp::backend::Bind;
use bomp_omp::__private::{array, c_string, here};

use crate::abi::{Gtid, Location, count, gtid, state};
use crate::microtask::Call;
use crate::record::{Pushed, Record};

const SEVERITY_WARNING: i32 = 1;

/// A program's text, without what is not UTF-8.
struct Text<'a>(&'a [u8]);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.utf8_chunks().try_for_each(|chunk| f.write_str(chunk.valid()))
    }
}

/// Shows what happened with the program's own message, and ends it unless that is a warning.
///
/// # Safety
///
/// The message is null, or ends with a zero.
#[cold]
unsafe fn complain(severity: i32, what: fmt::Arguments<'_>, message: *const c_char) {
    // SAFETY: the condition is the same.
    let (message, backend) = (unsafe { c_string(message) }, state().backend());
    let show = |line: fmt::Arguments<'_>| {
        if severity == SEVERITY_WARNING { warn(backend, line) } else { fatal(backend, line) }
    };
    show(format_args!("{what}{}{}", if message.is_empty() { "" } else { ": " }, Text(message)));
}

unsafe extern "C" fn run(call: *mut c_void) {
    // SAFETY: `fork` stored the call, and changes it only after the region.
    unsafe { Call::from_raw(call).run(here()) };
}

/// # Safety
///
/// The microtask takes those arguments, and a team may run it.
#[inline]
unsafe fn fork(microtask: usize, count: usize, argument: impl Fn(usize) -> usize) {
    let member = here();
    // SAFETY: a member begins no region while one that it began is under way, as it is not active then.
    unsafe {
        fork_stored(member, Call::store(&Record::of(member).call, microtask, count, argument))
    };
}

/// # Safety
///
/// The call is the one that `fork` has stored for the caller's member.
#[inline(never)]
unsafe fn fork_stored(member: &'static Member, call: Call) {
    let record = Record::of(member);
    let pushed = record.pushed.take();
    // SAFETY: a team may run the call, which stays as it is until the region has ended.
    unsafe {
        let region = Region {
            bind: pushed.bind,
            code: call.code(),
            ..Region::new(run, call.into_raw(), pushed.threads)
        };
        if pushed.strict.is_some() || pushed.nested.is_some() || record.nested.get().is_some() {
            return fork_with_sizes(member, call, region, pushed);
        }
        let primary = parallel::begin(member, &region);
        call.run(primary);
        parallel::end(primary);
    }
}

/// A region whose `num_threads` clause is strict or a list, or that is inside one with a list.
///
/// # Safety
///
/// As for `fork`, whose call and region these are.
#[cold]
unsafe fn fork_with_sizes(member: &'static Member, call: Call, region: Region, pushed: Pushed) {
    type Data = (Call, Option<NonNull<[i32]>>);
    unsafe extern "C" fn run_with_sizes(data: *mut c_void) {
        let member = here();
        // SAFETY: the data is the one below, and the program's list lasts as long as its construct.
        unsafe {
            let (call, nested) = data.cast::<Data>().read();
            if let Some(&size) = nested.and_then(|sizes| sizes.as_ref().first()) {
                routines::control(member, |controls| controls.task.threads = count(size).max(1));
            }
            Record::of(member).nested.set(nested);
            call.run(member);
        }
        Record::of(member).nested.set(None);
    }
    // SAFETY: each list lasts as long as its construct, and the data as long as the region.
    unsafe {
        // The last size is that of all deeper teams.
        let deeper =
            |sizes: NonNull<[i32]>| NonNull::from(&sizes.as_ref()[usize::from(sizes.len() > 1)..]);
        let mut data: Data = (call, pushed.nested.or(Record::of(member).nested.get().map(deeper)));
        let region = Region { body: run_with_sizes, data: (&raw mut data).cast(), ..region };
        let primary = parallel::begin(member, &region);
        let (wanted, size) = (pushed.threads, primary.size());
        if let Some((severity, message)) = pushed.strict.filter(|_| size < wanted) {
            complain(severity, format_args!("a team has {size} of its {wanted} threads"), message);
        }
        run_with_sizes(region.data);
        parallel::end(primary);
    }
}

extern "C" fn nothing(_: *mut c_void) {}

variadic_entries! {
    // The location, the number of captured words, the microtask, and those words.
    fn __kmpc_fork_call(arguments: usize) {
        fork(arguments.get(2), count(arguments.get(1) as i32) as usize, |index| arguments.get(3 + index));
    }
}

located_entries! {
    fn __kmpc_fork_call_if(location: Location, _: i32, microtask: usize, condition: i32, data: usize) {
        if condition == 0 {
            __kmpc_pop_num_threads(location, 0);
            __kmpc_push_num_threads(location, 0, 1);
        }
        fork(microtask, 1, |_| data);
    }

    // A region of one thread, whose microtask the compiler calls itself.
    fn __kmpc_serialized_parallel(_: Location, _: Gtid) {
        let bind = Record::of(here()).pushed.take().bind;
        parallel::begin(here(), &Region { bind, code: 0, ..Region::new(nothing, ptr::null_mut(), 1) });
    }

    fn __kmpc_end_serialized_parallel(_: Location, _: Gtid) { parallel::end(here()) }

    fn __kmpc_error(location: Location, severity: i32, message: *const c_char) {
        observe::raise(here(), Event::Error(severity != SEVERITY_WARNING, c_string(message)));
        let mut fields = c_string(location.map_or(ptr::null(), |source| source.text)).split(|&byte| byte == b';');
        let mut field = |skipped| Text(fields.nth(skipped).unwrap_or(b"?"));
        let (file, line, column) = (field(1), field(1), field(0));
        complain(severity, format_args!("{file}:{line}:{column}: error directive encountered"), message);
    }
}

entries! {
    fn __kmpc_push_num_threads(_: Location, _: Gtid, threads: i32) {
        Record::of(here()).push(|pushed| pushed.threads = count(threads));
    }

    fn __kmpc_pop_num_threads(_: Location, _: Gtid) {
        Record::of(here()).push(|pushed| *pushed = Pushed { bind: pushed.bind, ..Pushed::default() });
    }

    fn __kmpc_push_num_threads_strict(_: Location, _: Gtid, threads: i32, severity: i32, message: *const c_char) {
        Record::of(here()).push(|pushed| (pushed.threads, pushed.strict) = (count(threads), Some((severity, message))));
    }

    fn __kmpc_push_num_threads_list(_: Location, _: Gtid, length: u32, sizes: *const i32) {
        if let Some((&first, rest)) = array(sizes, length as usize).split_first() {
            let nested = (!rest.is_empty()).then(|| rest.into());
            Record::of(here()).push(|pushed| (pushed.threads, pushed.nested) = (count(first), nested));
        }
    }

    fn __kmpc_push_num_threads_list_strict(
        location: Location, thread: Gtid, length: u32, sizes: *const i32, severity: i32, message: *const c_char,
    ) {
        __kmpc_push_num_threads_list(location, thread, length, sizes);
        Record::of(here()).push(|pushed| pushed.strict = Some((severity, message)));
    }

    fn __kmpc_push_proc_bind(_: Location, _: Gtid, policy: i32) {
        let bind = match policy {
            // The compilers have a number for `primary` beside that of `master`.
            2 | 5 => Some(Bind::Primary),
            3 => Some(Bind::Close),
            4 => Some(Bind::Spread),
            _ => None,
        };
        Record::of(here()).push(|pushed| pushed.bind = bind);
    }

    fn __kmpc_global_thread_num(_: Location) -> Gtid { gtid(here()) }
    fn __kmpc_bound_thread_num(_: Location) -> i32 { here().index() as i32 }
    fn __kmpc_bound_num_threads(_: Location) -> i32 { here().size() as i32 }
    fn __kmpc_in_parallel(_: Location) -> i32 { (here().position().active_level > 0).into() }
    fn __kmpc_ok_to_fork(_: Location) -> i32 { 1 }

    // The runtime starts at first use, and needs no call to end it.
    fn __kmpc_begin(_: Location, _: i32) {}
    fn __kmpc_end(_: Location) {}
}
