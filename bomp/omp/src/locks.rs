//! Locks.
//!
//! A nest lock has room for a [`NestLock`] in Keel's and GCC's `omp.h`, but only for a pointer in LLVM's.
//! One that [`init_small_nest_lock`] made holds the address of the real one, with a mark that a lock's word
//! never has. So the other routines take either kind, whichever compiler built their caller.

use core::ffi::c_int;
use core::ptr::{self, NonNull};
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use bomp::__private::events::{Mutex, Step, is_observed};
use bomp::__private::locks::{self, Owner};
use bomp::__private::{NestLock, or_abort};
use bomp::backend::Lock;

use crate::entry::{here, known_thread, locking_thread, state};

const _: () = assert!(size_of::<Lock>() == 4 && size_of::<NestLock>() == 8 + size_of::<usize>());

/// Only Linux has programs that were built with LLVM's header.
const HAS_SMALL_LOCKS: bool = cfg!(all(feature = "linux", target_os = "linux"));
/// A lock's word uses the three bits below this. An aligned address that is rotated by two has it clear.
const IS_SMALL: u32 = 8;
/// The words of an address, which go from the least significant.
const WORDS: usize = size_of::<usize>() / 4;

/// Makes a nest lock that takes only the room of a pointer.
///
/// # Safety
///
/// The lock has that room.
pub unsafe fn init_small_nest_lock(lock: *mut NestLock, hint: c_int) {
    let real = or_abort(state(), || state().boxed(|_| NestLock::default()));
    let marked = real.as_ptr().expose_provenance().rotate_left(2) as u64 | u64::from(IS_SMALL);
    for index in 0..WORDS {
        // SAFETY: a pointer's room holds so many words.
        unsafe { lock.cast::<u32>().add(index).write((marked >> (32 * index)) as u32) };
    }
    report(Mutex::NestLock, Step::Init(hint as u32), real.as_ptr());
}

/// The real lock, if this is a small one.
///
/// # Safety
///
/// The lock has been initialised.
#[inline(always)]
unsafe fn behind(lock: *const NestLock) -> Option<NonNull<NestLock>> {
    // SAFETY: either kind starts with a word, and a small one has all those of an address. The mark does
    // not change while the lock is in use, so the load is relaxed.
    let word = |index| unsafe { (*lock.cast::<AtomicU32>().add(index)).load(Relaxed) };
    if !HAS_SMALL_LOCKS || word(0) & IS_SMALL == 0 {
        return None;
    }
    let marked: u64 = (0..WORDS).map(|index| u64::from(word(index)) << (32 * index)).sum();
    let address = (marked as usize - IS_SMALL as usize).rotate_right(2);
    NonNull::new(ptr::with_exposed_provenance_mut(address))
}

/// # Safety
///
/// The lock has been initialised.
#[inline(always)]
unsafe fn real(lock: *const NestLock) -> *const NestLock {
    // SAFETY: the condition is the same.
    unsafe { behind(lock) }.map_or(lock, |real| real.as_ptr())
}

/// Tells a tool that a lock has been initialised, or is about to be destroyed.
#[inline(always)]
pub(crate) fn report<T>(kind: Mutex, step: Step, lock: *const T) {
    is_observed().then(|| locks::report(known_thread(), kind, step, lock));
}

/// # Safety
///
/// There is room for the lock, which is not in use.
#[inline(always)]
pub(crate) unsafe fn init_lock(lock: *mut Lock, hint: c_int) {
    // SAFETY: the condition is the same.
    unsafe { lock.write(Lock::new()) };
    report(Mutex::Lock, Step::Init(hint as u32), lock);
}

/// # Safety
///
/// As for `init_lock`.
#[inline(always)]
unsafe fn init_nest_lock(lock: *mut NestLock, hint: c_int) {
    // SAFETY: the condition is the same.
    unsafe { lock.write(NestLock::default()) };
    report(Mutex::NestLock, Step::Init(hint as u32), lock);
}

located_entries! {
    fn omp_init_lock(lock: *mut Lock) { init_lock(lock, 0) }
    fn omp_init_lock_with_hint(lock: *mut Lock, hint: c_int) { init_lock(lock, hint) }
    fn omp_destroy_lock(lock: *mut Lock) { report(Mutex::Lock, Step::Destroy, lock) }

    fn omp_set_lock(lock: *mut Lock) {
        locks::set(known_thread(), &*lock, state, locking_thread)
    } else {
        locks::set_observed(locking_thread(), &*lock, Mutex::Lock, state)
    }

    fn omp_unset_lock(lock: *mut Lock) {
        locks::unset(known_thread(), lock, state)
    } else {
        locks::unset_observed(known_thread(), lock, Mutex::Lock, state)
    }

    fn omp_test_lock(lock: *mut Lock) -> c_int {
        locks::test(locking_thread(), &*lock).into()
    } else {
        locks::test_observed(locking_thread(), &*lock).into()
    }

    fn omp_init_nest_lock(lock: *mut NestLock) { init_nest_lock(lock, 0) }
    fn omp_init_nest_lock_with_hint(lock: *mut NestLock, hint: c_int) { init_nest_lock(lock, hint) }
    fn omp_set_nest_lock(lock: *const NestLock) { locks::set_nest(here(), &*real(lock), Owner::Task) }
    fn omp_unset_nest_lock(lock: *const NestLock) { locks::unset_nest(here(), real(lock)) }
    fn omp_test_nest_lock(lock: *const NestLock) -> c_int { locks::test_nest(here(), &*real(lock), Owner::Task) as c_int }

    fn omp_destroy_nest_lock(lock: *mut NestLock) {
        report(Mutex::NestLock, Step::Destroy, real(lock));
        if let Some(real) = behind(lock) {
            lock.cast::<u32>().write(0);
            state().unbox(real);
        }
    }
}
