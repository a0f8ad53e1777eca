//! Allocators.

use core::ffi::{c_int, c_void};
use core::ptr::{self, NonNull};

use bomp::__private::{AllocatorTrait, DEFAULT_ALLOCATOR, PinnedHeap, routines};

use crate::entry::{array, here, runtime};

const NULL_ALLOCATOR: usize = 0;

cfg_if::cfg_if! {
    if #[cfg(all(feature = "linux", target_os = "linux"))] {
        fn pinned() -> PinnedHeap { Some(&crate::pinned::HEAP) }
    } else {
        fn pinned() -> PinnedHeap { None }
    }
}

fn raw(memory: Option<NonNull<u8>>) -> *mut c_void {
    memory.map_or(ptr::null_mut(), |memory| memory.as_ptr().cast())
}

/// Allocates for a variable, which the program cannot do without.
///
/// # Safety
///
/// The allocator's handle is valid, or null for the default.
#[inline]
pub unsafe fn allocate_variable(align: usize, size: usize, allocator: usize) -> *mut c_void {
    // SAFETY: a valid handle is all that the routine needs.
    let memory = unsafe { omp_aligned_alloc(align, size, allocator) };
    if memory.is_null() && size != 0 { runtime().allocators().no_memory(size) } else { memory }
}

/// Gives memory back to its allocator.
///
/// # Safety
///
/// It is null, or came from an allocator that still exists and is not used again.
#[inline]
pub unsafe fn free(memory: *mut c_void) {
    if let Some(memory) = NonNull::new(memory.cast()) {
        // SAFETY: every routine that allocates gets its memory from the runtime's `allocate`.
        unsafe { runtime().allocators().deallocate(memory, pinned()) };
    }
}

entries! {
    fn omp_init_allocator(space: usize, count: c_int, traits: *const AllocatorTrait) -> usize {
        runtime().allocators().make_allocator(space, array(traits, count.max(0) as usize), pinned()).unwrap_or(NULL_ALLOCATOR)
    }

    fn omp_destroy_allocator(allocator: usize) { runtime().allocators().destroy_allocator(allocator) }
    fn omp_get_default_allocator() -> usize { here().controls().allocator }

    fn omp_set_default_allocator(allocator: usize) {
        routines::control(here(), |controls| controls.allocator = allocator.max(DEFAULT_ALLOCATOR));
    }

    fn omp_aligned_alloc(align: usize, size: usize, allocator: usize) -> *mut c_void {
        let allocator = if allocator == NULL_ALLOCATOR { omp_get_default_allocator() } else { allocator };
        raw((size != 0).then(|| runtime().allocators().allocate(allocator, size, align, pinned())).flatten())
    }

    fn omp_aligned_calloc(align: usize, count: usize, size: usize, allocator: usize) -> *mut c_void {
        let memory = omp_aligned_alloc(align, count.saturating_mul(size), allocator);
        if !memory.is_null() {
            memory.write_bytes(0, count * size);
        }
        memory
    }

    fn omp_alloc(size: usize, allocator: usize) -> *mut c_void { omp_aligned_alloc(1, size, allocator) }

    fn omp_calloc(count: usize, size: usize, allocator: usize) -> *mut c_void {
        omp_aligned_calloc(1, count, size, allocator)
    }

    fn omp_realloc(memory: *mut c_void, size: usize, allocator: usize, old_allocator: usize) -> *mut c_void {
        let Some(old) = NonNull::new(memory.cast()) else { return omp_alloc(size, allocator) };
        if size == 0 {
            omp_free(memory, old_allocator);
            return ptr::null_mut();
        }
        raw(runtime().allocators().reallocate(old, Some(allocator).filter(|&a| a != NULL_ALLOCATOR), size, pinned()))
    }

    fn omp_free(memory: *mut c_void, _: usize) { free(memory) }
}
