//! Memory that Linux does not page out, for allocators with the `pinned` trait.
//!
//! Locks on a page do not nest, so pinned blocks share pages with nothing else. A large block has
//! pages of its own. Small ones share theirs, as a process may lock only a few megabytes, and are
//! kept for reuse once freed.

use core::alloc::{GlobalAlloc, Layout};
use core::cell::UnsafeCell;
use core::ptr::{self, NonNull};

use bomp::backend::Lock;

use crate::entry::state;

/// Small blocks are powers of two up to this size, which is less than any page's.
const LARGEST_SMALL: usize = 2048;
/// The logarithm of the size of the mappings that they are cut from.
const CHUNK_ORDER: usize = 16;

/// For each power of two, a list of free blocks that is linked through their first words.
struct FreeLists([*mut u8; CHUNK_ORDER]);

impl FreeLists {
    /// Takes a block of `1 << order` bytes, halving a larger one if there is none.
    fn pop(&mut self, order: usize) -> Option<NonNull<u8>> {
        let Some(head) = self.0.get_mut(order) else { return map(1 << order, 1) };
        if let Some(block) = NonNull::new(*head) {
            // SAFETY: `push` wrote the link, and a listed block has no other user.
            *head = unsafe { block.cast::<*mut u8>().read() };
            return Some(block);
        }
        let double = self.pop(order + 1)?;
        // SAFETY: the upper half of a block that was free is unused, and has the right size.
        unsafe { self.push(order, double.as_ptr().add(1 << order)) };
        Some(double)
    }

    /// # Safety
    ///
    /// The block has `1 << order` bytes that nothing uses, and is aligned for a pointer.
    unsafe fn push(&mut self, order: usize, block: *mut u8) {
        // SAFETY: an unused block of at least a pointer's size can hold the link.
        unsafe { block.cast::<*mut u8>().write(self.0[order]) };
        self.0[order] = block;
    }
}

/// The order of the block for a layout, if it is a small one.
fn small_order(layout: Layout) -> Option<usize> {
    let size = layout.size().max(layout.align()).max(size_of::<usize>());
    (size <= LARGEST_SMALL).then(|| size.next_power_of_two().ilog2() as usize)
}

/// Maps fresh pages at an aligned address.
fn map(size: usize, align: usize) -> Option<NonNull<u8>> {
    // SAFETY: it only reads a constant of the system.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let (size, slack) = (size.checked_next_multiple_of(page)?, align.saturating_sub(page));
    let (access, kind) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the system chooses the address, so no other mapping is touched.
    let start =
        unsafe { libc::mmap(ptr::null_mut(), size.checked_add(slack)?, access, kind, -1, 0) };
    if start == libc::MAP_FAILED {
        return None;
    }
    let before = start.addr().wrapping_neg() % align;
    for (offset, length) in [(0, before), (before + size, slack - before)] {
        if length != 0 {
            // SAFETY: these are whole pages of the new mapping, outside the part that is returned.
            unsafe { libc::munmap(start.add(offset), length) };
        }
    }
    NonNull::new(start.wrapping_add(before).cast())
}

pub(crate) struct PinnedHeap {
    lock: Lock,
    free: UnsafeCell<FreeLists>,
}

// SAFETY: the lists are used only under the lock.
unsafe impl Sync for PinnedHeap {}

pub(crate) static HEAP: PinnedHeap = PinnedHeap {
    lock: Lock::new(),
    free: UnsafeCell::new(FreeLists([ptr::null_mut(); CHUNK_ORDER])),
};

impl PinnedHeap {
    fn with_lists<R>(&self, user: impl FnOnce(&mut FreeLists) -> R) -> R {
        let _guard = self.lock.lock(state());
        // SAFETY: the lock makes this the only reference.
        user(unsafe { &mut *self.free.get() })
    }
}

// SAFETY: a block is a mapping of its own, or is off the lists until it is freed. A small one is
// aligned to its size, since it is cut by halving from memory that is aligned to a page.
unsafe impl GlobalAlloc for PinnedHeap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let block = match small_order(layout) {
            Some(order) => self.with_lists(|lists| lists.pop(order)),
            None => map(layout.size(), layout.align()),
        };
        let Some(block) = block.map(NonNull::as_ptr) else { return ptr::null_mut() };
        // A block that is used again is locked again: the child of a `fork` inherits no locks.
        // SAFETY: the block has this layout, and nobody has been given it.
        unsafe {
            if libc::mlock(block.cast(), layout.size()) != 0 {
                self.dealloc(block, layout);
                return ptr::null_mut();
            }
        }
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match small_order(layout) {
            // SAFETY: `alloc` found the same order for this layout.
            Some(order) => self.with_lists(|lists| unsafe { lists.push(order, block) }),
            // SAFETY: `alloc` mapped these pages for this block alone.
            None => _ = unsafe { libc::munmap(block.cast(), layout.size()) },
        }
    }
}
