//! One thread's view of a region, and the constructs in which the whole team takes part.

use core::any::TypeId;
use core::fmt;
use core::marker::PhantomData;
use core::ops::Range;

use bomp_backend::__private::sync::{CachePadded, Relaxed};
use bomp_backend::{Schedule, ScheduleKind};

use super::agreement::{Agreement, Construct};
use super::parts::{Parts, share};
use super::total::Total;
use super::unwind::{Finally, Panics, deserted};
use crate::constructs::{cancel, loops, parallel, routines};
use crate::region::Member;
use crate::worksharing::{Loop, Order, Space};

/// Ties a value to one thread's share of one region. It is invariant, so the compiler can neither shorten
/// nor lengthen the lifetime to make it pass for that of another region.
type Brand<'region> = PhantomData<fn(&'region ()) -> &'region ()>;

/// A slice that a region has borrowed through [`Parallel::run_with`](crate::Parallel::run_with).
///
/// Only the [`Thread`] that it was given with accepts it:
///
/// ```compile_fail,E0521
/// bomp::Parallel::new().run_with([&mut [0; 4]], |outer, _| {
///     // SAFETY: the inner region has one thread. A safe wrapper could check that at run time.
///     struct OnThisThread<T>(T);
///     unsafe impl<T> Sync for OnThisThread<T> {}
///     let outer = &OnThisThread(&*outer);
///     bomp::Parallel::new().threads(1).run_with([&mut [0; 4]], |_, [inner]| {
///         let _ = { outer }.0.read(inner);
///     });
/// });
/// ```
///
/// ```compile_fail
/// bomp::Parallel::new().run_with([&mut [0; 4]], |_, [outer]| {
///     struct OnThisThread<T>(T);
///     unsafe impl<T> Sync for OnThisThread<T> {}
///     let outer = &OnThisThread(outer);
///     bomp::Parallel::new().threads(1).run(|inner| _ = inner.read({ outer }.0));
/// });
/// ```
#[derive(Debug)]
pub struct Shared<'region, T> {
    slice: *mut [T],
    /// Which of the region's slices it is. Addresses do not tell slices of zero size apart.
    number: usize,
    brand: Brand<'region>,
}

impl<T> Shared<'_, T> {
    pub(super) fn new(parts: &Parts<T>, number: usize) -> Self {
        Self { slice: parts.0, number, brand: PhantomData }
    }
}

impl<T> Clone for Shared<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Shared<'_, T> {}

/// What the threads of a region share, on the stack of the one that started it.
pub(super) struct Records {
    agreements: [CachePadded<Agreement>; 2],
    total: CachePadded<Total>,
}

impl Records {
    #[inline]
    pub(super) fn new() -> Self {
        let agreements = [(); 2].map(|()| CachePadded::new(Agreement::new()));
        Self { agreements, total: CachePadded::new(Total::new()) }
    }
}

/// One thread of a region.
///
/// The methods that take `&mut self` are for the whole team: each thread must call the same ones,
/// in the same order, with the same ranges, slices and schedules. Each ends with a barrier.
///
/// # Panics
///
/// Those methods panic if the threads disagree, or if one has panicked or left the region.
pub struct Thread<'region> {
    member: &'region Member,
    records: &'region Records,
    panics: &'region Panics,
    /// Barriers passed.
    phase: u64,
    /// Set during each construct, so that it stays set if one unwinds.
    is_busy: bool,
    /// The number of the slice that the team is writing.
    written: Option<usize>,
    brand: Brand<'region>,
}

impl fmt::Debug for Thread<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Thread").field("index", &self.index()).field("size", &self.size()).finish()
    }
}

impl<'region> Thread<'region> {
    /// Runs one thread's share of a region.
    pub(super) fn run(
        member: &'region Member,
        records: &'region Records,
        panics: &'region Panics,
        body: impl FnOnce(&mut Self),
    ) {
        member.signals.left_at.store(0, Relaxed);
        body(&mut Self {
            member,
            records,
            panics,
            phase: 0,
            is_busy: false,
            written: None,
            brand: PhantomData,
        });
        // Relaxed: it guards no data. The end counts as a barrier, so that no later one has its tag.
        member.signals.left_at.store(member.barrier.tag(), Relaxed);
        member.barrier.advance();
    }

    /// Its number in the team. The thread that started the region is 0.
    pub fn index(&self) -> u32 {
        self.member.index()
    }

    /// The number of threads in the team.
    pub fn size(&self) -> u32 {
        self.member.size()
    }

    /// Waits for all threads of the team, and for their tasks.
    pub fn barrier(&mut self) {
        self.begin();
        self.wait();
        self.is_busy = false;
    }

    /// Runs `body` on the first thread to come, which gets its result.
    pub fn single<R>(&mut self, body: impl FnOnce(&Self) -> R) -> Option<R> {
        self.construct(Construct::Single, |this, agreement| {
            let result = parallel::single(this.member).then(|| body(this));
            this.confirm(agreement);
            result
        })
    }

