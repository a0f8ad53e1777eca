//! A growable array in the backend's memory.

use core::alloc::Layout;
use core::ops::Deref;
use core::ptr::NonNull;

use bomp_backend::State;

/// There was no memory.
#[derive(Debug)]
pub(crate) struct Full;

pub(crate) struct Buffer<T: Copy> {
    state: &'static State,
    items: NonNull<T>,
    len: usize,
    room: Layout,
}

impl<T: Copy> Buffer<T> {
    pub(crate) fn new(state: &'static State) -> Self {
        Self { state, items: NonNull::dangling(), len: 0, room: Layout::new::<()>() }
    }

    #[inline(never)]
    pub(crate) fn extend(&mut self, items: &[T]) -> Result<(), Full> {
        let len = self.len + items.len();
        if len * size_of::<T>() > self.room.size() {
            let room = Layout::array::<T>(len.next_power_of_two()).map_err(|_| Full)?;
            let larger = self.state.alloc(room).ok_or(Full)?.cast();
            // SAFETY: the new memory has room for all the items.
            unsafe { self.items.copy_to_nonoverlapping(larger, self.len) };
            *self = Self { state: self.state, items: larger, len: self.len, room };
        }
        // SAFETY: there is room, and `&mut self` keeps `items` apart from it.
        unsafe {
            items.as_ptr().copy_to_nonoverlapping(self.items.add(self.len).as_ptr(), items.len());
        }
        self.len = len;
        Ok(())
    }

    pub(crate) fn push(&mut self, item: T) -> Result<(), Full> {
        self.extend(&[item])
    }

    pub(crate) fn clear(&mut self) {
        self.len = 0;
    }

    /// Keeps the items that are `wanted`, in order.
    pub(crate) fn retain(&mut self, mut wanted: impl FnMut(T) -> bool) {
        let mut kept = 0;
        for index in 0..self.len {
            let item = self[index];
            if wanted(item) {
                // SAFETY: `kept` is at most `index`.
                unsafe { self.items.add(kept).write(item) };
                kept += 1;
            }
        }
        self.len = kept;
    }
}

impl<T: Copy> Deref for Buffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the first `len` items have been written.
        unsafe { core::slice::from_raw_parts(self.items.as_ptr(), self.len) }
    }
}

impl<T: Copy> Drop for Buffer<T> {
    #[inline(never)]
    fn drop(&mut self) {
        if self.room.size() != 0 {
            // SAFETY: `extend` allocated it so.
            unsafe { self.state.free(self.items.cast(), self.room) };
        }
    }
}
