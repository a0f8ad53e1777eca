//! `target` and `teams`, which run on the host: it is the only device.

use core::alloc::Layout;
use core::ffi::{c_int, c_uint, c_void};

use bomp::__private::{Body, Clauses, task, teams};
use bomp_omp::__private::{DEFAULT_DEVICE, INITIAL_DEVICE, check_device, empty_task};

use crate::tasks::Depend;
use crate::{Flag, array, here, runtime, state};

const NOWAIT: c_uint = 1;
/// The size of a league outside `target` if nothing gives one. It is libgomp's, so that work is
/// divided in the same way.
const DEFAULT_TEAMS: c_uint = 3;
/// The low byte of the kind of a variable that is copied. The high one is its alignment's logarithm.
const FIRSTPRIVATE: u16 = 12;
/// The kind that follows the data of an allocatable array, when that and its descriptor are copied.
/// Its address is that of the descriptor's entry in the list, and its size is the offset within the
/// descriptor of the pointer to the data.
const ATTACH: u16 = 80;

/// The start of a target task's data. The variables' addresses follow, and then the copies.
struct Launch {
    body: Body,
    thread_limit: u32,
}

unsafe extern "C" fn run(launch: *mut c_void) {
    // SAFETY: `GOMP_target_ext` laid the data out so.
    unsafe {
        let Launch { body, thread_limit } = launch.cast::<Launch>().read();
        teams::target(here(), thread_limit, &mut || body(launch.cast::<Launch>().add(1).cast()));
    }
}

/// Ends the program if a construct may not fall back to the host.
fn check(device: c_int) {
    // GCC passes -1 if there is no `device` clause, and -2 for a false `if` or the initial device.
    check_device(match device {
        -1 => DEFAULT_DEVICE,
        -2 => INITIAL_DEVICE,
        number => number,
    });
}

/// The `thread_limit` among a target region's arguments, or zero.
///
/// Each is a word with a device in its low 7 bits, then a flag that its value is the next word,
/// then 8 bits that say what it is, and then its value.
///
/// # Safety
///
/// `arguments` is null, or such a list with a zero at its end.
unsafe fn thread_limit(mut arguments: *const isize) -> u32 {
    const THREAD_LIMIT_ON_ANY_DEVICE: isize = 2 << 8;
    // SAFETY: each word that is read is at or before the zero that ends the list.
    unsafe {
        while let Some(&word) = arguments.as_ref().filter(|&&word| word != 0) {
            let is_long = word & 0x80 != 0;
            if word & 0xff7f == THREAD_LIMIT_ON_ANY_DEVICE {
                let value = if is_long { arguments.add(1).read() } else { word >> 16 };
                return value.clamp(0, i32::MAX as isize) as u32;
            }
            arguments = arguments.add(1 + usize::from(is_long));
        }
    }
    0
}

/// Lays out a target task's data, and tells `place` the index, offset and size of each copy.
fn lay_out(
    sizes: &[usize],
    kinds: &[u16],
    mut place: impl FnMut(usize, usize, usize),
) -> Option<Layout> {
    let mut layout =
        Layout::new::<Launch>().extend(Layout::array::<usize>(kinds.len()).ok()?).ok()?.0;
    for (index, (&size, kind)) in sizes.iter().zip(kinds).enumerate() {
        if kind & 0xff == FIRSTPRIVATE {
            let offset;
            let copy =
                Layout::from_size_align(size, 1_usize.checked_shl((kind >> 8).into())?).ok()?;
            (layout, offset) = layout.extend(copy).ok()?;
            place(index, offset, size);
        }
    }
    Some(layout)
}

/// The index of the copied descriptor that is to point at the copy of entry `index`, if any is.
fn descriptor_of(index: usize, addresses: &[*mut u8], kinds: &[u16]) -> Option<usize> {
    let entry = addresses.get(index + 1).filter(|_| kinds[index + 1] & 0xff == ATTACH)?;
    let descriptor = entry.addr().wrapping_sub(addresses.as_ptr().addr()) / size_of::<usize>();
    // The pointers of mapped variables are attached too, but those lie outside the list.
    (descriptor < index
        && kinds[descriptor] & 0xff == FIRSTPRIVATE
        && !addresses[descriptor].is_null())
    .then_some(descriptor)
}

