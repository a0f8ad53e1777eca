//! The value that the threads of a region reduce to.

use core::cell::{Cell, UnsafeCell};
use core::mem::MaybeUninit;

#[repr(C, align(16))]
struct Room([MaybeUninit<u8>; 64]);

pub(super) struct Total {
    /// The reduction that the value belongs to.
    reduction: Cell<Option<u64>>,
    value: UnsafeCell<Room>,
}

// SAFETY: the conditions of its methods exclude a race.
unsafe impl Sync for Total {}

impl Total {
    #[inline]
    pub(super) fn new() -> Self {
        Self {
            reduction: Cell::new(None),
            value: UnsafeCell::new(Room([MaybeUninit::uninit(); 64])),
        }
    }

    fn place<T>(&self) -> *mut T {
        const { assert!(size_of::<T>() <= size_of::<Room>() && align_of::<T>() <= align_of::<Room>()) };
        self.value.get().cast()
    }

    /// Combines the reduction's value so far with one more.
    ///
    /// # Safety
    ///
    /// No other call is under way, and all with this number give the same type.
    pub(super) unsafe fn add<T: Copy + Send>(
        &self,
        reduction: u64,
        value: T,
        combine: impl FnOnce(T, T) -> T,
    ) {
        let has_begun = self.reduction.replace(Some(reduction)) == Some(reduction);
        // SAFETY: there is room for a `T`, and an earlier call with this number left one there.
        unsafe {
            self.place::<T>().write(if has_begun { combine(self.get(), value) } else { value })
        };
    }

    /// # Safety
    ///
    /// The last call of [`add`](Self::add) gave this type, and none is writing.
    pub(super) unsafe fn get<T: Copy + Send>(&self) -> T {
        // SAFETY: that call left a `T` there.
        unsafe { self.place::<T>().read() }
    }
}
