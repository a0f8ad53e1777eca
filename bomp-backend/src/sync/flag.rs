//! A flag that hands what its setter has written to whoever sees it set.

use super::atomic::{Acquire, AtomicBool, Relaxed, Release};

#[derive(Debug, Default)]
pub(crate) struct Flag(AtomicBool);

impl Flag {
    #[cfg(not(loom))]
    pub(crate) const fn new() -> Self {
        Self(AtomicBool::new(false))
    }

    pub(crate) fn set(&self) {
        // Pairs with the swap in `take`.
        self.0.store(true, Release);
    }

    /// Whether `take` would find it set. It hands over nothing.
    pub(crate) fn is_set(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// Clears it, and says whether it was set.
    pub(crate) fn take(&self) -> bool {
        self.0.swap(false, Acquire)
    }
}
