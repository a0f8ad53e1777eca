//! The `auto` schedule of a loop that has a region to itself, and whose chunks may come in any order.
//!
//! The loop's chunks are divided among lanes. A thread takes chunks from its own, whose counter stays
//! in its cache as the items do from one loop to the next, and then helps with the others. The first
//! chunk of lane `n` is thread `n`'s without a claim, so it runs while the counter's line arrives.

use bomp_backend::__private::sync::{AtomicUsize, CachePadded, Relaxed, prefetch};

/// Threads of a larger team share lanes.
const MOST: usize = if cfg!(target_pointer_width = "64") { 16 } else { 4 };

/// What the threads of a loop share. The thread that starts the region keeps it on its stack.
pub(crate) struct Lanes {
    /// Chunks claimed, after the first. They guard no data.
    counters: [CachePadded<AtomicUsize>; MOST],
}

impl Lanes {
    #[inline]
    pub(crate) fn new() -> Self {
        Self { counters: core::array::from_fn(|_| CachePadded::default()) }
    }

    /// Calls `body` with numbers below `chunks` that no other member of the team gets. All give the
    /// same count, and between them they get every number.
    #[inline]
    pub(crate) fn share(&self, index: u32, size: u32, chunks: usize, mut body: impl FnMut(usize)) {
        let (index, lanes) = (index as usize, (size as usize).min(MOST));
        let (in_each, longer) = (chunks / lanes, chunks % lanes);
        let start = |lane: usize| lane * in_each + lane.min(longer);
        let (mut lane, mut is_owner) = (index % MOST, index < MOST);
        prefetch(&raw const self.counters[lane]);
        for _ in 0..lanes {
            let (first, length) = (start(lane), start(lane + 1) - start(lane));
            let counter = &self.counters[lane];
            // Looking first leaves a finished lane's line alone.
            let claim = || match counter.load(Relaxed) + 1 < length {
                true => counter.fetch_add(1, Relaxed) + 1,
                false => length,
            };
            let mut next = if core::mem::take(&mut is_owner) { 0 } else { claim() };
            lane = if lane + 1 == lanes { 0 } else { lane + 1 };
            while next < length {
                if next + 1 == length {
                    prefetch(&raw const self.counters[lane]);
                }
                body(first + next);
                next = claim();
            }
        }
    }
}
