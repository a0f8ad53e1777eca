//! The chunks of a `dynamic` loop that is not ordered.
//!
//! Chunks are claimed from one counter, so each thread's only go forward, which programs count on. Where
//! they are tiny, moving the counter's line costs more than the work, so a thread claims a *batch*.
//!
//! No other thread can help with a batch, as that would take it backward. So batches are small, and are
//! used only in the middle of a long run of quick chunks. A thread times each. After one that was slow it
//! claims single chunks again, as it does near the loop's start and end. It may be preempted just before
//! a claim, so it gets a batch only if the counter is still about where it left it.

use bomp_backend::__private::sync::{AtomicUsize, Cell, Relaxed};
use bomp_backend::State;

use super::plan::{Chunk, Plan};
use crate::events::{Needs, needs};

/// The largest batch where the counter is near, and where it is far.
const NEAR_BATCH: usize = 16;
const FAR_BATCH: usize = 128;
/// Between those, a batch has a chunk for so many nanoseconds that a claim takes.
const NANOS_A_CHUNK: u64 = 3;
/// Batches between two timings of a claim.
const CLAIMS_UNTIMED: u32 = 16;
/// About the most nanoseconds of work in a batch.
const BATCH_NANOS: u64 = 1000;
/// A batch is at most this fraction of the thread's run of quick chunks, and of its share of what is left.
const FRACTION: usize = 128;
/// Single chunks between two looks at the clock.
const INTERVAL: usize = 64;

/// A member's part in such a loop.
#[derive(Default)]
pub(super) struct Dynamic {
    /// Chunks that it has claimed and not begun, but for the loop's last, which may be short.
    left: Cell<usize>,
    /// The first value of the next, and the distance between chunks.
    start: Cell<u64>,
    stride: Cell<u64>,
    /// Whether it has claimed the last too, and whether it has seen the end of the loop.
    has_last: Cell<bool>,
    is_exhausted: Cell<bool>,
    /// Where its last claim left the counter.
    position: Cell<usize>,
    /// How many to claim next.
    batch: Cell<usize>,
    /// When it last looked at the clock, and the chunks that it has claimed since.
    timed_at: Cell<Option<u64>>,
    untimed: Cell<usize>,
    /// Quick chunks in a row.
    run: Cell<usize>,
    /// The largest batch that the counter's distance calls for, and batches claimed.
    largest: Cell<usize>,
    batches: Cell<u32>,
}

impl Dynamic {
    #[inline]
    pub(super) fn stop(&self) {
        self.left.set(0);
    }

    #[inline]
    pub(super) fn start(&self, plan: &Plan, size: u32) {
        self.left.set(0);
        self.stride.set(plan.chunk.wrapping_mul(plan.space.step));
        self.has_last.set(false);
        self.is_exhausted.set(false);
        self.batch.set(if size == 1 && !needs(Needs::CHUNKS) { plan.chunks.max(1) } else { 1 });
        self.timed_at.set(None);
        self.untimed.set(0);
        self.run.set(0);
        self.largest.set(NEAR_BATCH);
    }

    /// The next chunk of the member's batch.
    #[inline(always)]
    pub(super) fn take(&self) -> Option<Chunk> {
        self.left.set(self.left.get().checked_sub(1)?);
        let start = self.start.get();
        self.start.set(start.wrapping_add(self.stride.get()));
        Some(Chunk { start, end: self.start.get(), is_last: false })
    }

