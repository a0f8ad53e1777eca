//! The quick way through a `dynamic` loop.
//!
//! Chunks are claimed one at a time from one counter. Nothing else gives both of the things that
//! programs count on: that a thread's chunks only go forward, and that no chunk waits while a thread is
//! free. A thread that had put chunks by could be helped only by one that went backward.
//!
//! Where chunks are tiny, that costs more in moving the counter's line than the work is worth. So one
//! thread then takes them in a long batch, with the line in its own cache, while the others *back off*.
//! Those watch the counter, and join in as soon as it moves more slowly than it did with them: within
//! microseconds of a costly chunk. A thread that backs off holds no chunk, so none waits for it.
//!
//! The counter guards no data, so all accesses are relaxed.

use bomp_backend::__private::sync::{AtomicUsize, Cell, Relaxed, spin_loop};
use bomp_backend::State;

use super::plan::{Chunk, Plan};

/// The fewest and the most chunks between two checkpoints, at which a thread reads the clock.
const SHORTEST_INTERVAL: usize = 64;
const LONGEST_INTERVAL: usize = 1 << 16;
/// Nanoseconds for a chunk, from the whole team, above which the counter is not what limits it.
const TINY_CHUNK: u64 = 200;
/// Nanoseconds between two looks at the counter: the first, and for each other thread the most.
const FIRST_PAUSE: u64 = 500;
const LONGEST_PAUSE: u64 = 4000;
/// Backing off is not tried in the last so many nanoseconds of a loop.
const SHORTEST_REST: u64 = 20 * FIRST_PAUSE;

/// So many chunks in so many nanoseconds; or the counter's value at a time.
#[derive(Clone, Copy)]
struct Progress {
    chunks: u64,
    nanos: u64,
}

impl Progress {
    fn since(self, earlier: Self) -> Self {
        let nanos = self.nanos.wrapping_sub(earlier.nanos);
        Self { chunks: self.chunks.saturating_sub(earlier.chunks), nanos }
    }

    fn is_as_fast_as(self, other: Self) -> bool {
        self.chunks.saturating_mul(other.nanos) >= other.chunks.saturating_mul(self.nanos)
    }
}

/// A member's part in a `dynamic` loop that is not ordered.
#[derive(Default)]
pub(super) struct Dynamic {
    /// Chunks below this are whole, and need no checkpoint. It is zero when the next claim must take
    /// the slow way.
    limit: Cell<usize>,
    /// The loop's first value, and the distance between chunks.
    start: Cell<u64>,
    stride: Cell<u64>,
    interval: Cell<usize>,
    checkpoint: Cell<Option<Progress>>,
    /// If the member is to back off before its next claim: the rate that the others must keep up.
    rate_to_beat: Cell<Option<Progress>>,
}

impl Dynamic {
    #[inline]
    pub(super) fn stop(&self) {
        self.limit.set(0);
    }

    #[inline]
    pub(super) fn start(&self, plan: &Plan, size: u32) {
        self.start.set(plan.space.start);
        self.stride.set(plan.chunk.wrapping_mul(plan.space.step));
        self.checkpoint.set(None);
        self.rate_to_beat.set(None);
        let may_back_off = cfg!(all(target_pointer_width = "64", not(loom))) && size > 1;
        self.interval.set(if may_back_off { SHORTEST_INTERVAL } else { usize::MAX / 2 + 1 });
        self.set_limit(0, plan);
    }

    /// Checkpoints are at multiples of the interval, so of threads that compete one gets that very chunk.
    #[inline]
    fn set_limit(&self, chunk: usize, plan: &Plan) {
        let next = (chunk | (self.interval.get() - 1)).saturating_add(1);
        self.limit.set(next.min(plan.chunks.saturating_sub(1)));
    }

    /// Claims a chunk the quick way. Failing that, it gives any number that it has claimed.
    #[inline(always)]
    pub(super) fn claim(&self, counter: &AtomicUsize) -> Result<Chunk, Option<usize>> {
        let limit = self.limit.get();
        if limit == 0 {
            return Err(None);
        }
        let number = counter.fetch_add(1, Relaxed);
        if number >= limit {
            return Err(Some(number));
        }
        let stride = self.stride.get();
        let start = self.start.get().wrapping_add((number as u64).wrapping_mul(stride));
        Ok(Chunk { start, end: start.wrapping_add(stride), is_last: false })
    }

    /// To be called after each claim that did not go the quick way.
    #[inline]
    pub(super) fn after_slow_claim(&self, state: &State, number: usize, plan: &Plan) {
        let limit = self.limit.replace(0);
        if cfg!(target_pointer_width = "64") && number + 1 < plan.chunks {
            self.pass_checkpoint(state, number, limit != 0 && number != limit, plan);
        }
    }

    fn pass_checkpoint(&self, state: &State, number: usize, is_contended: bool, plan: &Plan) {
        let now = state.backend().nanos().map(|nanos| Progress { chunks: number as u64, nanos });
        let rate = now.zip(self.checkpoint.replace(now)).map(|(now, then)| now.since(then));
        let rest = Progress { chunks: (plan.chunks - number) as u64, nanos: SHORTEST_REST };
        let is_tiny =
            |rate: &Progress| rate.is_as_fast_as(Progress { chunks: 1, nanos: TINY_CHUNK });
        match rate.filter(is_tiny).filter(|&rate| is_contended && rest.is_as_fast_as(rate)) {
            Some(rate) => return self.rate_to_beat.set(Some(rate)),
            None if rate.is_some() || now.is_none() => self.lengthen_interval(2),
            None => {}
        }
        self.set_limit(number, plan);
    }

    fn lengthen_interval(&self, factor: usize) {
        self.interval.set((self.interval.get() * factor).min(LONGEST_INTERVAL));
    }

    /// To be called before each claim that does not go the quick way.
    #[inline]
    pub(super) fn before_slow_claim(&self, state: &State, counter: &AtomicUsize, size: u32) {
        if cfg!(target_pointer_width = "64")
            && let Some(rate) = self.rate_to_beat.take()
        {
            self.back_off(state, counter, rate, u64::from(size - 1) * LONGEST_PAUSE);
        }
    }

    /// Waits while the others keep up the rate. The counter stops at the loop's end, and so does this.
    #[cold]
    fn back_off(&self, state: &State, counter: &AtomicUsize, rate: Progress, longest_pause: u64) {
        let nanos = || state.backend().nanos().unwrap_or(0);
        let look = || Progress { chunks: counter.load(Relaxed) as u64, nanos: nanos() };
        let (mut pause, mut last) = (FIRST_PAUSE, look());
        loop {
            // The count ends the pause even if the clock has stopped.
            for _ in (0..pause).take_while(|_| nanos().wrapping_sub(last.nanos) < pause) {
                spin_loop();
            }
            let now = look();
            if now.chunks == last.chunks || !now.since(last).is_as_fast_as(rate) {
                break;
            }
            (pause, last) = ((2 * pause).min(longest_pause), now);
        }
        self.checkpoint.set(None);
        if pause >= LONGEST_PAUSE {
            self.interval.set(SHORTEST_INTERVAL);
        } else {
            self.lengthen_interval(4);
        }
    }
}
