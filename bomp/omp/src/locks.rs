//! Locks.

use core::ffi::c_int;

use bomp::__private::NestLock;
use bomp::__private::locks::{self, Owner};
use bomp::backend::Lock;

use crate::entry::{here, known_thread, locking_thread, state};

const _: () = assert!(size_of::<Lock>() == 4 && size_of::<NestLock>() == 8 + size_of::<usize>());

entries! {
    fn omp_init_lock(lock: *mut Lock) { lock.write(Lock::new()) }
    fn omp_init_lock_with_hint(lock: *mut Lock, _: c_int) { omp_init_lock(lock) }
    fn omp_destroy_lock(_: *mut Lock) {}
    fn omp_set_lock(lock: *mut Lock) { locks::set(known_thread(), &*lock, state, locking_thread) }
    fn omp_unset_lock(lock: *mut Lock) { locks::unset(known_thread(), lock, state) }
    fn omp_test_lock(lock: *mut Lock) -> c_int { locks::test(locking_thread(), &*lock).into() }

    fn omp_init_nest_lock(lock: *mut NestLock) { lock.write(NestLock::default()) }
    fn omp_init_nest_lock_with_hint(lock: *mut NestLock, _: c_int) { omp_init_nest_lock(lock) }
    fn omp_destroy_nest_lock(_: *mut NestLock) {}
    fn omp_set_nest_lock(lock: *const NestLock) { locks::set_nest(here(), &*lock, Owner::Task) }
    fn omp_unset_nest_lock(lock: *const NestLock) { locks::unset_nest(here(), lock) }
    fn omp_test_nest_lock(lock: *const NestLock) -> c_int { locks::test_nest(here(), &*lock, Owner::Task) as c_int }
}
