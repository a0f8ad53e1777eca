//! OpenMP's allocators. Every memory space is the backend's one heap, and pinned memory has another.

use core::alloc::{GlobalAlloc, Layout};
use core::ptr::NonNull;

use bomp_backend::__private::sync::{AtomicUsize, Relaxed};
use bomp_backend::State;

use crate::console::fatal;

/// `omp_default_mem_alloc`.
pub const DEFAULT_ALLOCATOR: usize = 1;
/// `ompx_gnu_pinned_mem_alloc`. It has no fallback.
const PINNED_ALLOCATOR: usize = 200;
/// Handles up to this one are predefined. Others are addresses.
const LAST_PREDEFINED: usize = 255;
/// What `malloc` would give.
const LEAST_ALIGNMENT: usize = 2 * size_of::<usize>();

/// The heap whose memory is never paged out, where the system has one.
pub type PinnedHeap = Option<&'static dyn GlobalAlloc>;

/// `omp_alloctrait_t`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct AllocatorTrait {
    pub(crate) key: i32,
    pub(crate) value: usize,
}

#[derive(Clone, Copy)]
enum Fallback {
    Null,
    Abort,
    Allocator(usize),
}

pub(crate) struct Allocator {
    alignment: usize,
    pool_size: usize,
    fallback: Fallback,
    is_pinned: bool,
    /// Whether it is not on the heap, so that destroying it does nothing.
    is_permanent: bool,
    /// Relaxed: it guards no data.
    used: AtomicUsize,
}

/// It stands just before the memory that is handed out.
struct Header {
    layout: Layout,
    offset: usize,
    allocator: usize,
}

impl Allocator {
    /// One with these traits, if each has a value that it may have.
    pub(crate) fn new(traits: &mut dyn Iterator<Item = AllocatorTrait>) -> Option<Self> {
        const DEFAULT: usize = usize::MAX;
        let (mut alignment, mut pool_size, mut fallback, mut other) = (1, usize::MAX, DEFAULT, 0);
        let mut is_pinned = false;
        for AllocatorTrait { key, value } in traits {
            // The numbers are those of `omp_alloctrait_key_t` and `omp_alloctrait_value_t`.
            match (key, value) {
                (2, DEFAULT) => alignment = 1,
                (2, _) if value.is_power_of_two() => alignment = value,
                (4, _) => pool_size = value,
                (5, 11..=14 | DEFAULT) => fallback = value,
                (6, _) => other = value,
                (7, 0 | 1 | DEFAULT) => is_pinned = value == 1,
                // Hints, access and partitions make no difference to one heap.
                (1, 3..=6 | DEFAULT) | (3, 7..=10 | 19 | DEFAULT) | (8, 15..=18 | DEFAULT) => {}
                _ => return None,
            }
        }
        let fallback = match fallback {
            12 => Fallback::Null,
            13 => Fallback::Abort,
            14 if other != 0 && other != DEFAULT => Fallback::Allocator(other),
            _ => Fallback::Allocator(DEFAULT_ALLOCATOR),
        };
        let used = AtomicUsize::new(0);
        Some(Self { alignment, pool_size, fallback, is_pinned, is_permanent: false, used })
    }

    /// The same, to be kept somewhere other than the heap.
    pub(crate) fn permanent(self) -> Self {
        Self { is_permanent: true, ..self }
    }

    /// # Safety
    ///
    /// The handle is predefined, or has been made and not destroyed.
    unsafe fn from_handle<'a>(handle: usize) -> Option<&'a Self> {
        // SAFETY: a live handle that is not predefined is the exposed address of an allocator.
        (handle > LAST_PREDEFINED).then(|| unsafe { &*core::ptr::with_exposed_provenance(handle) })
    }

    fn reserve(&self, size: usize) -> bool {
        let fits = |used: usize| used.checked_add(size).filter(|&total| total <= self.pool_size);
        self.used.fetch_update(Relaxed, Relaxed, fits).is_ok()
    }
}

fn is_pinned(handle: usize, allocator: Option<&Allocator>) -> bool {
    allocator.map_or(handle == PINNED_ALLOCATOR, |allocator| allocator.is_pinned)
}

/// The allocators of one backend.
pub struct Allocators {
    state: &'static State,
}

impl Allocators {
    pub(crate) fn new(state: &'static State) -> Self {
        Self { state }
    }

    /// Makes an allocator and returns its handle, if its traits can be honoured.
    pub fn make_allocator(
        &self,
        space: usize,
        traits: &[AllocatorTrait],
        pinned: PinnedHeap,
    ) -> Option<usize> {
        // The five of `omp_memspace_handle_t`, and `ompx_gnu_managed_mem_space`; and LLVM's own numbers.
        let is_known = matches!(space, 0..=5 | 99..=102 | 200);
        let allocator = Allocator::new(&mut traits.iter().copied())
            .filter(|allocator| is_known && (pinned.is_some() || !allocator.is_pinned))?;
        Some(self.state.boxed(|_| allocator)?.as_ptr().expose_provenance())
    }

    /// # Safety
    ///
    /// The handle is valid, and neither it nor its memory is used again.
    pub unsafe fn destroy_allocator(&self, handle: usize) {
        // SAFETY: `make_allocator` boxed every allocator that is not permanent.
        unsafe {
            if let Some(made) = Allocator::from_handle(handle).filter(|made| !made.is_permanent) {
                self.state.unbox(made.into());
            }
        }
    }

