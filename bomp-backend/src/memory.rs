//! Memory from the backend's heap, or else from the arena.

use core::alloc::Layout;
use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::ptr::NonNull;

use linked_list_allocator::Heap;

use crate::Backend;
use crate::sync::{GlobalLock, WaitContext};

/// The allocator needs room to align itself and to describe one free block.
const SMALLEST_ARENA: usize = 4 * size_of::<usize>();

pub(crate) struct Memory {
    pub(crate) lock: GlobalLock,
    arena: UnsafeCell<Option<Heap>>,
}

impl Memory {
    pub(crate) fn new(
        backend: &dyn Backend,
        arena: Option<&'static mut [MaybeUninit<u8>]>,
    ) -> Self {
        let arena = arena.filter(|arena| arena.len() >= SMALLEST_ARENA).map(Heap::from_slice);
        Self { lock: GlobalLock::new(backend), arena: UnsafeCell::new(arena) }
    }

    fn with_arena<R>(&self, context: &WaitContext, act: impl FnOnce(&mut Heap) -> R) -> Option<R> {
        // SAFETY: the lock makes this the only reference.
        self.lock.with(context, || unsafe { &mut *self.arena.get() }.as_mut().map(act))
    }

    pub(crate) fn exists(&self, context: &WaitContext) -> bool {
        context.backend.heap().is_some() || self.with_arena(context, |_| ()).is_some()
    }

    pub(crate) fn alloc(&self, context: &WaitContext, layout: Layout) -> Option<NonNull<u8>> {
        if layout.size() == 0 {
            return None;
        }
        match context.backend.heap() {
            // SAFETY: the size is not zero.
            Some(heap) => NonNull::new(unsafe { heap.alloc(layout) }),
            None => self.with_arena(context, |heap| {
                (layout.size() <= heap.size()).then(|| heap.allocate_first_fit(layout).ok())?
            })?,
        }
    }

    /// # Safety
    ///
    /// `block` came from `alloc` with this context and layout, and is not used again.
    pub(crate) unsafe fn free(&self, context: &WaitContext, block: NonNull<u8>, layout: Layout) {
        // SAFETY: a backend's heap never changes, so this is the allocator that `alloc` chose.
        unsafe {
            match context.backend.heap() {
                Some(heap) => heap.dealloc(block.as_ptr(), layout),
                None => _ = self.with_arena(context, |heap| heap.deallocate(block, layout)),
            }
        }
    }
}
