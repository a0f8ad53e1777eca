//! Memory from the backend's heap, or else from the arena.

use core::alloc::Layout;
use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::ptr::NonNull;

use linked_list_allocator::Heap;

use crate::{Lock, State};

/// The allocator needs room to align itself and to describe one free block.
const SMALLEST_ARENA: usize = 4 * size_of::<usize>();

pub(crate) struct Arena {
    pub(crate) lock: Lock,
    heap: UnsafeCell<Option<Heap>>,
}

impl Arena {
    pub(crate) fn new(memory: Option<&'static mut [MaybeUninit<u8>]>) -> Self {
        let heap = memory.filter(|memory| memory.len() >= SMALLEST_ARENA).map(Heap::from_slice);
        Self { lock: Lock::new(), heap: UnsafeCell::new(heap) }
    }

    fn with<R>(&self, state: &State, act: impl FnOnce(&mut Heap) -> Option<R>) -> Option<R> {
        let _guard = self.lock.lock(state);
        // SAFETY: the lock makes this the only reference.
        act(unsafe { &mut *self.heap.get() }.as_mut()?)
    }
}

impl State {
    /// Whether there is a heap or an arena.
    #[doc(hidden)]
    pub fn has_memory(&self) -> bool {
        self.backend().heap().is_some() || self.arena.with(self, |_| Some(())).is_some()
    }

    /// Allocates from the backend's heap, or from the arena if it has none. Returns `None` if
    /// there is no room, or if the size is zero.
    pub fn alloc(&self, layout: Layout) -> Option<NonNull<u8>> {
        if layout.size() == 0 {
            return None;
        }
        match self.backend().heap() {
            // SAFETY: the size is not zero.
            Some(heap) => NonNull::new(unsafe { heap.alloc(layout) }),
            None => self.arena.with(self, |heap| {
                (layout.size() <= heap.size()).then(|| heap.allocate_first_fit(layout).ok())?
            }),
        }
    }

    /// Gives memory back.
    ///
    /// # Safety
    ///
    /// `memory` came from this state's [`alloc`](Self::alloc) with this layout, and is not used again.
    pub unsafe fn free(&self, memory: NonNull<u8>, layout: Layout) {
        match self.backend().heap() {
            // SAFETY: the caller's promise; the backend's heap never changes.
            Some(heap) => unsafe { heap.dealloc(memory.as_ptr(), layout) },
            None => {
                self.arena.with(self, |heap| {
                    // SAFETY: the caller's promise.
                    unsafe { heap.deallocate(memory, layout) };
                    Some(())
                });
            }
        }
    }

    /// Allocates a value that `make` builds, given the address that it will have.
    #[doc(hidden)]
    #[inline]
    pub fn boxed<T>(&self, make: impl FnOnce(NonNull<T>) -> T) -> Option<NonNull<T>> {
        let memory = self.alloc(Layout::new::<T>())?.cast();
        // SAFETY: the memory is fresh, and laid out for a `T`.
        unsafe { memory.write(make(memory)) };
        Some(memory)
    }

    /// Drops and frees a value.
    ///
    /// # Safety
    ///
    /// `value` came from this state's [`boxed`](Self::boxed), and is not used again.
    #[doc(hidden)]
    pub unsafe fn unbox<T>(&self, value: NonNull<T>) {
        // SAFETY: the caller's promise.
        unsafe {
            value.drop_in_place();
            self.free(value.cast(), Layout::new::<T>());
        }
    }
}
