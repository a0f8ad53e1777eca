//! The `auto` schedule of a loop that has a region to itself, and whose chunks may come in any order.
//!
//! The loop's chunks are divided among lanes. A thread takes chunks from its own, whose counter stays
//! in its cache as the items do from one loop to the next, and then helps with the others. The first
//! chunk of lane `n` is thread `n`'s without a claim, so it runs while the counter's line arrives.
//!
//! The primary thread starts first, so it usually finishes first. It waits a moment before it helps: to
//! take the end of a short loop from a worker would move more lines than it saves time.

use bomp_backend::__private::sync::{AtomicUsize, CachePadded, Relaxed, prefetch, spin_loop};

/// Threads of a larger team share lanes.
const MOST: usize = if cfg!(target_pointer_width = "64") { 16 } else { 4 };
/// Spins for which the primary thread waits, which are about as long as a region takes to start and end.
const PATIENCE: u32 = 32;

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
    /// same count, and between them they get every number. `are_workers_done` is for the primary thread.
    #[inline]
    pub(crate) fn share(
        &self,
        (index, size): (u32, u32),
        chunks: usize,
        are_workers_done: impl Fn() -> bool,
        mut body: impl FnMut(usize),
    ) {
        let (index, lanes) = (index as usize, (size as usize).min(MOST));
        let (in_each, longer) = divide(chunks, lanes);
        let mut lane = index % MOST;
        prefetch(&raw const self.counters[lane]);
        for step in 0..lanes {
            if (index, step) == (0, 1) && is_soon(&are_workers_done) {
                return;
            }
            let (first, length) =
                (lane * in_each + lane.min(longer), in_each + usize::from(lane < longer));
            let counter = &self.counters[lane];
            // Looking first leaves a finished lane's line alone.
            let claim = || match counter.load(Relaxed) + 1 < length {
                true => counter.fetch_add(1, Relaxed) + 1,
                false => length,
            };
            let mut next = if step == 0 && index < MOST { 0 } else { claim() };
            lane = if lane + 1 == lanes { 0 } else { lane + 1 };
            while next < length {
                let is_last = next + 1 == length;
                if is_last && index != 0 {
                    prefetch(&raw const self.counters[lane]);
                }
                body(first + next);
                next = if is_last { length } else { claim() };
            }
        }
    }
}

#[inline]
fn is_soon(condition: impl Fn() -> bool) -> bool {
    for _ in 0..PATIENCE {
        if condition() {
            return true;
        }
        spin_loop();
    }
    false
}

/// The quotient and the remainder. Most divisors are powers of two, and a short loop notices a division.
#[inline]
pub(crate) fn divide(dividend: usize, divisor: usize) -> (usize, usize) {
    if divisor.is_power_of_two() {
        (dividend >> divisor.trailing_zeros(), dividend & (divisor - 1))
    } else {
        (dividend / divisor, dividend % divisor)
    }
}
