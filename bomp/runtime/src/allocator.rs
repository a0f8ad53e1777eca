//! OpenMP's allocators. Every memory space is the backend's one heap.

use core::alloc::Layout;
use core::ptr::NonNull;

use crate::console::fatal;
use crate::runtime::Runtime;
use crate::sync::{AtomicUsize, Relaxed};

/// `omp_default_mem_alloc`.
pub const DEFAULT_ALLOCATOR: usize = 1;
/// Handles up to this one are predefined. Others are addresses.
const LAST_PREDEFINED: usize = 255;
/// What `malloc` would give.
const LEAST_ALIGNMENT: usize = 2 * size_of::<usize>();

/// `omp_alloctrait_t`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct AllocatorTrait {
    key: i32,
    value: usize,
}

#[derive(Clone, Copy)]
enum Fallback {
    Null,
    Abort,
    Allocator(usize),
}

struct Allocator {
    alignment: usize,
    pool_size: usize,
    fallback: Fallback,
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
    fn new(traits: &[AllocatorTrait]) -> Option<Self> {
        const DEFAULT: usize = usize::MAX;
        let (mut alignment, mut pool_size, mut fallback, mut other) = (1, usize::MAX, DEFAULT, 0);
        for &AllocatorTrait { key, value } in traits {
            // The numbers are those of `omp_alloctrait_key_t` and `omp_alloctrait_value_t`.
            match (key, value) {
                (2, DEFAULT) => alignment = 1,
                (2, _) if value.is_power_of_two() => alignment = value,
                (4, _) => pool_size = value,
                (5, 11..=14 | DEFAULT) => fallback = value,
                (6, _) => other = value,
                // Hints, access and partitions make no difference to one heap; it cannot pin.
                (1, 3..=6 | DEFAULT) | (3, 7..=10 | DEFAULT) => {}
                (7, 0 | DEFAULT) | (8, 15..=18 | DEFAULT) => {}
                _ => return None,
            }
        }
        let fallback = match fallback {
            12 => Fallback::Null,
            13 => Fallback::Abort,
            14 if other != 0 && other != DEFAULT => Fallback::Allocator(other),
            _ => Fallback::Allocator(DEFAULT_ALLOCATOR),
        };
        Some(Self { alignment, pool_size, fallback, used: AtomicUsize::new(0) })
    }

    /// # Safety
    ///
    /// The handle is predefined, or has been made and not destroyed.
    unsafe fn from_handle<'a>(handle: usize) -> Option<&'a Self> {
        // SAFETY: the caller's promise.
        (handle > LAST_PREDEFINED).then(|| unsafe { &*core::ptr::with_exposed_provenance(handle) })
    }

    fn reserve(&self, size: usize) -> bool {
        let fits = |used: usize| used.checked_add(size).filter(|&total| total <= self.pool_size);
        self.used.fetch_update(Relaxed, Relaxed, fits).is_ok()
    }
}

impl Runtime {
    /// Makes an allocator and returns its handle, if its traits can be honoured.
    pub fn make_allocator(&self, space: usize, traits: &[AllocatorTrait]) -> Option<usize> {
        const SPACES: usize = 5;
        let allocator = Allocator::new(traits).filter(|_| space < SPACES)?;
        Some(self.state.boxed(|_| allocator)?.as_ptr().expose_provenance())
    }

    /// # Safety
    ///
    /// The handle is valid, and neither it nor its memory is used again.
    pub unsafe fn destroy_allocator(&self, handle: usize) {
        // SAFETY: the caller's promise.
        unsafe { Allocator::from_handle(handle).inspect(|&made| self.state.unbox(made.into())) };
    }

    /// Allocates, or does what the allocator's fallback says.
    ///
    /// # Safety
    ///
    /// The handle is valid.
    pub unsafe fn allocate(
        &self,
        mut handle: usize,
        size: usize,
        align: usize,
    ) -> Option<NonNull<u8>> {
        let mut align = align.max(LEAST_ALIGNMENT);
        loop {
            // SAFETY: the caller's promise, which covers fallbacks.
            let allocator = unsafe { Allocator::from_handle(handle) };
            align = align.max(allocator.map_or(1, |allocator| allocator.alignment));
            if let Some(memory) = self.allocate_from(handle, allocator, size, align) {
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
    ) -> Option<NonNull<u8>> {
        let data = Layout::from_size_align(size, align).ok()?;
        let (layout, offset) = Layout::new::<Header>().extend(data).ok()?;
        if !allocator.is_none_or(|allocator| allocator.reserve(layout.size())) {
            return None;
        }
        let Some(block) = self.state.alloc(layout) else {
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
    /// The memory came from `allocate`, whose allocator still exists, and is not used again.
    pub unsafe fn deallocate(&self, memory: NonNull<u8>) {
        // SAFETY: the caller's promise.
        unsafe {
            let Header { layout, offset, allocator } = memory.cast::<Header>().sub(1).read();
            if let Some(allocator) = Allocator::from_handle(allocator) {
                allocator.used.fetch_sub(layout.size(), Relaxed);
            }
            self.state.free(memory.sub(offset), layout);
        }
    }

    /// Moves memory to a new allocation, by default from the same allocator. If that fails, the old
    /// one stays.
    ///
    /// # Safety
    ///
    /// As for `allocate` and `deallocate`.
    pub unsafe fn reallocate(
        &self,
        old: NonNull<u8>,
        handle: Option<usize>,
        size: usize,
    ) -> Option<NonNull<u8>> {
        // SAFETY: the caller's promise.
        unsafe {
            let Header { layout, offset, allocator } = old.cast::<Header>().sub(1).read();
            // A pool need not have room for both at once.
            let pool = Allocator::from_handle(allocator);
            pool.map(|pool| pool.used.fetch_sub(layout.size(), Relaxed));
            let new = self.allocate(handle.unwrap_or(allocator), size, 1);
            pool.map(|pool| pool.used.fetch_add(layout.size(), Relaxed));
            old.copy_to_nonoverlapping(new?, size.min(layout.size() - offset));
            self.deallocate(old);
            new
        }
    }
}
