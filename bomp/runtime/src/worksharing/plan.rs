//! The arithmetic of loops: iterations, chunks and who gets which.

use core::ops::Range;

use bomp_backend::ScheduleKind;

/// The values of a loop's variable, in wrapping 64-bit arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Space {
    pub(super) start: u64,
    pub(super) step: u64,
    pub(super) end: u64,
    pub(super) count: u64,
}

impl Space {
    /// From zero to `count`.
    #[inline]
    pub const fn up_to(count: u64) -> Self {
        Self { start: 0, step: 1, end: count, count }
    }

    /// So many steps from `start`, of which the last is cut short at `end`.
    #[inline]
    pub const fn counted(start: u64, step: u64, end: u64, count: u64) -> Self {
        Self { start, step, end, count }
    }

    /// The loop of a signed variable.
    #[inline]
    pub fn signed(start: i64, end: i64, step: i64) -> Self {
        let is_empty = if step > 0 { start >= end } else { start <= end };
        Self::new(step > 0, is_empty, start as u64, end as u64, step as u64)
    }

    /// The loop of an unsigned variable. Going down, `step` is the negated distance.
    #[inline]
    pub fn unsigned(up: bool, start: u64, end: u64, step: u64) -> Self {
        Self::new(up, if up { start >= end } else { start <= end }, start, end, step)
    }

    #[inline]
    fn new(up: bool, is_empty: bool, start: u64, end: u64, step: u64) -> Self {
        let (distance, stride) = if up {
            (end.wrapping_sub(start), step)
        } else {
            (start.wrapping_sub(end), step.wrapping_neg())
        };
        let count = if is_empty || stride == 0 { 0 } else { divide_up(distance, stride) };
        Self { start, step, end, count }
    }

    /// The number of iterations.
    #[inline]
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The values of some iterations.
    #[inline]
    pub fn chunk(&self, iterations: Range<u64>) -> Chunk {
        let value = |iteration: u64| self.start.wrapping_add(iteration.wrapping_mul(self.step));
        // One step past the last value may not fit the variable's type.
        let is_last = iterations.end == self.count;
        let end = if is_last { self.end } else { value(iterations.end) };
        Chunk { start: value(iterations.start), end, is_last }
    }
}

/// Most divisors are powers of two, and a division takes as long as the rest of a chunk.
#[inline]
fn divide_up(dividend: u64, divisor: u64) -> u64 {
    if divisor & divisor.wrapping_sub(1) == 0 {
        let shift = divisor.trailing_zeros() & 63;
        (dividend >> shift) + u64::from(dividend & divisor.wrapping_sub(1) != 0)
    } else {
        dividend.div_ceil(divisor)
    }
}

/// What a loop asks of the order of its iterations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Each thread gets its chunks in increasing order. No loop asks for less: programs keep a cursor
    /// for each thread, and count on this without saying so.
    Monotonic,
    /// It has `ordered` regions.
    Ordered,
    /// Its iterations wait for each other.
    Doacross,
}

/// The iterations that a thread is to run next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chunk {
    /// The first value of the loop's variable.
    pub start: u64,
    /// The value at which they end.
    pub end: u64,
    /// Whether they include the loop's last iteration.
    pub is_last: bool,
}

/// A worksharing loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loop {
    /// Its iterations.
    pub space: Space,
    /// Its schedule, or `None` for that of the control variable.
    pub kind: Option<ScheduleKind>,
    /// Iterations in a chunk, or zero for the default.
    pub chunk: u64,
    /// What it asks of their order.
    pub order: Order,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Method {
    /// Chunks are dealt out in turn.
    Static,
    /// Chunks of one size are claimed from a counter.
    Dynamic,
    /// Chunks that shrink are claimed from a counter.
    Guided,
}

/// A loop cut into numbered chunks.
#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    pub(super) space: Space,
    pub(super) method: Method,
    threads: u32,
    /// Iterations in a chunk; the least, if guided.
    pub(super) chunk: u64,
    /// How many of the first chunks have one iteration more.
    longer: u32,
    /// The number of chunks; an upper bound, if guided.
    pub(super) chunks: usize,
}

/// How far one thread has come in a plan.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Progress {
    /// No chunk below this one can still go to the thread.
    next: usize,
    /// If guided: the first iteration of chunk `next`, which begins a run.
    reached: u64,
}

/// Leaves room for each thread to overshoot the counter.
const MOST_CHUNKS: u64 = isize::MAX as u64;

impl Plan {
    #[inline]
    pub(super) fn new(space: Space, kind: ScheduleKind, chunk: u64, threads: u32) -> Self {
        let method = match kind {
            ScheduleKind::Dynamic => Method::Dynamic,
            ScheduleKind::Guided => Method::Guided,
            _ => Method::Static,
        };
        let count = space.count;
        let (chunk, longer, chunks) =
            if method == Method::Static && (chunk == 0 || kind == ScheduleKind::Auto) {
                // The same split as GCC's own, which a static loop that follows may count on.
                let threads = u64::from(threads.max(1));
                (count / threads, (count % threads) as u32, count.min(threads))
            } else {
                let chunk = chunk.max(count / MOST_CHUNKS + 1);
                (chunk, 0, divide_up(count, chunk))
            };
        Self { space, method, threads, chunk, longer, chunks: chunks as usize }
    }