    /// Allocates, or does what the allocator's fallback says.
    ///
    /// # Safety
    ///
    /// The handle is valid, and so are those of its fallbacks.
    pub unsafe fn allocate(
        &self,
        handle: usize,
        size: usize,
        align: usize,
        pinned: PinnedHeap,
    ) -> Option<NonNull<u8>> {
        // SAFETY: the two functions ask the same of the handle.
        unsafe { self.allocate_or_keep(handle, size, align, pinned, None) }
    }

    /// As `allocate`. `current` is a block that has the size, with its predefined allocator: it is
    /// the result if it is aligned when that allocator's turn comes.
    ///
    /// # Safety
    ///
    /// As for `allocate`.
    unsafe fn allocate_or_keep(
        &self,
        mut handle: usize,
        size: usize,
        align: usize,
        pinned: PinnedHeap,
        current: Option<(NonNull<u8>, usize)>,
    ) -> Option<NonNull<u8>> {
        let mut align = align.max(LEAST_ALIGNMENT);
        loop {
            // SAFETY: the handle is the one that was given, or one of its fallbacks.
            let allocator = unsafe { Allocator::from_handle(handle) };
            align = align.max(allocator.map_or(1, |allocator| allocator.alignment));
            let kept = current
                .filter(|&(block, owner)| owner == handle && block.addr().get() & (align - 1) == 0);
            let memory = kept.map(|(block, _)| block);
            if let Some(memory) =
                memory.or_else(|| self.allocate_from(handle, allocator, size, align, pinned))
            {
                return Some(memory);
            }
            match allocator?.fallback {
                Fallback::Null => return None,
                Fallback::Abort => self.no_memory(size),
                Fallback::Allocator(other) => handle = other,
            }
        }
    }

    /// Ends the program for want of so many bytes.
    pub fn no_memory(&self, size: usize) -> ! {
        fatal(self.state.backend(), format_args!("out of memory allocating {size} bytes"))
    }

    fn allocate_from(
        &self,
        handle: usize,
        allocator: Option<&Allocator>,
        size: usize,
        align: usize,
        pinned: PinnedHeap,
    ) -> Option<NonNull<u8>> {
        let data = Layout::from_size_align(size, align).ok()?;
        let (layout, offset) = Layout::new::<Header>().extend(data).ok()?;
        if !allocator.is_none_or(|allocator| allocator.reserve(layout.size())) {
            return None;
        }
        let block = if is_pinned(handle, allocator) {
            // SAFETY: the header keeps the size from being zero.
            pinned.and_then(|heap| NonNull::new(unsafe { heap.alloc(layout) }))
        } else {
            self.state.alloc(layout)
        };
        let Some(block) = block else {
            allocator?.used.fetch_sub(layout.size(), Relaxed);
            return None;
        };
        // SAFETY: the offset leaves room for the header, and is aligned for it.
        unsafe {
            let memory = block.add(offset);
            memory.cast::<Header>().sub(1).write(Header { layout, offset, allocator: handle });
            Some(memory)
        }
    }

    /// # Safety
    ///
    /// The memory came from `allocate` with the same pinned heap, its allocator still exists, and it
    /// is not used again.
    pub unsafe fn deallocate(&self, memory: NonNull<u8>, pinned: PinnedHeap) {
        // SAFETY: `allocate_from` wrote the header, which gives the block, its layout and its heap.
        unsafe {
            let Header { layout, offset, allocator: handle } =
                memory.cast::<Header>().sub(1).read();
            let (allocator, block) = (Allocator::from_handle(handle), memory.sub(offset));
            allocator.map(|allocator| allocator.used.fetch_sub(layout.size(), Relaxed));
            match pinned.filter(|_| is_pinned(handle, allocator)) {
                Some(heap) => heap.dealloc(block.as_ptr(), layout),
                None => self.state.free(block, layout),
            }
        }
    }

    /// Gives memory a new size, by default from the same allocator. If that fails, the old block
    /// stays.
    ///
    /// # Safety
    ///
    /// As for `allocate` and `deallocate`.
    pub unsafe fn reallocate(
        &self,
        old: NonNull<u8>,
        handle: Option<usize>,
        size: usize,
        pinned: PinnedHeap,
    ) -> Option<NonNull<u8>> {
        // SAFETY: `allocate_from` wrote the header. The copy is no longer than either block.
        unsafe {
            let Header { layout, offset, allocator } = old.cast::<Header>().sub(1).read();
            let (room, pool) = (layout.size() - offset, Allocator::from_handle(allocator));
            // A block that shrinks a little need not move, unless a pool is owed the difference.
            let current =
                (pool.is_none() && (room / 2..=room).contains(&size)).then_some((old, allocator));
            // A pool need not have room for both at once.
            pool.map(|pool| pool.used.fetch_sub(layout.size(), Relaxed));
            let new = self.allocate_or_keep(handle.unwrap_or(allocator), size, 1, pinned, current);
            pool.map(|pool| pool.used.fetch_add(layout.size(), Relaxed));
            if new? != old {
                old.copy_to_nonoverlapping(new?, size.min(room));
                self.deallocate(old, pinned);
            }
            new
        }
    }
}
