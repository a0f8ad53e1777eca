//! Priority inheritance, for locks that unrelated threads share.
//!
//! A thread takes the kernel's mutex first and the [`Lock`] second, and releases them in the other order.
//! So threads queue on the mutex, where the kernel can see whom they wait for, and find the lock free. The
//! lock still gives the exclusion: a port needs no mutexes, and a thread may take the lock alone.

use core::sync::atomic::AtomicUsize;

use super::{Lock, WaitContext};
use crate::Backend;

/// One of the port's [`Mutexes`](crate::Mutexes).
#[derive(Debug)]
pub struct Mutex(AtomicUsize);

impl Mutex {
    /// A new one, unless the port has none or no memory.
    pub fn new(backend: &dyn Backend) -> Option<Self> {
        backend.mutexes()?.create().map(|word| Self(AtomicUsize::new(word)))
    }

    /// # Safety
    ///
    /// `backend` made it, and the caller does not hold it.
    pub unsafe fn lock(&self, backend: &dyn Backend) {
        // SAFETY: the word came from that backend's `create`.
        backend.mutexes().inspect(|mutexes| unsafe { mutexes.lock(&self.0) });
    }

    /// # Safety
    ///
    /// `backend` made it, and the calling thread holds it.
    pub unsafe fn unlock(&self, backend: &dyn Backend) {
        // SAFETY: the conditions are the same.
        backend.mutexes().inspect(|mutexes| unsafe { mutexes.unlock(&self.0) });
    }

    /// # Safety
    ///
    /// `backend` made it, and no thread holds it.
    pub unsafe fn destroy(self, backend: &dyn Backend) {
        // SAFETY: `self` was the only way to it.
        backend.mutexes().inspect(|mutexes| unsafe { mutexes.destroy(self.0.into_inner()) });
    }
}

/// A lock that inherits priority where the port has mutexes. Each method takes the context that it was made for.
pub(crate) struct GlobalLock {
    pub(crate) lock: Lock,
    mutex: Option<Mutex>,
}

impl GlobalLock {
    pub(crate) fn new(backend: &dyn Backend) -> Self {
        Self { lock: Lock::new(), mutex: Mutex::new(backend) }
    }

    pub(crate) fn acquire(&self, context: &WaitContext) {
        // SAFETY: `new` made it on this backend, and the lock is not re-entrant.
        self.mutex.as_ref().inspect(|mutex| unsafe { mutex.lock(context.backend) });
        self.lock.acquire(|| context);
    }

    /// # Safety
    ///
    /// The calling thread has acquired it, and what it guards is no longer in use.
    pub(crate) unsafe fn release(&self, context: &WaitContext) {
        // SAFETY: `acquire` took both on this thread.
        unsafe {
            self.lock.release(|| context);
            self.mutex.as_ref().inspect(|mutex| mutex.unlock(context.backend));
        }
    }

    /// Runs `user` under the lock.
    #[inline]
    pub(crate) fn with<R>(&self, context: &WaitContext, user: impl FnOnce() -> R) -> R {
        struct Guard<'a>(&'a GlobalLock, &'a WaitContext);
        impl Drop for Guard<'_> {
            fn drop(&mut self) {
                // SAFETY: the guard is made just after the lock is acquired, and stays on its thread.
                unsafe { self.0.release(self.1) };
            }
        }
        self.acquire(context);
        let _guard = Guard(self, context);
        user()
    }

    /// Unlocks it, whoever holds it. The old mutex is abandoned, as its holder may be gone.
    ///
    /// # Safety
    ///
    /// As for [`Lock::reset`].
    pub(crate) unsafe fn reset(&self, context: &WaitContext) {
        if let Some(old) = &self.mutex
            && let Some(new) = Mutex::new(context.backend)
        {
            // SAFETY: there is no other thread to read the word.
            unsafe { old.0.as_ptr().write(new.0.into_inner()) };
        }
        // SAFETY: the conditions are the same.
        unsafe { self.lock.reset() };
    }

    pub(crate) fn destroy(&mut self, context: &WaitContext) {
        if let Some(mutex) = self.mutex.take() {
            // SAFETY: `new` made it on this backend, and a holder would borrow `self`.
            unsafe { mutex.destroy(context.backend) };
        }
    }
}
