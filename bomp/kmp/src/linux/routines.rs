//! The standard routines, where LLVM's `omp.h` or its compilers have other names or conventions for them.

use core::ffi::{c_char, c_int, c_uint, c_void};

use bomp::__private::NestLock;
use bomp_omp::__private::{INITIAL_DEVICE, here, init_small_nest_lock};

use crate::abi::{Gtid, Location};
use crate::dispatch::runtime_schedule;

/// `omp_invalid_device`, in LLVM's header.
const INVALID_DEVICE: c_int = -2;

/// Defines functions that pass their arguments to a standard routine, but for those in brackets.
macro_rules! other_names {
    ($($name:ident [$($ignored:ty),*] = $routine:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        entries! {$(
            fn $name($(_: $ignored,)* $($argument: $type),*) $(-> $result)? {
                unsafe extern "C" {
                    fn $routine($($argument: $type),*) $(-> $result)?;
                }
                $routine($($argument),*)
            }
        )*}
    };
}

other_names! {
    ompc_set_num_threads [] = omp_set_num_threads(threads: c_int);
    ompc_set_dynamic [] = omp_set_dynamic(dynamic: c_int);
    ompc_set_nested [] = omp_set_nested(nested: c_int);
    ompc_set_max_active_levels [] = omp_set_max_active_levels(levels: c_int);
    ompc_set_schedule [] = omp_set_schedule(kind: c_uint, chunk: c_int);
    ompc_get_ancestor_thread_num [] = omp_get_ancestor_thread_num(level: c_int) -> c_int;
    ompc_get_team_size [] = omp_get_team_size(level: c_int) -> c_int;
    ompc_set_affinity_format [] = omp_set_affinity_format(format: *const c_char);
    ompc_get_affinity_format [] = omp_get_affinity_format(buffer: *mut c_char, size: usize) -> usize;
    ompc_capture_affinity [] = omp_capture_affinity(buffer: *mut c_char, size: usize, format: *const c_char) -> usize;
    __kmpc_pause_resource [] = omp_pause_resource_all(kind: c_int) -> c_int;
    __kmpc_calloc [Gtid] = omp_calloc(count: usize, size: usize, allocator: usize) -> *mut c_void;
    __kmpc_realloc [Gtid] = omp_realloc(memory: *mut c_void, size: usize, allocator: usize, old: usize) -> *mut c_void;
    __kmpc_get_default_allocator [Gtid] = omp_get_default_allocator() -> usize;
    __kmpc_set_default_allocator [Gtid] = omp_set_default_allocator(allocator: usize);
    __kmpc_init_lock [Location, Gtid] = omp_init_lock(lock: *mut c_void);
    __kmpc_init_lock_with_hint [Location, Gtid] = omp_init_lock_with_hint(lock: *mut c_void, hint: c_int);
    __kmpc_destroy_lock [Location, Gtid] = omp_destroy_lock(lock: *mut c_void);
    __kmpc_set_lock [Location, Gtid] = omp_set_lock(lock: *mut c_void);
    __kmpc_unset_lock [Location, Gtid] = omp_unset_lock(lock: *mut c_void);
    __kmpc_test_lock [Location, Gtid] = omp_test_lock(lock: *mut c_void) -> c_int;
    __kmpc_destroy_nest_lock [Location, Gtid] = omp_destroy_nest_lock(lock: *mut c_void);
    __kmpc_set_nest_lock [Location, Gtid] = omp_set_nest_lock(lock: *mut c_void);
    __kmpc_unset_nest_lock [Location, Gtid] = omp_unset_nest_lock(lock: *mut c_void);
    __kmpc_test_nest_lock [Location, Gtid] = omp_test_nest_lock(lock: *mut c_void) -> c_int;
}

// The shared library exports each `bomp_llvm_NAME` as NAME under LLVM's version.
located_entries! {
    fn __kmpc_init_nest_lock(_: Location, _: Gtid, lock: *mut NestLock) { init_small_nest_lock(lock, 0) }
    fn __kmpc_init_nest_lock_with_hint(_: Location, _: Gtid, lock: *mut NestLock, hint: c_int) { init_small_nest_lock(lock, hint) }
    fn bomp_llvm_omp_init_nest_lock(lock: *mut NestLock) { init_small_nest_lock(lock, 0) }
    fn bomp_llvm_omp_init_nest_lock_with_hint(lock: *mut NestLock, hint: c_int) { init_small_nest_lock(lock, hint) }
}

entries! {
    fn bomp_llvm_omp_get_device_from_uid(uid: *const c_char) -> c_int {
        unsafe extern "C" {
            fn omp_get_device_from_uid(uid: *const c_char) -> c_int;
        }
        if omp_get_device_from_uid(uid) == INITIAL_DEVICE { 0 } else { INVALID_DEVICE }
    }

    fn bomp_llvm_omp_get_schedule(kind: &mut c_uint, chunk: &mut c_int) {
        let schedule = runtime_schedule(here());
        (*kind, *chunk) = (schedule.kind as c_uint | c_uint::from(schedule.monotonic) << 31, schedule.chunk as c_int);
    }
}
