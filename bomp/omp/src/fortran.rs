//! The names and conventions that gfortran uses: arguments by reference, and the lengths of strings
//! after all others. A name with `_8_` takes 64-bit integers.

use core::ffi::{c_char, c_int, c_uint, c_void};

use bomp::__private::events::{Mutex, Step};
use bomp::__private::{AllocatorTrait, BoxedNestLock, routines};
use bomp::backend::Lock;

use crate::affinity::*;
use crate::device::*;
use crate::entry::{array, c_string, here, runtime, state};
use crate::interop::*;
use crate::locks::*;
use crate::memory::*;
use crate::queries::*;
use crate::tool::{omp_pause_resource, omp_pause_resource_all};

fn narrow(number: &i64) -> c_int {
    (*number).clamp(c_int::MIN.into(), c_int::MAX.into()) as c_int
}

macro_rules! without_arguments {
    ($($fortran:ident = $c:ident,)*) => { entries! { $(fn $fortran() -> c_int { $c() })* } };
}

without_arguments! {
    omp_get_thread_num_ = omp_get_thread_num,
    omp_get_num_threads_ = omp_get_num_threads,
    omp_get_max_threads_ = omp_get_max_threads,
    omp_get_num_procs_ = omp_get_num_procs,
    omp_in_parallel_ = omp_in_parallel,
    omp_get_dynamic_ = omp_get_dynamic,
    omp_get_nested_ = omp_get_nested,
    omp_get_level_ = omp_get_level,
    omp_get_active_level_ = omp_get_active_level,
    omp_get_max_active_levels_ = omp_get_max_active_levels,
    omp_get_supported_active_levels_ = omp_get_supported_active_levels,
    omp_get_thread_limit_ = omp_get_thread_limit,
    omp_in_final_ = omp_in_final,
    omp_in_explicit_task_ = omp_in_explicit_task,
    omp_get_cancellation_ = omp_get_cancellation,
    omp_get_max_task_priority_ = omp_get_max_task_priority,
    omp_get_proc_bind_ = omp_get_proc_bind,
    omp_get_num_places_ = omp_get_num_places,
    omp_get_place_num_ = omp_get_place_num,
    omp_get_partition_num_places_ = omp_get_partition_num_places,
    omp_get_default_device_ = omp_get_default_device,
    omp_get_num_devices_ = omp_get_num_devices,
    omp_get_initial_device_ = omp_get_initial_device,
    omp_get_device_num_ = omp_get_device_num,
    omp_is_initial_device_ = omp_is_initial_device,
    omp_get_num_teams_ = omp_get_num_teams,
    omp_get_team_num_ = omp_get_team_num,
    omp_get_max_teams_ = omp_get_max_teams,
    omp_get_teams_thread_limit_ = omp_get_teams_thread_limit,
}

macro_rules! with_one_integer {
    ($($short:ident $long:ident = $c:ident $(-> $result:ty)?,)*) => {entries! {$(
        fn $short(number: &c_int) $(-> $result)? { $c(*number) }
        fn $long(number: &i64) $(-> $result)? { $c(narrow(number)) }
    )*}};
}

with_one_integer! {
    omp_set_num_threads_ omp_set_num_threads_8_ = omp_set_num_threads,
    omp_set_dynamic_ omp_set_dynamic_8_ = omp_set_dynamic,
    omp_set_nested_ omp_set_nested_8_ = omp_set_nested,
    omp_set_max_active_levels_ omp_set_max_active_levels_8_ = omp_set_max_active_levels,
    omp_set_default_device_ omp_set_default_device_8_ = omp_set_default_device,
    omp_set_num_teams_ omp_set_num_teams_8_ = omp_set_num_teams,
    omp_set_teams_thread_limit_ omp_set_teams_thread_limit_8_ = omp_set_teams_thread_limit,
    omp_display_env_ omp_display_env_8_ = omp_display_env,
    omp_get_ancestor_thread_num_ omp_get_ancestor_thread_num_8_ = omp_get_ancestor_thread_num -> c_int,
    omp_get_team_size_ omp_get_team_size_8_ = omp_get_team_size -> c_int,
    omp_get_place_num_procs_ omp_get_place_num_procs_8_ = omp_get_place_num_procs -> c_int,
}

/// Gives Fortran a string that it does not own, as a function's result.
///
/// # Safety
///
/// `text` is null or ends with a zero.
unsafe fn lend(result: &mut *const c_char, length: &mut usize, text: *const c_char) {
    // SAFETY: the text is null or ends with a zero, so its end is found within it.
    (*result, *length) = (text, unsafe { c_string(text) }.len());
}

/// As [`copy_out`], with spaces after the text. The length is right as gfortran's `int` and as Flang's `size_t`.
///
/// # Safety
///
/// The buffer has that size.
unsafe fn copy_padded(buffer: *mut c_char, size: usize, text: Pieces<'_>) -> usize {
    // SAFETY: the copy and the spaces are both within the buffer's `size` bytes.
    unsafe {
        let length = copy_out(buffer, size, text);
        size.checked_sub(length).inspect(|&left| buffer.add(length).write_bytes(b' ', left));
        length.min(c_int::MAX as usize)
    }
}

