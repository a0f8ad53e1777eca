//! Locks that their owner may take again.

use core::ptr::{self, NonNull};

use bomp_backend::__private::sync::{AtomicPtr, Cell, Relaxed};
use bomp_backend::{Lock, State};

use crate::memory::or_abort;

/// It has the layout of GCC's `omp_nest_lock_t`.
#[derive(Default)]
#[repr(C)]
pub struct NestLock {
    lock: Lock,
    depth: Cell<u32>,
    /// Only the owner can find itself here, and it wrote that itself, so accesses are relaxed.
    owner: AtomicPtr<()>,
}

impl NestLock {
    /// Waits for the lock.
    pub(crate) fn set(&self, state: &State, owner: *const ()) {
        if !self.is_held_by(owner) {
            self.lock.acquire(|| state);
        }
        self.deepen(owner);
    }

    /// Takes the lock if that needs no wait. Returns how often it is now held, or zero.
    pub(crate) fn test(&self, owner: *const ()) -> u32 {
        if self.is_held_by(owner) || self.lock.try_acquire() { self.deepen(owner) } else { 0 }
    }

    /// # Safety
    ///
    /// The caller holds the lock.
    pub(crate) unsafe fn unset(&self, state: &State) {
        self.depth.set(self.depth.get().saturating_sub(1));
        if self.depth.get() == 0 {
            self.owner.store(ptr::null_mut(), Relaxed);
            // SAFETY: the caller holds it, and has now unset it as often as it set it.
            unsafe { self.lock.release(|| state) };
        }
    }

    /// For its owner: how often it is held.
    pub(crate) fn depth(&self) -> u32 {
        self.depth.get()
    }

    fn is_held_by(&self, owner: *const ()) -> bool {
        self.owner.load(Relaxed).cast_const() == owner
    }

    fn deepen(&self, owner: *const ()) -> u32 {
        self.owner.store(owner.cast_mut(), Relaxed);
        self.depth.set(self.depth.get().saturating_add(1));
        self.depth.get()
    }
}

/// A nest lock of at most eight bytes, for Fortran and Clang. It may be only four-byte aligned.
#[repr(C, packed(4))]
pub struct BoxedNestLock(NonNull<NestLock>);

impl BoxedNestLock {
    /// An unlocked lock.
    pub fn new(state: &State) -> Self {
        Self(or_abort(state, || state.boxed(|_| NestLock::default())))
    }

    /// The lock itself.
    pub fn get(&self) -> &NestLock {
        // SAFETY: `new` allocated it, and only `destroy` frees it, which takes `self`.
        unsafe { { self.0 }.as_ref() }
    }

    /// Frees it.
    ///
    /// # Safety
    ///
    /// `state` is the one that it was made with.
    pub unsafe fn destroy(self, state: &State) {
        // SAFETY: `new` boxed it in that state, and `self` was the only pointer to it.
        unsafe { state.unbox(self.0) };
    }
}
