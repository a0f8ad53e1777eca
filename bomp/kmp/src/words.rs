//! A growing array of words, on cache lines of its own.

use core::alloc::Layout;
use core::cell::Cell;
use core::ptr::NonNull;

use bomp::__private::or_abort;

use crate::abi::state;

const LINE: usize = 64;

pub(crate) struct Words(Cell<NonNull<[Cell<usize>]>>);

impl Default for Words {
    fn default() -> Self {
        Self(Cell::new(NonNull::slice_from_raw_parts(NonNull::dangling(), 0)))
    }
}

fn layout(length: usize) -> Option<Layout> {
    Layout::array::<usize>(length).ok()?.align_to(LINE).ok()
}

impl Words {
    /// At least `length` words. Those that have never been set are zero.
    ///
    /// # Safety
    ///
    /// The result of an earlier call is not used again, unless that was as long.
    #[inline]
    pub(crate) unsafe fn reserve(&self, length: usize) -> &[Cell<usize>] {
        if self.0.get().len() < length {
            self.grow(length);
        }
        // SAFETY: `grow` wrote them all, and they stay until it is called again.
        unsafe { self.0.get().as_ref() }
    }

    #[cold]
    fn grow(&self, length: usize) {
        let length = length.next_power_of_two().max(LINE / size_of::<usize>());
        let new = or_abort(state(), || state().alloc(layout(length)?)).cast::<Cell<usize>>();
        let old = Self(Cell::new(self.0.replace(NonNull::slice_from_raw_parts(new, length))));
        // SAFETY: the new block is fresh, has `length` words, and is longer than the old.
        unsafe {
            new.write_bytes(0, length);
            new.copy_from_nonoverlapping(old.0.get().cast(), old.0.get().len());
        }
    }
}

impl Drop for Words {
    fn drop(&mut self) {
        if let Some(layout) = layout(self.0.get().len()).filter(|layout| layout.size() != 0) {
            // SAFETY: `grow` allocated it with the layout of its length.
            unsafe { state().free(self.0.get().cast(), layout) };
        }
    }
}
