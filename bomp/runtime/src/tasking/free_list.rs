//! Each member's free lists, from which all records of tasks come.
//!
//! A block goes back to the member that allocated it, so that a producer's memory does not drift to
//! its consumers. Other threads push onto an [`Inbox`], which the owner takes whole.
//!
//! Returned blocks are in another cache, and following their links would wait for one line at a time. So some
//! are [`Index`] blocks, which name those that come next, and the owner fetches each such group at once.

use core::alloc::Layout;
use core::num::NonZeroU8;
use core::ptr::NonNull;

use bomp_backend::__private::Inbox;
use bomp_backend::__private::sync::{CachePadded, Cell, prefetch};
use bomp_backend::State;

use crate::memory::NodeAllocator;

const CLASSES: usize = 4;
/// The smallest block, and the alignment of all.
pub(super) const GRAIN: usize = 64;
/// Bytes that a member keeps from one region to the next.
const KEPT: usize = if cfg!(target_pointer_width = "64") { 2 << 20 } else { 2 << 10 };

/// A block size, numbered from one so that an optional class is one byte.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) struct Class(NonZeroU8);

impl Class {
    pub(super) const LARGEST: usize = GRAIN << (CLASSES - 1);

    /// The smallest that holds `size` bytes, which are at most [`LARGEST`](Self::LARGEST).
    #[inline(always)]
    pub(super) const fn holding(size: usize) -> Self {
        debug_assert!(size <= Self::LARGEST);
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
        // SAFETY: the alignment is a power of two, and the size is at most `LARGEST`.
        unsafe { Layout::from_size_align_unchecked(GRAIN << self.index(), GRAIN) }
    }
}

/// A free block starts with the address of the next.
type Next = Option<NonNull<u8>>;

/// Blocks that an index names. A microcontroller has no cache to fetch them into.
const NAMED: usize =
    if cfg!(target_pointer_width = "64") { GRAIN / size_of::<Next>() - 1 } else { 0 };

/// A returned block that is the first of those that came together, or the last that an index names.
#[repr(C)]
struct Index {
    next: Next,
    /// Those that follow it, as far as they came with it.
    named: [Next; NAMED],
}

/// Owns unused blocks of one class, which all came from one member's lists.
pub(super) struct Blocks {
    first: NonNull<u8>,
    last: NonNull<u8>,
    class: Class,
}

impl Blocks {
    /// # Safety
    ///
    /// The block came from a member's lists with this class, and nothing uses it again.
    #[inline(always)]
    pub(super) unsafe fn new(block: NonNull<u8>, class: Class) -> Self {
        Self { first: block, last: block, class }
    }

    /// # Safety
    ///
    /// As for `new`, with the class of a `T`.
    #[inline(always)]
    pub(super) unsafe fn of<T>(value: NonNull<T>) -> Self {
        Self { first: value.cast(), last: value.cast(), class: Class::of::<T>() }
    }

    #[inline(always)]
    pub(super) fn class(&self) -> Class {
        self.class
    }

    /// Links the last block to `next`, and returns the first.
    #[inline(always)]
    fn link_to(&self, next: Next) -> NonNull<u8> {
        // SAFETY: the blocks are owned by `self`, and each has room and alignment for a pointer.
        unsafe { self.last.cast::<Next>().write(next) };
        self.first
    }

    fn write_indices(&self) {
        let mut index = Some(self.first);
        while let Some(block) = index.filter(|_| NAMED != 0) {
            let (mut at, mut named) = (block, [None; NAMED]);
            // SAFETY: the blocks are owned by `self`, each has room for an index, and all but the last have links.
            unsafe {
                for name in &mut named {
                    if at == self.last {
                        break;
                    }
                    *name = at.cast::<Next>().read();
                    at = name.unwrap_or(self.last);
                }
                (&raw mut (*block.cast::<Index>().as_ptr()).named).write(named);
            }
            index = Some(at).filter(|&at| at != block);
        }
    }

    #[inline(always)]
    pub(super) fn append(&mut self, other: Self) {
        assert!(self.class == other.class);
        self.first = other.link_to(Some(self.first));
    }
}

#[derive(Default)]
pub(super) struct FreeLists {
    free: [Cell<Next>; CLASSES],
    /// Bytes that have been allocated and not freed, wherever they are.
    allocated: Cell<usize>,
    returned: CachePadded<[Inbox<u8>; CLASSES]>,
}

impl FreeLists {
    /// For the owner: a block, if one is at hand.
    #[inline(always)]
    pub(super) fn pop(&self, class: Class) -> Option<NonNull<u8>> {
        let free = &self.free[class.index()];
        let block = free.get()?;
        // SAFETY: `link_to` wrote the link of every listed block.
        let next = unsafe { block.cast::<Next>().read() };
        // A prefetch of null would walk the page tables each time.
        prefetch(next.unwrap_or(block).as_ptr());
        free.set(next);
        Some(block)
    }

    /// For the owner: a block, unless there is no memory.
    #[inline(always)]
    pub(super) fn allocate(&self, state: &State, class: Class) -> Option<NonNull<u8>> {
        self.pop(class).or_else(|| self.refill(state, class))
    }

