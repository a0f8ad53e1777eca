//! Open files that threads share without waiting for each other.

#![allow(unsafe_code)]

use core::cell::UnsafeCell;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Acquire, Release};

/// A value that is kept between queries. A thread that finds it in use does without, so none waits.
#[derive(Debug)]
pub(super) struct Kept<T> {
    is_in_use: AtomicBool,
    value: UnsafeCell<Option<T>>,
}

// SAFETY: the flag lets one thread at a time at the value.
unsafe impl<T: Send> Sync for Kept<T> {}

impl<T> Kept<T> {
    pub(super) const fn new() -> Self {
        Self { is_in_use: AtomicBool::new(false), value: UnsafeCell::new(None) }
    }

    pub(super) fn with<R>(&self, user: impl FnOnce(&mut Option<T>) -> R) -> R {
        // Acquire pairs with the Release below.
        let is_ours = !self.is_in_use.swap(true, Acquire);
        let mut passing = None;
        // SAFETY: this thread set the flag.
        let result = user(if is_ours { unsafe { &mut *self.value.get() } } else { &mut passing });
        if is_ours {
            self.is_in_use.store(false, Release);
        }
        result
    }
}