    #[inline]
    pub(super) fn start_of(&self, thread: u32) -> Progress {
        Progress {
            next: if self.method == Method::Static { thread as usize } else { 0 },
            reached: 0,
        }
    }

    /// The iterations of a chunk, unless the loop is guided.
    #[inline]
    pub(super) fn iterations(&self, chunk: usize) -> Range<u64> {
        let (chunk, longer) = (chunk as u64, u64::from(self.longer));
        let start = chunk * self.chunk + chunk.min(longer);
        let length = self.chunk + u64::from(chunk < longer);
        start..start + length.min(self.space.count - start)
    }

    /// The chunk that holds an iteration, unless the loop is guided.
    pub(super) fn chunk_of(&self, iteration: u64) -> usize {
        let longer = u64::from(self.longer);
        let in_longer = iteration.checked_div(self.chunk.wrapping_add(1)).filter(|&c| c < longer);
        in_longer.unwrap_or_else(|| (iteration - longer) / self.chunk.max(1)) as usize
    }

    /// The thread's next chunk and its iterations. `count_off` advances the team's counter.
    #[inline]
    pub(super) fn claim(
        &self,
        own: &mut Progress,
        count_off: impl FnOnce() -> usize,
    ) -> Option<(usize, Range<u64>)> {
        if own.next >= self.chunks {
            return None;
        }
        let chunk = if self.method == Method::Static { own.next } else { count_off() };
        if self.method == Method::Guided {
            return self.advance_to(own, chunk).map(|iterations| (chunk, iterations));
        }
        let stride = if self.method == Method::Static { self.threads as usize } else { 1 };
        own.next = chunk.saturating_add(stride);
        (chunk < self.chunks).then(|| (chunk, self.iterations(chunk)))
    }

    /// Guided chunks depend only on their number, so each thread follows the sequence itself. So that this
    /// takes no more steps in a large team, its chunks come in runs of one length, of an eighth of the team.
    #[inline]
    fn advance_to(&self, own: &mut Progress, chunk: usize) -> Option<Range<u64>> {
        let (run, count) = ((self.threads as usize / 8).max(1), self.space.count);
        loop {
            let length = divide_up(count - own.reached, self.threads.into()).max(self.chunk);
            let ahead = (chunk - own.next).min(run);
            let start = own.reached.saturating_add(length.saturating_mul(ahead as u64));
            if start >= count {
                own.next = self.chunks;
                return None;
            }
            if ahead < run {
                let end = start + length.min(count - start);
                if end == count {
                    own.next = self.chunks;
                }
                return Some(start..end);
            }
            (own.reached, own.next) = (start, own.next + run);
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::vec::Vec;

    use super::*;

    #[test]
    fn counts_reach_the_ends_of_their_types() {
        assert_eq!(Space::signed(i64::MIN, i64::MAX, 1).count(), u64::MAX);
        assert_eq!(Space::signed(i64::MAX, i64::MIN, i64::MIN).count(), 2);
        assert_eq!(Space::signed(10, 0, -3).count(), 4);
        assert_eq!(Space::signed(0, 10, -3).count(), 0);
        assert_eq!(Space::signed(10, 0, 0).count(), 0);
        assert_eq!(Space::unsigned(false, u64::MAX, 0, 2_u64.wrapping_neg()).count(), 1 << 63);
    }

    #[test]
    fn only_the_chunk_with_the_last_iteration_says_so() {
        let space = Space::signed(0, 10, 3);
        assert_eq!(space.chunk(0..3), Chunk { start: 0, end: 9, is_last: false });
        assert_eq!(space.chunk(3..4), Chunk { start: 9, end: 10, is_last: true });
    }

    #[test]
    fn every_schedule_covers_each_iteration_once() {
        use ScheduleKind::*;
        for kind in [Static, Dynamic, Guided, Auto] {
            for (count, chunk, threads) in (0..40).flat_map(|count| {
                [0, 1, 3, u64::MAX]
                    .into_iter()
                    .flat_map(move |c| [1, 2, 3, 5, 16, 27].map(move |t| (count, c, t)))
            }) {
                let plan = Plan::new(Space::up_to(count), kind, chunk, threads);
                let mut members = Vec::from_iter((0..threads).map(|i| plan.start_of(i)));
                let (mut counter, mut seen) = (0.., Vec::new());
                for turn in 0..(count as usize + 1) * members.len() {
                    let own = &mut members[turn % threads as usize];
                    if let Some((number, range)) = plan.claim(own, || counter.next().unwrap()) {
                        assert!(!range.is_empty());
                        assert!(
                            kind == Guided || range.clone().all(|i| plan.chunk_of(i) == number)
                        );
                        seen.extend(range);
                    }
                }
                seen.sort_unstable();
                assert!(seen.into_iter().eq(0..count), "{kind:?} {count} {chunk} {threads}");
            }
        }
    }
}
