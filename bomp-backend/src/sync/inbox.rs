//! A list that any thread adds to, and that one thread takes whole.
//!
//! Nothing is ever taken singly, so a head that compares equal is always the right one to link to.

use core::ptr::{self, NonNull};

use super::atomic::{Acquire, AtomicPtr, Relaxed, Release};

/// The newest item. Each holds its own link to the one before.
#[derive(Debug)]
pub struct Inbox<T>(AtomicPtr<T>);

impl<T> Default for Inbox<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Inbox<T> {
    /// An empty one.
    #[cfg(not(loom))]
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    /// An empty one.
    #[cfg(loom)]
    pub fn new() -> Self {
        Self(AtomicPtr::default())
    }

    /// Adds an item. `link` stores in it the item that it is to follow, or null.
    pub fn push(&self, item: NonNull<T>, mut link: impl FnMut(*mut T)) {
        // Pairs with the swap in `take_all`.
        let _ = self.0.fetch_update(Release, Relaxed, |before| {
            link(before);
            Some(item.as_ptr())
        });
    }

    /// Whether it seems to have nothing.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.load(Relaxed).is_null()
    }

    /// The newest item, which leads to the others; or null. An empty inbox is only read.
    pub fn take_all(&self) -> *mut T {
        if self.is_empty() { ptr::null_mut() } else { self.0.swap(ptr::null_mut(), Acquire) }
    }
}
