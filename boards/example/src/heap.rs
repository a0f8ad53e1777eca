//! Rust's allocator, on the heap that the kernel gives the runtime.

use core::alloc::{GlobalAlloc, Layout};
use core::ptr;

struct Heap;

#[global_allocator]
static HEAP: Heap = Heap;

fn heap() -> Option<&'static dyn GlobalAlloc> {
    bomp::state()?.backend().heap()
}

// SAFETY: it passes each call on to the backend's heap, which never changes once it is there.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the conditions are the same.
        heap().map_or(ptr::null_mut(), |heap| unsafe { heap.alloc(layout) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: `alloc` had the memory from that heap.
        heap().inspect(|heap| unsafe { heap.dealloc(memory, layout) });
    }
}
