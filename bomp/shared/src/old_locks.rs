//! The locks of version `OMP_1.0`, for programs built before GCC 4.4.
//!
//! A nestable lock of that time has eight bytes and belongs to a thread, not a task. So it is
//! Fortran's lock, which holds an address, with another owner.

use core::ffi::{c_int, c_void};

use bomp::__private::locks::{self, Owner};
use bomp::__private::{BoxedNestLock, NestLock, current};

/// # Safety
///
/// As for `real`.
unsafe fn set_nest_lock(lock: *mut c_void) {
    // SAFETY: the program has initialised the lock.
    locks::set_nest(current(), unsafe { real(lock) }, Owner::Thread);
}

/// # Safety
///
/// As for `real`.
unsafe fn test_nest_lock(lock: *mut c_void) -> c_int {
    // SAFETY: the program has initialised the lock.
    locks::test_nest(current(), unsafe { real(lock) }, Owner::Thread) as c_int
}

/// # Safety
///
/// The lock has been initialised.
unsafe fn real<'a>(lock: *mut c_void) -> &'a NestLock {
    // SAFETY: Fortran's routine initialised it, and it lasts until the program destroys it.
    unsafe { &*lock.cast::<BoxedNestLock>() }.get()
}

/// Exports a function under a C name and its Fortran form, both with the old version.
macro_rules! old {
    ($($name:literal: $own:ident$(: $result:ty)? = $function:path;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $own(lock: *mut c_void) $(-> $result)? {
            // If the two versions had the same code they would be merged, and the linker would
            // then export only this one.
            let lock = core::hint::black_box(lock);
            // SAFETY: the caller passes a lock, as the function needs.
            unsafe { $function(lock) }
        }

        core::arch::global_asm!(
            concat!(".symver {0}, ", $name, "@OMP_1.0"),
            concat!(".symver {0}, ", $name, "_@OMP_1.0"),
            sym $own,
        );
    )*};
}

unsafe extern "C" {
    fn omp_init_lock(lock: *mut c_void);
    fn omp_destroy_lock(lock: *mut c_void);
    fn omp_set_lock(lock: *mut c_void);
    fn omp_unset_lock(lock: *mut c_void);
    fn omp_test_lock(lock: *mut c_void) -> c_int;
    fn omp_init_nest_lock_(lock: *mut c_void);
    fn omp_destroy_nest_lock_(lock: *mut c_void);
    fn omp_unset_nest_lock_(lock: *mut c_void);
}

old! {
    "omp_init_lock": old_init_lock = omp_init_lock;
    "omp_destroy_lock": old_destroy_lock = omp_destroy_lock;
    "omp_set_lock": old_set_lock = omp_set_lock;
    "omp_unset_lock": old_unset_lock = omp_unset_lock;
    "omp_test_lock": old_test_lock: c_int = omp_test_lock;
    "omp_init_nest_lock": old_init_nest_lock = omp_init_nest_lock_;
    "omp_destroy_nest_lock": old_destroy_nest_lock = omp_destroy_nest_lock_;
    "omp_set_nest_lock": old_set_nest_lock = set_nest_lock;
    "omp_unset_nest_lock": old_unset_nest_lock = omp_unset_nest_lock_;
    "omp_test_nest_lock": old_test_nest_lock: c_int = test_nest_lock;
}
