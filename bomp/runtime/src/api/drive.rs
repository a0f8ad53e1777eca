//! Running the parts of a loop, and combining what they give.
//!
//! The parts are the leaves of a binary tree, whose shape depends only on how many there are. Values
//! are combined up that tree, left before right, whichever threads ran them. So a reduction keeps its
//! order, and rounds alike on every run. There are two ways to run the leaves:
//!
//! | Where | Threads get parts | Values wait |
//! |---|---|---|
//! | a new region, if the values are few and need no drop | from [`Lanes`] | in slots on the caller's stack |
//! | anywhere else | by a [`join`] at each node | in the frames of those joins |
//!
//! Neither needs an allocator. Each calls its closure with a part at most once, and with every part
//! that is not skipped unless it panics. Callers rely on both for soundness.

use core::cell::UnsafeCell;
use core::mem::{MaybeUninit, needs_drop};
use core::ops::Range;

use bomp_backend::__private::sync::CachePadded;

use super::region::{Start, everywhere, region};
use super::split::{Grain, Split};
use super::tasks::join;
use crate::constructs::loops;
use crate::region::Member;
use crate::worksharing::Lanes;

/// Calls `body` with each part of `0..length`.
#[inline]
pub(super) fn for_each(
    member: &'static Member,
    start: Start,
    length: usize,
    grain: Grain,
    body: impl Fn(Range<usize>) + Sync,
) {
    match start {
        Start::Region(threads) if threads != 0 || !grain.is_indivisible(length) => {
            for_each_in_region(member, threads, length, grain, body);
        }
        _ => {
            let fold = |part| {
                body(part);
                None
            };
            let tree = Tree { length, grain, skips: |_| false, fold, combine: |(), ()| () };
            tree.by_tasks(member.size());
        }
    }
}

/// Apart, so that nested loops do not have the lanes on their stack.
#[inline(never)]
fn for_each_in_region(
    member: &'static Member,
    threads: u32,
    length: usize,
    grain: Grain,
    body: impl Fn(Range<usize>) + Sync,
) {
    let lanes = &Lanes::new();
    everywhere(member, threads, move |member, _| {
        let split = grain.split(length, member.size());
        loops::run_in_lanes(member, lanes, split.parts(), |part| body(split.part(part)));
    });
}

/// Calls `fold` with each part of `0..length`, and combines the values in order. If `skips` holds for
/// an index, the parts from there on may be left out.
#[inline]
pub(super) fn reduce<T: Send>(
    member: &'static Member,
    start: Start,
    length: usize,
    grain: Grain,
    skips: impl Fn(usize) -> bool + Sync,
    fold: impl Fn(Range<usize>) -> Option<T> + Sync,
    combine: impl Fn(T, T) -> T + Sync,
) -> Option<T> {
    let tree = Tree { length, grain, skips, fold, combine };
    match start {
        Start::Region(threads) if threads != 0 || !grain.is_indivisible(length) => {
            tree.in_region(member, threads)
        }
        _ => tree.by_tasks(member.size()),
    }
}

struct Tree<S, F, C> {
    length: usize,
    grain: Grain,
    skips: S,
    fold: F,
    combine: C,
}

fn halves(parts: Range<usize>) -> (Range<usize>, Range<usize>) {
    let middle = parts.start + parts.len() / 2;
    (parts.start..middle, middle..parts.end)
}