    #[cold]
    fn refill(&self, state: &State, class: Class) -> Option<NonNull<u8>> {
        if self.collect(class) {
            return self.pop(class);
        }
        let block = state.alloc(class.layout()).or_else(|| {
            // Blocks of other sizes may be what fills the memory.
            self.clear(state);
            state.alloc(class.layout())
        })?;
        self.allocated.set(self.allocated.get() + class.layout().size());
        Some(block)
    }

    /// Fills an empty list with what has been returned, if anything has.
    fn collect(&self, class: Class) -> bool {
        debug_assert!(self.free[class.index()].get().is_none());
        let returned = NonNull::new(self.returned[class.index()].take_all());
        let (mut index, mut credit) = (returned.filter(|_| NAMED != 0), 0_usize);
        while let Some(block) = index {
            // SAFETY: `push_shared` wrote the indices and links of all that is returned, which is now the caller's.
            let Index { next, named } = unsafe { block.cast::<Index>().as_ref() };
            let named = named.iter().flatten().copied();
            named.clone().for_each(|block| prefetch(block.as_ptr()));
            // Blocks that came a few at a time are better fetched as they are used.
            credit += named.clone().count();
            let Some(left) = credit.checked_sub(NAMED / 2) else { break };
            (index, credit) = (named.last().or(*next), left);
        }
        self.free[class.index()].set(returned);
        returned.is_some()
    }

    /// For the owner: takes back its own blocks.
    #[inline(always)]
    pub(super) fn push(&self, blocks: Blocks) {
        let free = &self.free[blocks.class.index()];
        free.set(Some(blocks.link_to(free.get())));
    }

    /// For any thread: gives the owner back its blocks.
    #[inline(never)]
    pub(super) fn push_shared(&self, blocks: Blocks) {
        blocks.write_indices();
        self.returned[blocks.class.index()]
            .push(blocks.first, |next| _ = blocks.link_to(NonNull::new(next)));
    }

    /// For the owner: gives the memory of a burst of tasks back.
    #[inline]
    pub(super) fn trim(&self, state: &State) {
        if self.allocated.get() > KEPT {
            self.clear(state);
        }
    }

    /// For the owner: frees the blocks that are not in use.
    #[cold]
    pub(super) fn clear(&self, state: &State) {
        for class in (0..CLASSES).map(|index| Class::holding(GRAIN << index)) {
            while let Some(block) =
                self.pop(class).or_else(|| self.collect(class).then(|| self.pop(class))?)
            {
                self.allocated.set(self.allocated.get() - class.layout().size());
                // SAFETY: `refill` allocated it with this layout, and it has left the lists.
                unsafe { state.free(block, class.layout()) };
            }
        }
    }
}

/// A member's own lists, for records that cannot be done without.
pub(super) struct Allocator<'a> {
    pub(super) lists: &'a FreeLists,
    /// Gets a block when the lists have none, or ends the program.
    pub(super) refill: &'a dyn Fn(Class) -> NonNull<u8>,
}

impl Allocator<'_> {
    #[inline]
    pub(super) fn allocate(&self, class: Class) -> NonNull<u8> {
        self.lists.pop(class).unwrap_or_else(|| (self.refill)(class))
    }
}

impl NodeAllocator for Allocator<'_> {
    #[inline]
    fn boxed<T>(&self, value: T) -> NonNull<T> {
        let block = self.allocate(Class::of::<T>()).cast();
        // SAFETY: the block is unused, and `Class::of` has checked its size and alignment.
        unsafe { block.write(value) };
        block
    }

    #[inline]
    unsafe fn free<T>(&self, value: NonNull<T>) {
        // SAFETY: `boxed` took it from these lists with the class of a `T`.
        self.lists.push(unsafe { Blocks::of(value) });
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::boxed::Box;
    use std::collections::BTreeSet;
    use std::vec::Vec;

    use bomp_backend::{Config, Serial};

    use super::*;

    #[test]
    fn every_block_comes_back_once_however_many_are_returned_together() {
        // SAFETY: only this test uses it.
        static BACKEND: Serial = unsafe { Serial::new() };
        let state =
            State::new(&BACKEND, Config::new(1).arena(Box::leak(Box::new_uninit_slice(1 << 20))));
        let (lists, class) = (FreeLists::default(), Class::holding(GRAIN));
        for sizes in [&[1, 1, 1][..], &[7, 8, 9], &[1, 15, 2, 64, 14], &[64, 1, 1, 1, 22]] {
            let count = sizes.iter().sum();
            let take =
                || Vec::from_iter((0..count).map(|_| lists.allocate(&state, class).unwrap()));
            let taken = take();
            // SAFETY: each came from the lists, is as large as that, and is given back once.
            let mut singles = taken.iter().map(|&block| unsafe {
                block.write_bytes(0xa5, GRAIN);
                Blocks::new(block, class)
            });
            for &size in sizes {
                let mut blocks = singles.next().unwrap();
                singles.by_ref().take(size - 1).for_each(|block| blocks.append(block));
                lists.push_shared(blocks);
            }
            let again = take();
            assert_eq!(BTreeSet::from_iter(&again), BTreeSet::from_iter(&taken));
            // SAFETY: as above.
            again.into_iter().for_each(|block| lists.push(unsafe { Blocks::new(block, class) }));
            lists.clear(&state);
            assert_eq!(lists.allocated.get(), 0);
        }
    }
}
