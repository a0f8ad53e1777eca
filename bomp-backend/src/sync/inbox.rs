//! A list that any thread adds to, and that one thread takes whole.
//!
//! Nothing is ever taken singly, so a head that compares equal is always the right one to link to.

use core::ptr::{self, NonNull};

use super::atomic::{Acquire, AtomicPtr, Relaxed, Release};

/// The newest item. Each holds its own link to the one before.
#[derive(Debug)]
pub(crate) struct Inbox<T>(AtomicPtr<T>);

impl<T> Inbox<T> {
    #[cfg(not(loom))]
    pub(crate) const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    #[cfg(loom)]
    pub(crate) fn new() -> Self {
        Self(AtomicPtr::default())
    }

    /// Adds an item. `link` stores in it the item that it is to follow, or null.
    pub(crate) fn push(&self, item: NonNull<T>, mut link: impl FnMut(*mut T)) {
        // Pairs with the swap in `take_all`.
        let _ = self.0.fetch_update(Release, Relaxed, |before| {
            link(before);
            Some(item.as_ptr())
        });
    }

    /// The newest item, which leads to the others; or null. An empty inbox is only read.
    pub(crate) fn take_all(&self) -> *mut T {
        if self.0.load(Relaxed).is_null() {
            ptr::null_mut()
        } else {
            self.0.swap(ptr::null_mut(), Acquire)
        }
    }
}
