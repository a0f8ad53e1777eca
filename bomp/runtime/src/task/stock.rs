//! Each member's free lists, from which all task records come.
//!
//! A block goes back to the member that allocated it, so that a producer's memory does not drift to
//! its consumers. Other threads push onto a second list, which the owner takes whole; as nobody
//! pops single blocks from it, a recycled address does no harm.

use core::alloc::Layout;
use core::num::NonZeroU8;
use core::ptr::{self, NonNull};

use bomp_backend::State;

use crate::member::Member;
use crate::sync::{Acquire, AtomicPtr, CachePadded, Cell, Relaxed, Release, prefetch};

const CLASSES: usize = 4;
/// The smallest block, and the alignment of all.
pub(super) const GRAIN: usize = 64;
/// Bytes that a member keeps from one region to the next.
const KEPT: usize = if cfg!(target_pointer_width = "64") { 2 << 20 } else { 2 << 10 };

/// A block size, numbered from one so that an optional class is one byte.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Class(NonZeroU8);

impl Class {
    pub(super) const LARGEST: usize = GRAIN << (CLASSES - 1);

    /// The smallest that holds `size` bytes, which are at most [`LARGEST`](Self::LARGEST).
    #[inline(always)]
    pub(super) const fn holding(size: usize) -> Self {
        let doublings = (size > GRAIN) as u8 + (size > 2 * GRAIN) as u8 + (size > 4 * GRAIN) as u8;
        Self(NonZeroU8::MIN.saturating_add(doublings))
    }

    #[inline(always)]
    pub(super) const fn of<T>() -> Self {
        const { assert!(size_of::<T>() <= Self::LARGEST && align_of::<T>() <= GRAIN) };
        Self::holding(size_of::<T>())
    }

    #[inline(always)]
    fn index(self) -> usize {
        usize::from(self.0.get() - 1) % CLASSES
    }

    fn layout(self) -> Layout {
        // SAFETY: the alignment is a power of two, and the size is small.
        unsafe { Layout::from_size_align_unchecked(GRAIN << self.index(), GRAIN) }
    }
}

/// A free block starts with the address of the next.
type Link = Option<NonNull<u8>>;

/// Free blocks of one class, on their way to one member.
#[derive(Clone, Copy)]
pub(super) struct Chain {
    first: NonNull<u8>,
    last: NonNull<u8>,
    pub(super) class: Class,
}

impl Chain {
    #[inline]
    pub(super) fn new(block: NonNull<u8>, class: Class) -> Self {
        Self { first: block, last: block, class }
    }

    /// # Safety
    ///
    /// The block is free, and of the chain's class.
    #[inline]
    pub(super) unsafe fn push(&mut self, block: NonNull<u8>) {
        // SAFETY: the caller's promise.
        unsafe { block.cast::<Link>().write(Some(self.first)) };
        self.first = block;
    }
}

#[derive(Default)]
pub(crate) struct Stock {
    free: [Cell<Link>; CLASSES],
    /// Bytes that have been allocated and not freed, wherever they are.
    owned: Cell<usize>,
    returned: CachePadded<[AtomicPtr<u8>; CLASSES]>,
}

impl Stock {
    /// A block, if one is at hand.
    #[inline(always)]
    pub(super) fn take_ready(&self, class: Class) -> Option<NonNull<u8>> {
        let free = &self.free[class.index()];
        let block = free.get()?;
        // SAFETY: a listed block starts with a link.
        let next = unsafe { block.cast::<Link>().read() };
        prefetch(next.map_or(ptr::null(), |next| next.as_ptr().cast_const()));
        free.set(next);
        Some(block)
    }

    #[inline(always)]
    pub(super) fn take(&self, state: &State, class: Class) -> Option<NonNull<u8>> {
        self.take_ready(class).or_else(|| self.restock(state, class))
    }

    #[cold]
    fn restock(&self, state: &State, class: Class) -> Option<NonNull<u8>> {
        if self.collect(class) {
            return self.take_ready(class);
        }
        let block = state.alloc(class.layout())?;
        self.owned.set(self.owned.get() + class.layout().size());
        Some(block)
    }

    /// Fills an empty list with what has been returned, if anything has.
    fn collect(&self, class: Class) -> bool {
        let returned = &self.returned[class.index()];
        let is_any = !returned.load(Relaxed).is_null();
        if is_any {
            // Acquire pairs with the Release in `send_back`.
            self.free[class.index()].set(NonNull::new(returned.swap(ptr::null_mut(), Acquire)));
        }
        is_any
    }

    /// # Safety
    ///
    /// The caller owns the stock, from which it took the block, and does not use that again.
    #[inline(always)]
    pub(super) unsafe fn put(&self, block: NonNull<u8>, class: Class) {
        // SAFETY: the caller's promise.
        unsafe { block.cast::<Link>().write(self.free[class.index()].replace(Some(block))) };
    }

    /// # Safety
    ///
    /// The blocks came from this stock, and are not used again.
    #[inline]
    pub(super) unsafe fn send_back(&self, chain: Chain) {
        let link = |head: *mut u8| {
            // SAFETY: the caller's promise.
            unsafe { chain.last.cast::<Link>().write(NonNull::new(head)) };
            Some(chain.first.as_ptr())
        };
        let _ = self.returned[chain.class.index()].fetch_update(Release, Relaxed, link);
    }

    /// Gives the memory of a burst of tasks back.
    #[inline]
    pub(crate) fn trim(&self, state: &State) {
        if self.owned.get() > KEPT {
            self.clear(state);
        }
    }

    /// Frees the blocks that are not in use. Only the owner may.
    #[cold]
    pub(super) fn clear(&self, state: &State) {
        for class in (0..CLASSES).map(|index| Class::holding(GRAIN << index)) {
            while self.free[class.index()].get().is_some() || self.collect(class) {
                if let Some(block) = self.take_ready(class) {
                    self.owned.set(self.owned.get() - class.layout().size());
                    // SAFETY: `restock` allocated it so.
                    unsafe { state.free(block, class.layout()) };
                }
            }
        }
    }
}

impl Member {
    /// A block for something that cannot be done without.
    #[inline]
    pub(super) fn demand(&self, class: Class) -> NonNull<u8> {
        self.runtime().insist(|| self.stock.take(self.state, class))
    }

    /// # Safety
    ///
    /// The block came from the stock of member `home`, and is not used again.
    #[inline]
    pub(super) unsafe fn release(&self, block: NonNull<u8>, class: Class, home: u16) {
        // SAFETY: the caller's promise.
        unsafe {
            if u32::from(home) == self.index {
                self.stock.put(block, class);
            } else {
                self.team.member(home.into()).stock.send_back(Chain::new(block, class));
            }
        }
    }
}
