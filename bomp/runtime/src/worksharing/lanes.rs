//! The `auto` schedule of a loop that has a region to itself, and whose chunks may come in any order.
//!
//! The loop is cut into lanes. A thread takes chunks from its own, whose counter stays in its cache
//! as the items do from one loop to the next, and then helps with the others.

use core::ops::Range;

use bomp_backend::__private::sync::{AtomicUsize, CachePadded, Relaxed};

/// Threads of a larger team share lanes.
const MOST: usize = if cfg!(target_pointer_width = "64") { 16 } else { 4 };

/// What the threads of a loop share. The thread that starts the region keeps it on its stack.
pub(crate) struct Lanes {
    length: usize,
    /// Chunks claimed.
    counters: [CachePadded<AtomicUsize>; MOST],
}

impl Lanes {
    #[inline]
    pub(crate) fn new(length: usize) -> Self {
        Self { length, counters: core::array::from_fn(|_| CachePadded::default()) }
    }

    /// Calls `body` with parts of `0..length` that no other member of the team gets.
    #[inline]
    pub(crate) fn share(&self, index: u32, size: u32, mut body: impl FnMut(Range<usize>)) {
        let (length, size) = (self.length, size as usize);
        if size == 1 {
            return Some(0..length).filter(|all| !all.is_empty()).map_or((), body);
        }
        let lanes = size.min(MOST);
        let for_each_thread = (length / size / 256).clamp(4, 64);
        let in_lane = for_each_thread * size.div_ceil(lanes);
        let (chunk, longer) = (length / (in_lane * lanes), length % (in_lane * lanes));
        // Items that are left over are spread evenly, as there may be no others.
        let start = |number: usize| {
            number * chunk + (number as u64 * longer as u64 / (in_lane * lanes) as u64) as usize
        };
        for lane in (0..lanes).map(|step| (index as usize + step) % lanes) {
            // Relaxed: a counter guards no data. Looking first leaves a finished lane's line alone.
            let counter = &self.counters[lane];
            while counter.load(Relaxed) < in_lane
                && let claimed = counter.fetch_add(1, Relaxed)
                && claimed < in_lane
            {
                let number = lane * in_lane + claimed;
                Some(start(number)..start(number + 1))
                    .filter(|part| !part.is_empty())
                    .map(&mut body);
            }
        }
    }
}
