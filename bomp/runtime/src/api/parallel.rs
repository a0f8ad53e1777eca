//! Starting regions.

use core::cell::UnsafeCell;
use core::ffi::c_void;
use core::ops::Range;

use bomp_backend::__private::sync::CachePadded;
use bomp_backend::{Lock, Schedule, ScheduleKind};

use super::agreement::Agreement;
use super::parts::{Parts, share};
use super::thread::{Shared, Thread};
use super::unwind::{Finally, Panics};
use crate::constructs::{cancel, loops, parallel};
use crate::install::current;
use crate::region::{Member, Region};
use crate::worksharing::Lanes;

/// How to start a region. Each method that starts one returns when its threads and tasks are done.
///
/// The caller is thread 0. Inside another region the team is of one, unless `OMP_NESTED` or
/// `OMP_MAX_ACTIVE_LEVELS` allows more.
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

/// What the workers of a region are given.
struct Shares<'a, F> {
    panics: &'a Panics,
    body: F,
}

/// Runs one thread's share. If that panics, it lets the others out of their barrier.
#[inline]
fn take_part<R>(member: &Member, panics: &Panics, share: impl FnOnce() -> R) -> Option<R> {
    let abandon = Finally(|| cancel::abandon_region(member));
    panics.catch(share).inspect(|_| core::mem::forget(abandon))
}

unsafe extern "C" fn work<F: Fn(&Member, &Panics)>(shares: *mut c_void) {
    // SAFETY: `region` keeps them until its workers are done.
    let Shares { panics, body } = unsafe { &*shares.cast::<Shares<'_, F>>() };
    let member = current();
    take_part(member, panics, || body(member, panics));
}

/// A loop that has a region to itself.
struct WholeLoop {
    length: usize,
    schedule: Schedule,
    lanes: Lanes,
}

impl WholeLoop {
    /// Calls `body` with parts that no other member gets.
    #[inline]
    fn share(&self, member: &Member, body: impl FnMut(Range<usize>)) {
        if self.schedule.kind == ScheduleKind::Auto {
            loops::run_in_lanes(member, &self.lanes, body);
        } else {
            share(member, self.length, self.schedule, body);
        }
    }
}

/// The value that a reduction has so far.
struct Partial<T>(Lock, UnsafeCell<Option<T>>);

// SAFETY: the value is used under the lock.
unsafe impl<T: Send> Sync for Partial<T> {}

impl<T> Partial<T> {
    fn add(&self, member: &Member, value: T, combine: impl Fn(T, T) -> T) {
        let _guard = self.0.lock(member.state());
        // SAFETY: the lock makes this the only reference.
        let total = unsafe { &mut *self.1.get() };
        *total = Some(match total.take() {
            Some(total) => combine(total, value),
            None => value,
        });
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
        let agreements = [(); 2].map(|()| CachePadded::new(Agreement::new()));
        self.everywhere(|member, panics| {
            let shared = core::array::from_fn(|number| Shared::new(&slices[number], number));
            Thread::run(member, &agreements, panics, |thread| body(thread, shared));
        });
    }

    /// Runs `body` on the caller, while the rest of the team runs the tasks that it makes with
    /// [`scope`](crate::scope) and [`join`](crate::join).
    pub fn single<R>(self, body: impl FnOnce() -> R + Send) -> R {
        self.region(|_, _| {}, |_, _, _| body())
    }

    /// Shares out the numbers of a range.
    #[inline]
    pub fn for_each(self, range: Range<usize>, body: impl Fn(usize) + Sync) {
        let (start, whole) = (range.start, &self.whole_loop(range.len()));
        self.everywhere(move |member, _| {
            whole.share(member, |part| (start + part.start..start + part.end).for_each(&body));
        });
    }

    /// Shares out a slice. `body` gets each item, with its index.
    #[inline]
    pub fn for_each_mut<T: Send>(self, slice: &mut [T], body: impl Fn(usize, &mut T) + Sync) {
        self.for_each_chunk(slice, |start, chunk| {
            chunk.iter_mut().enumerate().for_each(|(offset, item)| body(start + offset, item));
        });
    }

    /// Shares out a slice. `body` gets each chunk, with the index of its first item.
    #[inline]
    pub fn for_each_chunk<T: Send>(self, slice: &mut [T], body: impl Fn(usize, &mut [T]) + Sync) {
        let (whole, parts) = (&self.whole_loop(slice.len()), Parts(slice));
        self.everywhere(move |member, _| {
            // SAFETY: each part goes to one thread.
            whole.share(member, |part| body(part.start, unsafe { parts.take(part) }));
        });
    }

    /// Maps each number of a range to a value, and combines those in any order. It gives `None` for
    /// an empty range.
    #[inline]
    pub fn reduce<T: Send>(
        self,
        range: Range<usize>,
        map: impl Fn(usize) -> T + Sync,
        combine: impl Fn(T, T) -> T + Sync,
    ) -> Option<T> {
        let (start, whole) = (range.start, &self.whole_loop(range.len()));
        let total = CachePadded::new(Partial(Lock::new(), UnsafeCell::new(None)));
        self.everywhere(|member, _| {
            let mut own = None;
            whole.share(member, |part| {
                let values = (start + part.start..start + part.end).map(&map);
                own = own.take().into_iter().chain(values).reduce(&combine);
            });
            if let Some(own) = own {
                total.add(member, own, &combine);
            }
        });
        total.into_inner().1.into_inner()
    }

    #[inline]
    fn whole_loop(self, length: usize) -> WholeLoop {
        WholeLoop { length, schedule: self.schedule, lanes: Lanes::new(length) }
    }

    #[inline]
    fn everywhere(self, body: impl Fn(&Member, &Panics) + Sync) {
        self.region(body, |body, member, panics| body(member, panics));
    }

    #[inline]
    fn region<F: Fn(&Member, &Panics) + Sync, R>(
        self,
        workers: F,
        own: impl FnOnce(&F, &Member, &Panics) -> R,
    ) -> R {
        let panics = Panics::default();
        let result = {
            let shares = Shares { panics: &panics, body: workers };
            let region =
                Region::new(work::<F>, (&raw const shares).cast_mut().cast(), self.threads);
            // SAFETY: the body can be shared, and outlives the join, which comes even after a panic.
            let primary = unsafe { parallel::begin(current(), &region) };
            // SAFETY: every construct that this thread has begun since is over.
            let _join = Finally(|| unsafe { parallel::end(primary) });
            take_part(primary, &panics, || own(&shares.body, primary, &panics))
        };
        panics.resume();
        result.expect("a panic has been resumed")
    }
}