impl<T, S, F, C> Tree<S, F, C>
where
    T: Send,
    S: Fn(usize) -> bool + Sync,
    F: Fn(Range<usize>) -> Option<T> + Sync,
    C: Fn(T, T) -> T + Sync,
{
    #[inline]
    fn merge(&self, values: (Option<T>, Option<T>)) -> Option<T> {
        match values {
            (Some(left), Some(right)) => Some((self.combine)(left, right)),
            (left, right) => left.or(right),
        }
    }

    /// The one copy of the loop's code, in which the compiler knows that `self` does not change.
    #[inline(never)]
    fn leaf(&self, part: Range<usize>) -> Option<T> {
        (self.fold)(part)
    }

    fn by_tasks(&self, threads: u32) -> Option<T> {
        let split = self.grain.split(self.length, threads);
        self.subtree(&split, 0..split.parts())
    }

    fn subtree(&self, split: &Split, parts: Range<usize>) -> Option<T> {
        if parts.is_empty() || (self.skips)(split.start(parts.start)) {
            return None;
        }
        if parts.len() == 1 {
            return self.leaf(split.part(parts.start));
        }
        let (left, right) = halves(parts);
        self.merge(join(|| self.subtree(split, left), || self.subtree(split, right)))
    }

    #[inline(never)]
    fn in_region(&self, member: &'static Member, threads: u32) -> Option<T> {
        if Slots::capacity::<Option<T>>() == 0 {
            return region(
                member,
                threads,
                |_, _| {},
                |_, primary, _| self.by_tasks(primary.size()),
            );
        }
        let (lanes, slots) = (&Lanes::new(), &Slots::new());
        let split = |member: &Member| {
            Some(self.grain.split(self.length, member.size()))
                .filter(|split| split.parts() <= Slots::capacity::<Option<T>>())
        };
        let fill = move |member: &Member, split: Split| {
            loops::run_in_lanes(member, lanes, split.parts(), |part| {
                // SAFETY: there is a slot for each part, and each part goes to one thread.
                unsafe { slots.get::<Option<T>>(part).write(self.leaf(split.part(part))) };
            });
            split.parts()
        };
        let filled = region(
            member,
            threads,
            move |worker, _| _ = split(worker).map(|split| fill(worker, split)),
            |_, primary, _| {
                split(primary)
                    .map(|split| fill(primary, split))
                    .ok_or_else(|| self.by_tasks(primary.size()))
            },
        );
        // SAFETY: the region has ended with no panic, so its threads have run every part.
        filled.map_or_else(|value| value, |parts| unsafe { self.gather(slots, 0..parts) })
    }

    /// # Safety
    ///
    /// The slots of these parts have their values, which nothing else takes.
    unsafe fn gather(&self, slots: &Slots, parts: Range<usize>) -> Option<T> {
        // SAFETY: each slot is in one half only, so is read once.
        unsafe {
            match (parts.len(), halves(parts)) {
                (0, _) => None,
                (1, (_, only)) => slots.get::<Option<T>>(only.start).read(),
                (_, (left, right)) => {
                    self.merge((self.gather(slots, left), self.gather(slots, right)))
                }
            }
        }
    }
}

const SLOT_BYTES: usize = if cfg!(target_pointer_width = "64") { 2048 } else { 256 };
/// Slots are a multiple of this apart, so that threads seldom write to one line.
const SLOT_STEP: usize = 4 * size_of::<usize>();

/// Room for the values of a loop's parts. It drops none.
struct Slots(CachePadded<UnsafeCell<MaybeUninit<[u8; SLOT_BYTES]>>>);

// SAFETY: it only hands out raw pointers.
unsafe impl Sync for Slots {}

impl Slots {
    #[inline]
    fn new() -> Self {
        Self(CachePadded::new(UnsafeCell::new(MaybeUninit::uninit())))
    }

    const fn stride<T>() -> usize {
        if size_of::<T>() == 0 { SLOT_STEP } else { size_of::<T>().next_multiple_of(SLOT_STEP) }
    }

    const fn capacity<T>() -> usize {
        let is_fit = !needs_drop::<T>() && align_of::<T>() <= align_of::<Self>();
        if is_fit { SLOT_BYTES / Self::stride::<T>() } else { 0 }
    }

    /// An aligned place for a `T`, if the index is below the capacity.
    #[inline]
    fn get<T>(&self, index: usize) -> *mut T {
        debug_assert!(index < Self::capacity::<T>());
        self.0.get().wrapping_byte_add(index * Self::stride::<T>()).cast()
    }
}
