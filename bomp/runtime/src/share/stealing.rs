//! Dynamic loops whose chunks may come in any order.
//!
//! A thread claims a batch of chunks from the team's counter, and takes them one by one from a word
//! on its own cache line. Batches start small, so the loop still runs roughly in order. When the
//! counter runs out, threads steal halves of each other's batches, so no chunk waits behind a slow
//! one while a thread is free.
//!
//! Chunks are numbered on from loop to loop, which tells a thief whether a batch is from its own.
//!
//! GCC gives `lastprivate` to the thread whose final chunk is the loop's last. So that chunk is in
//! no batch: it goes to the first thread that finds nothing else.

use super::{Method, Order};
use crate::member::Member;
use crate::sync::{AtomicUsize, CachePadded, Cell, Relaxed};

/// A batch is the number of its first chunk, above a signed length in these bits.
const LENGTH_BITS: u32 = 16;
const NUMBERS: usize = usize::MAX >> LENGTH_BITS;
const LONGEST_BATCH: usize = 4096;
/// Loops with fewer chunks for each thread gain nothing from batches.
const FEWEST_CHUNKS: usize = if cfg!(loom) { 1 } else { 8 };

fn pack(number: usize, length: usize) -> usize {
    number << LENGTH_BITS | length
}

fn length(batch: usize) -> usize {
    (batch as i16).max(0) as usize
}

/// All accesses are relaxed, as a batch guards no data.
#[derive(Default)]
pub(super) struct Stash {
    is_in_use: Cell<bool>,
    /// The number of the loop's first chunk, and of the next loop's.
    origin: Cell<usize>,
    next_origin: Cell<usize>,
    /// The loop's first value, and the distance between chunks.
    start: Cell<u64>,
    stride: Cell<u64>,
    /// The size of the last batch, and how far the counter was known to be.
    appetite: Cell<usize>,
    seen: Cell<usize>,
    batch: CachePadded<AtomicUsize>,
}

impl Stash {
    pub(super) fn follow(&self, other: &Self) {
        self.next_origin.set(other.next_origin.get());
        self.is_in_use.set(false);
        self.batch.store(0, Relaxed);
    }

    #[inline]
    pub(super) fn is_in_use(&self) -> bool {
        self.is_in_use.get()
    }

    #[inline(always)]
    pub(super) fn take(&self) -> Option<(u64, u64)> {
        if !self.is_in_use() {
            return None;
        }
        // One more in the number and one less in the length. An empty batch stays empty.
        let batch = self.batch.fetch_add(pack(1, 0) - 1, Relaxed);
        (batch as i16 > 0).then(|| self.values(self.chunk(batch)))
    }

    #[inline(always)]
    fn chunk(&self, batch: usize) -> usize {
        (batch >> LENGTH_BITS).wrapping_sub(self.origin.get()) & NUMBERS
    }

    #[inline(always)]
    fn values(&self, chunk: usize) -> (u64, u64) {
        let stride = self.stride.get();
        let first = self.start.get().wrapping_add((chunk as u64).wrapping_mul(stride));
        (first, first.wrapping_add(stride))
    }

    /// Keeps all but the first of some chunks. No thief writes to an empty batch.
    fn keep(&self, chunk: usize, length: usize) -> (u64, u64) {
        self.batch.store(pack(self.origin.get().wrapping_add(chunk + 1), length - 1), Relaxed);
        self.values(chunk)
    }
}

impl Member {
    /// Decides whether the loop that is starting uses batches.
    #[inline]
    pub(super) fn consider_stealing(&self) {
        let (stash, plan) = (&self.share.stash, self.share.plan.get());
        let is_apt = plan.method == Method::Dynamic
            && self.share.order.get() == Order::Any
            && (FEWEST_CHUNKS * self.size() as usize..NUMBERS >> 8).contains(&plan.chunks);
        stash.is_in_use.set(is_apt);
        if is_apt {
            let origin = stash.next_origin.get();
            stash.origin.set(origin);
            stash.next_origin.set(origin.wrapping_add(plan.chunks));
            stash.start.set(plan.space.start);
            stash.stride.set(plan.chunk.wrapping_mul(plan.space.step));
            stash.appetite.set(1);
            stash.seen.set(0);
            stash.batch.store(0, Relaxed);
        }
    }

    pub(super) fn refill(&self) -> Option<(u64, u64)> {
        let (stash, plan, slot) = (&self.share.stash, self.share.plan.get(), self.slot());
        let last = plan.chunks - 1;
        if stash.seen.get() < last {
            let fair = (last - stash.seen.get()).div_ceil(self.size() as usize);
            let wanted = stash.appetite.get().min(fair);
            stash.appetite.set((wanted * 8).min(LONGEST_BATCH));
            let first = slot.counter.fetch_add(wanted, Relaxed);
            stash.seen.set(first + wanted);
            if first < last {
                return Some(stash.keep(first, wanted.min(last - first)));
            }
        }
        let others = self.team.members().cycle().skip(self.index as usize + 1);
        let stolen = others.take(self.size() as usize - 1).find_map(|victim| {
            let halve = |batch: usize| {
                (length(batch) > 0 && stash.chunk(batch) < last)
                    .then(|| batch - length(batch).div_ceil(2))
            };
            victim.share.stash.batch.fetch_update(Relaxed, Relaxed, halve).ok()
        });
        if let Some(batch) = stolen {
            let left = length(batch) / 2;
            return Some(stash.keep(stash.chunk(batch) + left, length(batch) - left));
        }

        stash.is_in_use.set(false);
        self.share.plan.set(plan.exhausted());
        (slot.turn.swap(1, Relaxed) == 0).then(|| plan.space.values(plan.iterations(last)))
    }
}
