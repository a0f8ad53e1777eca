//! Pointers between the runtime's records, whose lifetimes follow protocols and not scopes.

use core::ops::Deref;
use core::ptr::NonNull;

/// A shared reference with no lifetime. Each record says when it is freed, and who may hold one.
#[derive(Debug)]
#[repr(transparent)]
pub struct Ref<T>(NonNull<T>);

impl<T> Ref<T> {
    /// # Safety
    ///
    /// The value is valid whenever this or a copy is dereferenced.
    #[inline(always)]
    pub(crate) unsafe fn new(pointer: NonNull<T>) -> Self {
        Self(pointer)
    }

    /// # Safety
    ///
    /// As for `new`, unless `pointer` is null.
    #[inline(always)]
    pub(crate) unsafe fn from_raw(pointer: *mut T) -> Option<Self> {
        NonNull::new(pointer).map(Self)
    }

    /// Moves `value` into `memory`.
    ///
    /// # Safety
    ///
    /// As for `new`; the memory is unused, and fits a `T`.
    #[inline(always)]
    pub(crate) unsafe fn place(memory: NonNull<u8>, value: T) -> Self {
        // SAFETY: the caller's promise.
        unsafe { memory.cast().write(value) };
        Self(memory.cast())
    }

    #[inline(always)]
    pub(crate) fn pointer(self) -> NonNull<T> {
        self.0
    }

    #[inline(always)]
    pub(crate) fn raw(this: Option<Self>) -> *mut T {
        this.map_or(core::ptr::null_mut(), |this| this.0.as_ptr())
    }
}

impl<T> Deref for Ref<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: promised when it was made.
        unsafe { self.0.as_ref() }
    }
}

impl<T> Clone for Ref<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ref<T> {}

impl<T> PartialEq for Ref<T> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}
