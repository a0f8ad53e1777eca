//! Regions, and the constructs that synchronise their threads.

use core::ffi::{c_char, c_int, c_uint, c_void};
use core::fmt;

use bomp::__private::cancel::{self, Construct};
use bomp::__private::events::{Event, Wait};
use bomp::__private::{Body, Region, locks, observe, parallel, say};
use bomp::backend::{Bind, Lock};

use crate::reductions::Description;
use crate::{
    Flag, array, c_string, enter_critical, enter_observed_critical, here, known_thread,
    leave_critical, leave_observed_critical, state,
};

/// A region with the `proc_bind` clause that is in its flags.
#[inline]
pub(crate) fn region(body: Body, data: *mut c_void, threads: c_uint, flags: c_uint) -> Region {
    let bind = match flags & 7 {
        2 => Some(Bind::Primary),
        3 => Some(Bind::Close),
        4 => Some(Bind::Spread),
        _ => None,
    };
    Region { bind, ..Region::new(body, data, threads) }
}

fn construct(which: c_int) -> Construct {
    match which {
        1 => Construct::Region,
        8 => Construct::Group,
        _ => Construct::Loop,
    }
}

/// The message of an `error` directive. Its length is the largest number if it ends with a zero.
struct Message(*const c_char, usize);

impl Message {
    fn text(&self) -> &[u8] {
        // SAFETY: GCC passed the text and its length.
        unsafe {
            if self.1 == usize::MAX { c_string(self.0) } else { array(self.0.cast(), self.1) }
        }
    }

    fn report(&self, is_fatal: bool) {
        known_thread()
            .inspect(|thread| observe::raise(thread.active(), Event::Error(is_fatal, self.text())));
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("error directive encountered")?;
        f.write_str(if self.0.is_null() { "" } else { ": " })?;
        self.text().utf8_chunks().try_for_each(|chunk| f.write_str(chunk.valid()))
    }
}

located_entries! {
    fn GOMP_parallel(body: Body, data: *mut c_void, threads: c_uint, flags: c_uint) {
        parallel::run(here(), &region(body, data, threads, flags));
    }

    fn GOMP_parallel_reductions(body: Body, data: *mut c_void, threads: c_uint, flags: c_uint) -> c_uint {
        let reductions = Description::new(data.cast::<*mut usize>().read()).map(Description::reductions);
        parallel::run(here(), &Region { reductions, ..region(body, data, threads, flags) })
    }

    fn GOMP_parallel_start(body: Body, data: *mut c_void, threads: c_uint) {
        parallel::begin(here(), &Region::new(body, data, threads));
    }

    fn GOMP_parallel_end() { parallel::end(here()) }

    // GCC calls these for the end of a construct as well as for the directive.
    fn GOMP_barrier() { parallel::barrier_as(here(), Wait::OtherBarrier); }
    fn GOMP_barrier_cancel() -> bool { !parallel::barrier_as(here(), Wait::OtherBarrier) }

    fn GOMP_single_start() -> bool { parallel::single(here()) }

    fn GOMP_single_copy_start() -> *mut c_void {
        parallel::single_or_receive(here()).unwrap_or_default()
    }

    fn GOMP_single_copy_end(data: *mut c_void) { parallel::broadcast(here(), data) }

    fn GOMP_critical_start() {
        enter_critical(state().critical_lock())
    } else {
        enter_observed_critical(state().critical_lock())
    }

    fn GOMP_critical_end() {
        leave_critical(state().critical_lock())
    } else {
        leave_observed_critical(state().critical_lock())
    }

    fn GOMP_atomic_start() { state().begin_atomic() } else { locks::begin_atomic(known_thread(), state()) }
    fn GOMP_atomic_end() { state().end_atomic() } else { locks::end_atomic(known_thread(), state()) }

    // GCC gives each name a zeroed pointer, in which there is room for the lock itself.
    fn GOMP_critical_name_start(lock: &Lock) { enter_critical(lock) } else { enter_observed_critical(lock) }
    fn GOMP_critical_name_end(lock: *const Lock) { leave_critical(lock) } else { leave_observed_critical(lock) }

    fn GOMP_cancellation_point(which: c_int) -> bool { cancel::is_active(here(), construct(which)) }

    fn GOMP_cancel(which: c_int, condition: Flag) -> bool {
        (if condition.get() { cancel::activate } else { cancel::is_active })(here(), construct(which))
    }

    // Tools match these messages, so they have libgomp's form.
    fn GOMP_warning(text: *const c_char, length: usize) {
        Message(text, length).report(false);
        say(state().backend(), format_args!("\nlibgomp: {}", Message(text, length)));
    }

    fn GOMP_error(text: *const c_char, length: usize) {
        Message(text, length).report(true);
        say(state().backend(), format_args!("\nlibgomp: fatal error: {}", Message(text, length)));
        state().backend().abort()
    }
}
