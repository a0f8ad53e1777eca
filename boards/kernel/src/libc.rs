//! The C library's memory, of which stacks take the top. The rest of its needs are in `support.c`.

use core::alloc::{GlobalAlloc, Layout};
use core::ffi::c_void;
use core::ops::Range;
use core::ptr;
use core::sync::atomic::{AtomicBool, Ordering};

use spin::Mutex;

unsafe extern "C" {
    fn memalign(align: usize, size: usize) -> *mut u8;
    fn free(memory: *mut u8);
}

static UNUSED: Mutex<Range<usize>> = Mutex::new(0..0);

pub(crate) fn give_memory(memory: Range<usize>) {
    *UNUSED.lock() = memory;
}

/// The address of what was last taken from the top.
#[cfg(target_arch = "arm")]
pub(crate) fn top() -> usize {
    UNUSED.lock().end
}

/// Undoes the last [`take_top`] of so many bytes.
pub(crate) fn return_top(size: usize) {
    UNUSED.lock().end += size;
}

/// Takes memory from the top, and returns its address.
pub(crate) fn take_top(size: usize, align: usize) -> Option<usize> {
    let mut unused = UNUSED.lock();
    unused.end =
        Some(unused.end.checked_sub(size)? & !(align - 1)).filter(|&top| top >= unused.start)?;
    Some(unused.end)
}

#[unsafe(no_mangle)]
extern "C" fn sbrk(change: isize) -> *mut c_void {
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    let mut unused = UNUSED.lock();
    let Some(start) = unused.start.checked_add_signed(change).filter(|&start| start <= unused.end)
    else {
        if !HAS_WARNED.swap(true, Ordering::Relaxed) {
            crate::host::write(true, b"board: out of memory\n");
        }
        return ptr::without_provenance_mut(usize::MAX);
    };
    ptr::with_exposed_provenance_mut(core::mem::replace(&mut unused.start, start))
}

pub(crate) struct Heap;

// SAFETY: `memalign` gives memory of that size and alignment, or null.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the alignment is a power of two.
        unsafe { memalign(layout.align(), layout.size()) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, _: Layout) {
        // SAFETY: `GlobalAlloc` is given back only what `memalign` gave.
        unsafe { free(memory) };
    }
}

/// An array that is never freed.
pub(crate) fn leak<T: Copy>(count: usize, value: T) -> &'static mut [T] {
    // SAFETY: the memory is checked, and each item is written before it is used.
    unsafe {
        let array = memalign(align_of::<T>(), count * size_of::<T>() + 1).cast::<T>();
        assert!(!array.is_null(), "there is no memory for the program's arguments");
        (0..count).for_each(|index| array.add(index).write(value));
        core::slice::from_raw_parts_mut(array, count)
    }
}
