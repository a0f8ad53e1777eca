//! Starting regions.

use core::ops::Range;

use bomp_backend::{Schedule, ScheduleKind};

use super::drive;
use super::parts::{Parts, share};
use super::region::{Start, everywhere, region};
use super::split::Grain;
use super::thread::{Records, Shared, Thread};
use crate::install::current;

/// How to start a region. Each method that starts one returns when its threads and tasks are done.
///
/// The caller is thread 0. Inside another region the team is of one, unless `OMP_NESTED` or
/// `OMP_MAX_ACTIVE_LEVELS` allows more. Where they do not, `single` and the loops of `Parallel::new()`
/// start no region, and use the team that is there.
///
/// # Panics
///
/// With feature `std`, the first panic of any thread goes on in the caller, and the threads can be
/// used again. Without it, a region panics if no backend is [installed](crate::install).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[must_use]
pub struct Parallel {
    threads: u32,
    schedule: Schedule,
}

impl Default for Parallel {
    fn default() -> Self {
        Self::new()
    }
}

impl Parallel {
    /// The default team, and the `Auto` schedule: each thread has an equal share of a loop, and
    /// helps the others when that is done.
    pub const fn new() -> Self {
        Self { threads: 0, schedule: Schedule::new(ScheduleKind::Auto, 0) }
    }

    /// Asks for so many threads, or with zero for the default. The team may be smaller.
    pub const fn threads(self, threads: u32) -> Self {
        Self { threads, ..self }
    }

    /// How the loops that this starts are shared out.
    pub const fn schedule(self, schedule: Schedule) -> Self {
        Self { schedule, ..self }
    }

    /// Runs `body` on each thread of a team.
    pub fn run(self, body: impl Fn(&mut Thread<'_>) + Sync) {
        self.run_with::<(), 0>([], |thread, []| body(thread));
    }

    /// As [`run`](Self::run), with slices that the threads write and read in turn.
    ///
    /// ```
    /// # #[cfg(feature = "std")] {
    /// use bomp::{Parallel, Schedule, ScheduleKind};
    ///
    /// let (mut a, mut b) = ([1_u64; 8], [0; 8]);
    /// Parallel::new().run_with([&mut a, &mut b], |thread, [mut old, mut new]| {
    ///     for _ in 0..10 {
    ///         thread.for_each_chunk(new, Schedule::new(ScheduleKind::Static, 0), |thread, start, chunk| {
    ///             let old = thread.read(old);
    ///             for (item, i) in chunk.iter_mut().zip(start..) {
    ///                 *item = old[(i + 7) % 8] + old[(i + 1) % 8];
    ///             }
    ///         });
    ///         (old, new) = (new, old);
    ///     }
    /// });
    /// assert_eq!(a, [1024; 8]);
    /// # }
    /// ```
    pub fn run_with<T: Send + Sync, const N: usize>(
        self,
        slices: [&mut [T]; N],
        body: impl for<'region> Fn(&mut Thread<'region>, [Shared<'region, T>; N]) + Sync,
    ) {
        let slices = slices.map(|slice| Parts(slice));
        let records = Records::new();
        everywhere(current(), self.threads, |member, panics| {
            let shared = core::array::from_fn(|number| Shared::new(&slices[number], number));
            Thread::run(member, &records, panics, |thread| body(thread, shared));
        });
    }

    /// Runs `body` on the caller, while the rest of the team helps with the parallel iterators, the
    /// [`scope`](crate::scope)s and the [`join`](crate::join)s in it.
    pub fn single<R>(self, body: impl FnOnce() -> R + Send) -> R {
        let member = current();
        match Start::of_region(member, self.threads) {
            Start::Tasks => body(),
            Start::Region(threads) => region(member, threads, |_, _| {}, |_, _, _| body()),
        }
    }

    /// Shares out the numbers of a range.
    #[inline]
    pub fn for_each(self, range: Range<usize>, body: impl Fn(usize) + Sync) {
        let start = range.start;
        self.for_each_part(range.len(), move |part| {
            (start + part.start..start + part.end).for_each(&body);
        });
    }

    /// Shares out a slice. `body` gets each item, with its index.
    #[inline]
    pub fn for_each_mut<T: Send>(self, slice: &mut [T], body: impl Fn(usize, &mut T) + Sync) {
        self.for_each_chunk(slice, move |start, chunk| {
            chunk.iter_mut().enumerate().for_each(|(offset, item)| body(start + offset, item));
        });
    }

    /// Shares out a slice. `body` gets each chunk, with the index of its first item.
    #[inline]
    pub fn for_each_chunk<T: Send>(self, slice: &mut [T], body: impl Fn(usize, &mut [T]) + Sync) {
        let (length, parts) = (slice.len(), Parts(slice));
        // SAFETY: the slice is borrowed for the whole call, and each part is given once.
        self.for_each_part(length, move |part| body(part.start, unsafe { parts.take(part) }));
    }

    /// Maps each number of a range to a value, and combines those in their order. It gives `None` for
    /// an empty range.
    ///
    /// `combine` should be associative, and need not be commutative. Values are grouped in the same way
    /// on every run with one size of team, so a floating-point sum is the same too. For that reason
    /// the schedule says only how large the chunks are, and any free thread takes one.
    #[inline]
    pub fn reduce<T: Send>(
        self,
        range: Range<usize>,
        map: impl Fn(usize) -> T + Sync,
        combine: impl Fn(T, T) -> T + Sync,
    ) -> Option<T> {
        let (member, start, combine) = (current(), range.start, &combine);
        let grain = Grain::of_schedule(self.schedule).for_values::<T>();
        let fold = move |part: Range<usize>| {
            (start + part.start..start + part.end).map(&map).reduce(combine)
        };
        let how = Start::of_region(member, self.threads);
        drive::reduce(member, how, range.len(), grain, |_| false, fold, combine)
    }

    /// Calls `body` with parts of `0..length` that cover it, and do not overlap.
    #[inline]
    fn for_each_part(self, length: usize, body: impl Fn(Range<usize>) + Sync) {
        let (member, Self { threads, schedule }) = (current(), self);
        if schedule.kind == ScheduleKind::Auto {
            drive::for_each(member, Start::of_region(member, threads), length, Grain::FINE, body);
        } else {
            everywhere(member, threads, move |member, _| share(member, length, schedule, &body));
        }
    }

    /// The most threads that would take part, if it were started here.
    #[cfg(feature = "orx")]
    pub(super) fn size(self) -> u32 {
        let member = current();
        Start::of_region(member, self.threads).threads(member)
    }
}