located_entries! {
    fn GOMP_target_ext(
        device: c_int, body: Body, count: usize, addresses: *const *mut u8, sizes: *const usize,
        kinds: *const u16, flags: c_uint, depend: *const usize, arguments: *const isize,
    ) {
        check(device);
        let (addresses, sizes, kinds) = (array(addresses, count), array(sizes, count), array(kinds, count));
        let layout = lay_out(sizes, kinds, |_, _, _| {}).unwrap_or_else(|| runtime().allocators().no_memory(usize::MAX));
        let depend = Depend::new(depend);
        let mut clauses = Clauses { is_undeferred: flags & NOWAIT == 0, ..Clauses::default() };
        clauses.dependences = depend.as_ref().map(|list| list as _);
        if task::is_discarded(here()) {
            return;
        }
        let new = task::allocate(here(), run, layout, &clauses);
        new.view().inspect(|view| view.code.set(body as usize));
        let data = new.data();
        data.cast::<Launch>().write(Launch { body, thread_limit: thread_limit(arguments) });
        let own = data.cast::<Launch>().add(1).cast::<*mut u8>();
        addresses.as_ptr().copy_to_nonoverlapping(own, addresses.len());
        lay_out(sizes, kinds, |index, offset, size| {
            // Fortran passes null for an optional argument that is absent.
            if !addresses[index].is_null() {
                addresses[index].copy_to_nonoverlapping(data.cast::<u8>().add(offset), size);
                own.add(index).write(data.cast::<u8>().add(offset));
                if let Some(descriptor) = descriptor_of(index, addresses, kinds) {
                    let pointer = own.add(descriptor).read().add(sizes[index + 1]);
                    pointer.cast::<*mut u8>().write(own.add(index).read());
                }
            }
        });
        task::submit(here(), new, &clauses);
    }
}

entries! {
    fn GOMP_target(device: c_int, body: Body, _: *const c_void, _: usize, addresses: *mut c_void) {
        check(device);
        teams::target(here(), 0, &mut || body(addresses));
    }

    fn GOMP_target_update_ext(
        device: c_int, _: usize, _: *const c_void, _: *const usize, _: *const u16,
        flags: c_uint, depend: *const usize,
    ) {
        check(device);
        empty_task(Depend::new(depend), flags & NOWAIT == 0);
    }

    fn GOMP_target_enter_exit_data(
        device: c_int, count: usize, addresses: *const c_void, sizes: *const usize, kinds: *const u16,
        flags: c_uint, depend: *const usize,
    ) {
        GOMP_target_update_ext(device, count, addresses, sizes, kinds, flags, depend);
    }

    // The host's data is its own mapping, so these have nothing to move.
    fn GOMP_target_data(device: c_int) { check(device) }
    fn GOMP_target_data_ext(device: c_int) { check(device) }
    fn GOMP_target_update(device: c_int) { check(device) }
    fn GOMP_target_end_data() {}
    fn GOMP_target_map_indirect_ptr(function: *mut c_void) -> *mut c_void { function }

    // Images for devices are never loaded.
    fn GOMP_offload_register() {}
    fn GOMP_offload_unregister() {}
    fn GOMP_offload_register_ver() {}
    fn GOMP_offload_unregister_ver() {}

    fn GOMP_teams(_: c_uint, thread_limit: c_uint) { teams::limit_threads(here(), thread_limit) }
}

located_entries! {
    fn GOMP_teams4(least: c_uint, most: c_uint, thread_limit: c_uint, is_first: Flag) -> bool {
        if is_first.get() {
            // With no clause, a `target` region has one team, as on libgomp.
            teams::begin(here(), if least == 0 { most.max(1) } else { least }, thread_limit, 0);
        }
        is_first.get() || teams::next(here())
    }

    fn GOMP_teams_reg(body: Body, data: *mut c_void, teams: c_uint, thread_limit: c_uint) {
        let is_open = teams == 0 && state().device().teams == 0;
        teams::begin(here(), if is_open { DEFAULT_TEAMS } else { teams }, thread_limit, body as usize);
        body(data);
        while teams::next(here()) {
            body(data);
        }
    }
}