    /// Shares out the numbers of a range.
    pub fn for_each(
        &mut self,
        range: Range<usize>,
        schedule: Schedule,
        mut body: impl FnMut(&Self, usize),
    ) {
        let (start, length) = (range.start, range.len());
        self.construct(Construct::Loop { start, length, schedule }, |this, agreement| {
            share(this.member, length, schedule, |part| part.for_each(|n| body(this, start + n)));
            this.confirm(agreement);
        });
    }

    /// Shares out a slice. `body` gets each chunk, with the index of its first item. It also begins
    /// with a barrier, so that no thread is still reading the slice.
    pub fn for_each_chunk<T>(
        &mut self,
        slice: Shared<'region, T>,
        schedule: Schedule,
        mut body: impl FnMut(&Self, usize, &mut [T]),
    ) {
        let construct = Construct::Write { slice: slice.number, schedule };
        self.construct(construct, |this, agreement| {
            this.confirm(agreement);
            this.written = Some(slice.number);
            share(this.member, slice.slice.len(), schedule, |part| {
                // SAFETY: every thread has confirmed this and each earlier construct, so each part goes to
                // one. None can read the slice until all have come to the barrier below, even if it unwinds.
                body(this, part.start, unsafe { Parts(slice.slice).take(part) });
            });
            this.wait();
            this.written = None;
        });
    }

    /// Reads a slice.
    ///
    /// # Panics
    ///
    /// If it is the one that [`for_each_chunk`](Self::for_each_chunk) is writing.
    #[inline]
    pub fn read<T>(&self, slice: Shared<'region, T>) -> &[T] {
        assert!(
            self.written != Some(slice.number),
            "a slice was read while the team was writing it"
        );
        // SAFETY: the team cannot begin to write it without this thread, which is borrowed.
        unsafe { &*slice.slice }
    }

    /// Combines a value from each thread, in the order of their numbers, and gives all of them the result.
    ///
    /// A type of more than 64 bytes does not compile.
    pub fn reduce<T: Copy + Send + 'static>(
        &mut self,
        value: T,
        combine: impl FnOnce(T, T) -> T,
    ) -> T {
        self.construct(Construct::Reduce(TypeId::of::<T>()), |this, agreement| {
            this.confirm(agreement);
            let (member, total) = (this.member, &this.records.total);
            let (space, kind) = (Space::up_to(member.size().into()), Some(ScheduleKind::Static));
            loops::begin(member, &Loop { space, kind, chunk: 1, order: Order::Ordered });
            let mut own = Some((value, combine));
            while loops::next(member).is_some() {
                loops::begin_ordered(member);
                if let Some((value, combine)) = own.take() {
                    // SAFETY: every thread has confirmed this type at this phase, and has read any earlier
                    // total before that barrier. Ordered regions come one at a time.
                    unsafe { total.add(this.phase, value, combine) };
                }
                loops::end_ordered(member);
            }
            loops::end(member);
            this.wait();
            // SAFETY: each thread added a `T` before the barrier, and none adds more before the next.
            unsafe { total.get() }
        })
    }

    fn begin(&mut self) {
        assert!(!self.is_busy, "a thread went on after a construct had panicked");
        let is_own = self.member.thread().active() == self.member
            && !routines::in_explicit_task(self.member);
        assert!(is_own, "a construct of a region was used inside a task or an inner region");
        self.is_busy = true;
    }

    /// Runs a construct for the whole team. If that unwinds, this thread is out of step with the others for
    /// good, so the region is cancelled even if the panic is caught.
    fn construct<R>(
        &mut self,
        construct: Construct,
        body: impl FnOnce(&mut Self, &'region Agreement) -> R,
    ) -> R {
        self.begin();
        let (member, agreement) = (self.member, &*self.records.agreements[self.phase as usize & 1]);
        let panics = self.panics;
        let abandon = Finally(|| {
            panics.announce();
            cancel::abandon_region(member);
        });
        // SAFETY: it is the record for this phase.
        if !unsafe { agreement.declare(member.state(), self.phase, construct) } {
            disagree();
        }
        let result = body(self, agreement);
        core::mem::forget(abandon);
        self.is_busy = false;
        result
    }

    /// Waits for the team, and makes sure that all of it declared the construct.
    fn confirm(&mut self, agreement: &Agreement) {
        self.wait();
        // SAFETY: the record is that of the phase which this barrier has ended.
        if unsafe { agreement.threads() } != self.size() {
            disagree();
        }
    }

    fn wait(&mut self) {
        let (member, tag) = (self.member, self.member.barrier.tag());
        let watch = || {
            if member.team.members().any(|other| other.signals.left_at.load(Relaxed) == tag) {
                cancel::abandon_region(member);
            }
        };
        if !parallel::watchful_barrier(member, &watch) {
            self.panics.follow();
            deserted();
        }
        self.phase += 1;
    }
}

#[cold]
fn disagree() -> ! {
    panic!("the threads of a region came to different constructs, ranges, slices or schedules")
}