    /// The next chunk, once the batch is empty.
    #[inline]
    pub(super) fn claim(
        &self,
        state: &State,
        counter: &AtomicUsize,
        plan: &Cell<Plan>,
        size: u32,
    ) -> Option<Chunk> {
        if !self.is_exhausted.get() {
            let (batch, Plan { chunks, space, .. }) = (self.next_batch(state), plan.get());
            let (first, batch) = self.advance(counter, batch, chunks, size as usize);
            self.position.set(first.wrapping_add(batch));
            if cfg!(target_pointer_width = "64") && batch >= NEAR_BATCH {
                self.time_claim(state);
            }
            let rest = chunks.saturating_sub(first);
            self.is_exhausted.set(rest <= batch);
            self.has_last.set((1..=batch).contains(&rest));
            self.left.set(batch.min(rest.saturating_sub(1)));
            self.start
                .set(space.start.wrapping_add((first as u64).wrapping_mul(self.stride.get())));
            self.untimed.set(self.untimed.get() + batch);
            if rest < batch.saturating_mul(FRACTION * size as usize) {
                self.run.set(self.run.get().min(rest / size as usize));
            }
        }
        self.take().or_else(|| {
            let plan = self.has_last.take().then(|| plan.get())?;
            Some(plan.space.chunk(plan.iterations(plan.chunks - 1)))
        })
    }

    /// Claims `batch` chunks, or one if the loop has gone on too far for that. Returns the first, and how many.
    /// The counter guards no data.
    #[inline]
    fn advance(
        &self,
        counter: &AtomicUsize,
        mut batch: usize,
        chunks: usize,
        size: usize,
    ) -> (usize, usize) {
        if cfg!(target_pointer_width = "64") && batch > 1 && size > 1 {
            let mut first = self.position.get();
            let ending = chunks.saturating_sub(batch * size * FRACTION / 2);
            let limit = first.saturating_add(2 * FAR_BATCH * size).min(ending);
            // A wrong guess still fetches the line, so the second try is quick.
            while first < limit {
                match counter.compare_exchange(first, first + batch, Relaxed, Relaxed) {
                    Ok(_) => return (first, batch),
                    Err(now) => first = now,
                }
            }
            batch = 1;
        }
        (counter.fetch_add(batch, Relaxed), batch)
    }

    #[inline]
    fn next_batch(&self, state: &State) -> usize {
        let is_due = self.untimed.get() >= if self.batch.get() == 1 { INTERVAL } else { 1 };
        if cfg!(target_pointer_width = "64") && is_due && !needs(Needs::CHUNKS) {
            let (now, chunks) = (state.backend().nanos(), self.untimed.take());
            let nanos =
                now.zip(self.timed_at.replace(now)).map(|(now, then)| now.wrapping_sub(then));
            let fitting =
                nanos.map_or(0, |nanos| BATCH_NANOS * chunks as u64 / nanos.max(1)) as usize;
            self.run.set(if fitting >= 2 { self.run.get() + chunks } else { 0 });
            self.batch.set((self.run.get() / FRACTION).min(fitting).min(self.largest.get()).max(1));
        }
        self.batch.get()
    }

    /// To be called just after a claim that followed a look at the clock.
    #[inline]
    fn time_claim(&self, state: &State) {
        self.batches.set(self.batches.get().wrapping_add(1));
        if self.batches.get().is_multiple_of(CLAIMS_UNTIMED)
            && let Some((then, now)) = self.timed_at.get().zip(state.backend().nanos())
        {
            // A claim may find the line in its own cache by luck, so the figure falls only slowly.
            let (old, new) =
                (self.largest.get(), (now.wrapping_sub(then) / NANOS_A_CHUNK) as usize);
            self.largest.set(new.clamp(old - old / 16, 2 * old).clamp(NEAR_BATCH, FAR_BATCH));
        }
    }
}

#[cfg(all(test, not(loom), target_pointer_width = "64"))]
mod tests {
    use super::*;

    #[test]
    fn a_thread_that_others_have_left_behind_claims_one_chunk() {
        let claimed = |left_at, now_at| {
            let (member, counter) = (Dynamic::default(), AtomicUsize::new(now_at));
            member.position.set(left_at);
            let (first, batch) = member.advance(&counter, 16, 100_000, 2);
            assert_eq!((first, counter.load(Relaxed)), (now_at, now_at + batch));
            batch
        };
        assert_eq!([claimed(5000, 5000), claimed(5000, 5128)], [16, 16]);
        assert_eq!(
            [claimed(5000, 50_000), claimed(5000, 99_998), claimed(99_900, 99_998)],
            [1, 1, 1]
        );
    }
}