entries! {
    fn omp_set_schedule_(kind: &c_uint, chunk: &c_int) { omp_set_schedule(*kind, *chunk) }
    fn omp_set_schedule_8_(kind: &c_uint, chunk: &i64) { omp_set_schedule(*kind, narrow(chunk)) }

    // The module has no constant for the monotonic bit.
    fn omp_get_schedule_(kind: &mut c_uint, chunk: &mut c_int) {
        omp_get_schedule(kind, chunk);
        *kind &= c_uint::MAX >> 1;
    }

    fn omp_get_schedule_8_(kind: &mut c_uint, chunk: &mut i64) {
        let mut short = 0;
        omp_get_schedule_(kind, &mut short);
        *chunk = short.into();
    }

    fn omp_get_place_proc_ids_(place: &c_int, ids: *mut c_int) { omp_get_place_proc_ids(*place, ids) }

    fn omp_get_place_proc_ids_8_(place: &i64, ids: *mut i64) {
        store(ids, processors_of(narrow(place)).iter().copied());
    }

    fn omp_get_partition_place_nums_(places: *mut c_int) { omp_get_partition_place_nums(places) }
    fn omp_get_partition_place_nums_8_(places: *mut i64) { store(places, routines::partition(here())) }
    fn omp_set_affinity_format_(format: *const u8, length: usize) { runtime().set_affinity_format(array(format, length)) }
    fn omp_display_affinity_(format: *const u8, length: usize) { routines::display_affinity(here(), array(format, length)) }

    fn omp_get_affinity_format_(buffer: *mut c_char, size: usize) -> usize {
        copy_padded(buffer, size, &|sink| runtime().affinity_format(sink))
    }

    fn omp_capture_affinity_(buffer: *mut c_char, format: *const u8, size: usize, length: usize) -> usize {
        copy_padded(buffer, size, &|sink| routines::capture_affinity(here(), array(format, length), sink))
    }

    fn omp_pause_resource_(kind: &c_int, device: &c_int) -> c_int { omp_pause_resource(*kind, *device) }
    fn omp_pause_resource_all_(kind: &c_int) -> c_int { omp_pause_resource_all(*kind) }
    fn omp_fulfill_event_(event: *mut c_void) { crate::tasks::omp_fulfill_event(event) }

    fn omp_init_allocator_(space: &usize, count: &c_int, traits: *const AllocatorTrait) -> usize {
        omp_init_allocator(*space, *count, traits)
    }

    fn omp_init_allocator_8_(space: &usize, count: &i64, traits: *const AllocatorTrait) -> usize {
        omp_init_allocator(*space, narrow(count), traits)
    }

    fn omp_destroy_allocator_(allocator: &usize) { omp_destroy_allocator(*allocator) }
    fn omp_set_default_allocator_(allocator: &usize) { omp_set_default_allocator(*allocator) }
    fn omp_get_default_allocator_() -> usize { omp_get_default_allocator() }

    fn omp_get_device_from_uid_(uid: *const u8, length: usize) -> c_int {
        device_of(array(uid, length).trim_ascii_end())
    }

    fn omp_get_uid_from_device_(result: &mut *const c_char, length: &mut usize, device: c_int) {
        lend(result, length, omp_get_uid_from_device(device));
    }

    fn omp_get_uid_from_device_8_(result: &mut *const c_char, length: &mut usize, device: i64) {
        omp_get_uid_from_device_(result, length, narrow(&device));
    }

    fn omp_get_interop_str_(
        result: &mut *const c_char, length: &mut usize, object: usize, property: c_int, code: Option<&mut c_int>,
    ) {
        lend(result, length, omp_get_interop_str(object, property, code));
    }

    fn omp_get_interop_name_(result: &mut *const c_char, length: &mut usize, object: usize, property: c_int) {
        lend(result, length, omp_get_interop_name(object, property));
    }

    fn omp_get_interop_type_desc_(result: &mut *const c_char, length: &mut usize, object: usize, property: c_int) {
        lend(result, length, omp_get_interop_type_desc(object, property));
    }

    fn omp_get_interop_rc_desc_(result: &mut *const c_char, length: &mut usize, object: usize, code: c_int) {
        lend(result, length, omp_get_interop_rc_desc(object, code));
    }

    fn omp_init_lock_(lock: *mut Lock) { omp_init_lock(lock) }
    fn omp_init_lock_with_hint_(lock: *mut Lock, hint: &c_int) { omp_init_lock_with_hint(lock, *hint) }
    fn omp_destroy_lock_(lock: *mut Lock) { omp_destroy_lock(lock) }
    fn omp_set_lock_(lock: *mut Lock) { omp_set_lock(lock) }
    fn omp_unset_lock_(lock: *mut Lock) { omp_unset_lock(lock) }
    fn omp_test_lock_(lock: *mut Lock) -> c_int { omp_test_lock(lock) }

    fn omp_set_nest_lock_(lock: &BoxedNestLock) { omp_set_nest_lock(lock.get()) }
    fn omp_unset_nest_lock_(lock: *const BoxedNestLock) { omp_unset_nest_lock((*lock).get()) }
    fn omp_test_nest_lock_(lock: &BoxedNestLock) -> c_int { omp_test_nest_lock(lock.get()) }
}

// Fortran's nestable lock has only eight bytes.
entries! {
    fn omp_init_nest_lock_(lock: *mut BoxedNestLock) { omp_init_nest_lock_with_hint_(lock, &0) }
}

located_entries! {
    fn omp_init_nest_lock_with_hint_(lock: *mut BoxedNestLock, hint: &c_int) {
        lock.write(BoxedNestLock::new(state()));
        report(Mutex::NestLock, Step::Init(*hint as u32), (*lock).get());
    }

    fn omp_destroy_nest_lock_(lock: *mut BoxedNestLock) {
        report(Mutex::NestLock, Step::Destroy, (*lock).get());
        lock.read().destroy(state());
    }
}
