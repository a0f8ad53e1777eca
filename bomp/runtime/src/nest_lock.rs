//! A lock that its owner may take again.

use core::ptr;

use bomp_backend::{Lock, State};

use crate::sync::{AtomicPtr, Cell, Relaxed};

/// It has the layout of `omp_nest_lock_t`.
#[derive(Default)]
#[repr(C)]
pub struct NestLock {
    lock: Lock,
    depth: Cell<u32>,
    /// Relaxed: only the owner can find itself here, and it wrote that itself.
    owner: AtomicPtr<()>,
}

impl NestLock {
    /// Waits for the lock.
    pub fn set(&self, state: &State, owner: *const ()) {
        if !self.is_held_by(owner) {
            self.lock.acquire(|| state);
        }
        self.deepen(owner);
    }

    /// Takes the lock if that needs no wait. Returns how often it is now held, or zero.
    pub fn test(&self, owner: *const ()) -> u32 {
        if self.is_held_by(owner) || self.lock.try_acquire() { self.deepen(owner) } else { 0 }
    }

    /// # Safety
    ///
    /// The caller holds the lock.
    pub unsafe fn unset(&self, state: &State) {
        self.depth.set(self.depth.get().saturating_sub(1));
        if self.depth.get() == 0 {
            self.owner.store(ptr::null_mut(), Relaxed);
            // SAFETY: the caller's promise.
            unsafe { self.lock.release(|| state) };
        }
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
