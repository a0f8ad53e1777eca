//! Owned records that a queue can hold by a pointer to one of their parts.

use core::mem::ManuallyDrop;
use core::ptr::NonNull;

/// # Safety
///
/// The part that `into_part` returns is valid, and is used by nothing but the caller, until it is
/// given to `from_part`.
pub(super) unsafe trait Handle<Part>: Sized {
    fn into_part(self) -> NonNull<Part>;

    /// # Safety
    ///
    /// The part came from `into_part`, and is given back only once.
    unsafe fn from_part(part: NonNull<Part>) -> Self;

    /// Lends a record that stays in its queue.
    ///
    /// # Safety
    ///
    /// The part came from `into_part`, and nothing gives it back during the call.
    #[inline(always)]
    unsafe fn peek<R>(part: NonNull<Part>, look: impl FnOnce(&Self) -> R) -> R {
        // SAFETY: the handle is only lent, and never dropped, so the queue's is still the only one.
        look(&ManuallyDrop::new(unsafe { Self::from_part(part) }))
    }
}

#[cfg(test)]
// SAFETY: a box owns its contents, and `into_raw` gives them up.
unsafe impl<T> Handle<T> for std::boxed::Box<T> {
    fn into_part(self) -> NonNull<T> {
        NonNull::new(Self::into_raw(self)).unwrap()
    }

    unsafe fn from_part(part: NonNull<T>) -> Self {
        // SAFETY: it came from `into_raw`.
        unsafe { Self::from_raw(part.as_ptr()) }
    }
}
