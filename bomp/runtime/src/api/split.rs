//! Cutting a loop into parts. The cut depends on its length, its grain and the team's size, and never
//! on timing.

use core::num::NonZero;
use core::ops::Range;

use bomp_backend::{Schedule, ScheduleKind};

use crate::worksharing::divide;

/// Parts for each thread, however short the loop: its few items may be long and uneven.
const FEW: usize = 4;
/// Items for which a part beyond those is worth claiming.
const ITEMS_IN_PART: usize = 256;

/// How finely a loop may be cut.
#[derive(Clone, Copy, Debug)]
pub struct Grain {
    /// The fewest items in a part. It prevails over `longest`.
    shortest: NonZero<usize>,
    longest: NonZero<usize>,
    /// The most parts for each thread, unless `longest` takes more.
    per_thread: u8,
}

fn at_least_one(length: usize) -> NonZero<usize> {
    NonZero::new(length).unwrap_or(NonZero::<usize>::MIN)
}

impl Grain {
    /// For parts that cost nothing to begin.
    pub(super) const FINE: Self =
        Self { shortest: NonZero::<usize>::MIN, longest: NonZero::<usize>::MAX, per_thread: 64 };
    /// For parts that each build something, such as a table, which must then be merged or dropped.
    pub(super) const COARSE: Self = Self { per_thread: FEW as u8, ..Self::FINE };

    #[inline]
    pub(super) fn at_least(length: usize) -> Self {
        Self { shortest: at_least_one(length), ..Self::FINE }
    }

    #[inline]
    pub(super) fn at_most(length: usize) -> Self {
        Self { longest: at_least_one(length), ..Self::FINE }
    }

    #[inline]
    pub(super) fn of_schedule(schedule: Schedule) -> Self {
        match (schedule.kind, schedule.chunk as usize) {
            (ScheduleKind::Static, 0) => Self { per_thread: 1, ..Self::FINE },
            (ScheduleKind::Static | ScheduleKind::Dynamic, chunk) => Self::at_most(chunk),
            (ScheduleKind::Guided, chunk) => Self::at_least(chunk),
            _ => Self::FINE,
        }
    }

    /// The limits of both.
    #[inline]
    pub(super) fn and(self, other: Self) -> Self {
        Self {
            shortest: self.shortest.max(other.shortest),
            longest: self.longest.min(other.longest),
            per_thread: self.per_thread.min(other.per_thread),
        }
    }

    /// For parts that each give a `T` to be combined.
    #[inline]
    pub(super) fn for_values<T>(self) -> Self {
        let is_costly = core::mem::needs_drop::<T>() || size_of::<T>() > 64;
        self.and(if is_costly { Self::COARSE } else { Self { per_thread: 16, ..Self::FINE } })
    }

    /// Whether a loop is one part at most, whatever the team.
    #[inline]
    pub(super) fn is_indivisible(self, length: usize) -> bool {
        length / 2 < self.shortest.get()
    }

    #[inline]
    pub(super) fn split(self, length: usize, threads: u32) -> Split {
        let threads = threads as usize;
        let per_thread =
            divide(length / ITEMS_IN_PART, threads).0.max(FEW).min(self.per_thread.into());
        let mut parts = if threads == 1 { 1 } else { threads * per_thread };
        if length > self.longest.get() {
            parts = parts.max(length.div_ceil(self.longest.get()));
        }
        let parts = parts.min(divide(length, self.shortest.get()).0).max(1);
        let (in_each, left_over) = divide(length, parts);
        Split { parts: parts.min(length), in_each, left_over }
    }
}

/// A loop in parts that are not empty, and whose lengths differ by one at most.
#[derive(Clone, Copy)]
pub(super) struct Split {
    parts: usize,
    in_each: usize,
    left_over: usize,
}

impl Split {
    #[inline]
    pub(super) fn parts(&self) -> usize {
        self.parts
    }

    /// Where a part begins. The one after the last begins at the loop's end.
    #[inline]
    pub(super) fn start(&self, part: usize) -> usize {
        // Items that are left over are spread evenly, so that each thread's run of parts has its share.
        let extra = match u32::try_from(self.parts) {
            _ if self.left_over == 0 => 0,
            Ok(parts) => (part as u64 * self.left_over as u64 / u64::from(parts)) as usize,
            Err(_) => part.min(self.left_over),
        };
        part * self.in_each + extra
    }

    #[inline]
    pub(super) fn part(&self, part: usize) -> Range<usize> {
        self.start(part)..self.start(part + 1)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn parts_cover_the_loop_and_keep_to_its_grain() {
        let grains = [(1, usize::MAX), (7, usize::MAX), (1, 3), (5, 2), (0, 0)];
        for length in (0..70).chain([100_003, usize::MAX - 1, usize::MAX]) {
            for (threads, (shortest, longest)) in
                [1, 2, 3, 300].into_iter().flat_map(|t| grains.map(|g| (t, g)))
            {
                let split =
                    Grain::at_least(shortest).and(Grain::at_most(longest)).split(length, threads);
                assert_eq!((split.start(0), split.start(split.parts())), (0, length));
                for part in (0..split.parts()).take(50).chain((0..split.parts()).rev().take(50)) {
                    let items = split.part(part).len();
                    assert!(items >= shortest.clamp(1, length), "{length} {threads} {shortest}");
                    assert!(
                        items <= longest.max(1) || shortest > 1,
                        "{length} {threads} {longest}"
                    );
                }
            }
        }
    }
}
