//! One thread's view of a region, and the constructs in which the whole team takes part.

use core::any::TypeId;
use core::fmt;
use core::marker::PhantomData;
use core::ops::Range;

use bomp_backend::Schedule;

use super::meeting::{Intent, Meeting, Minutes, Total};
use super::unwind::Panics;
use super::{Parts, chunks};
use crate::member::Member;
use crate::sync::{CachePadded, Relaxed};

/// A slice that a region has borrowed through [`Parallel::run_with`](crate::Parallel::run_with).
///
/// It cannot leave its thread, so only that region's constructs reach the slice.
#[derive(Debug)]
pub struct Shared<'region, T> {
    pub(super) slice: *mut [T],
    pub(super) region: PhantomData<&'region ()>,
}

impl<T> Clone for Shared<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Shared<'_, T> {}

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
    meetings: &'region [CachePadded<Meeting>; 2],
    panics: &'region Panics,
    /// Barriers passed.
    phase: u64,
    /// Set during each construct, so that it stays set if one unwinds.
    is_busy: bool,
    /// The slice that the team is writing.
    written: Option<usize>,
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
        meetings: &'region [CachePadded<Meeting>; 2],
        panics: &'region Panics,
        body: impl FnOnce(&mut Self),
    ) {
        member.signals.left_at.store(0, Relaxed);
        body(&mut Self { member, meetings, panics, phase: 0, is_busy: false, written: None });
        // Relaxed: it guards no data. The end counts as a barrier, so that no later one has its tag.
        member.signals.left_at.store(member.barrier_tag(), Relaxed);
        member.passed.set(member.passed.get().wrapping_add(1));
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
        let (meeting, is_first) = self.attend(Intent::Single, |minutes| minutes.present == 0);
        let result = is_first.then(|| body(self));
        self.adjourn(meeting);
        self.is_busy = false;
        result
    }

    /// Shares out the numbers of a range.
    pub fn for_each(
        &mut self,
        range: Range<usize>,
        schedule: Schedule,
        mut body: impl FnMut(&Self, usize),
    ) {
        let (start, length) = (range.start, range.len());
        let (meeting, ()) = self.attend(Intent::Loop { start, length, schedule }, |_| ());
        for part in chunks(self.member, length, schedule, &meeting.counter) {
            part.for_each(|offset| body(self, start + offset));
        }
        self.adjourn(meeting);
        self.is_busy = false;
    }

    /// Shares out a slice. `body` gets each chunk, with the index of its first item. It also begins
    /// with a barrier, so that no thread is still reading the slice.
    pub fn for_each_chunk<T>(
        &mut self,
        slice: Shared<'region, T>,
        schedule: Schedule,
        mut body: impl FnMut(&Self, usize, &mut [T]),
    ) {
        let (address, length) = (slice.slice.addr(), slice.slice.len());
        let (meeting, ()) = self.attend(Intent::Write { address, length, schedule }, |_| ());
        self.adjourn(meeting);
        self.written = Some(address).filter(|_| size_of::<T>() * length != 0);
        for part in chunks(self.member, length, schedule, &meeting.counter) {
            // SAFETY: every thread is in this same loop, so each part goes to one. None can read the
            // slice until all have come to the barrier below, even if it unwinds first.
            body(self, part.start, unsafe { Parts(slice.slice).take(part) });
        }
        self.wait();
        (self.written, self.is_busy) = (None, false);
    }

    /// Reads a slice.
    ///
    /// # Panics
    ///
    /// If it is the one that [`for_each_chunk`](Self::for_each_chunk) is writing.
    #[inline]
    pub fn read<T>(&self, slice: Shared<'region, T>) -> &[T] {
        let is_written = self.written == Some(slice.slice.addr()) && !slice.slice.is_empty();
        assert!(!is_written, "a slice was read while the team was writing it");
        // SAFETY: the team cannot begin to write it without this thread, which is borrowed.
        unsafe { &*slice.slice }
    }

    /// Combines a value from each thread, in any order, and gives all of them the result.
    ///
    /// A type of more than 64 bytes does not compile.
    pub fn reduce<T: Copy + Send + 'static>(
        &mut self,
        value: T,
        combine: impl FnOnce(T, T) -> T,
    ) -> T {
        const { assert!(size_of::<T>() <= size_of::<Total>() && align_of::<T>() <= align_of::<Total>()) };
        let (meeting, ()) = self.attend(Intent::Reduce(TypeId::of::<T>()), |minutes| {
            let total = (&raw mut minutes.total).cast::<T>();
            // SAFETY: there is room for a `T`, and any thread that is present has left one there.
            unsafe {
                total.write(if minutes.present == 0 { value } else { combine(total.read(), value) })
            };
        });
        // SAFETY: as above.
        let total = unsafe { (&raw const self.adjourn(meeting).total).cast::<T>().read() };
        self.is_busy = false;
        total
    }

    fn begin(&mut self) {
        assert!(!self.is_busy, "a thread went on after a construct had panicked");
        self.is_busy = true;
    }

    fn attend<R>(
        &mut self,
        intent: Intent,
        speak: impl FnOnce(&mut Minutes) -> R,
    ) -> (&'region Meeting, R) {
        self.begin();
        let meeting = &*self.meetings[self.phase as usize & 1];
        // SAFETY: it is this phase's meeting.
        let said = unsafe { meeting.attend(self.member.state, self.phase, intent, speak) };
        (meeting, said.unwrap_or_else(|| disagree()))
    }

    /// Waits for the team, and makes sure that all of it was at the meeting.
    fn adjourn<'a>(&mut self, meeting: &'a Meeting) -> &'a Minutes {
        self.wait();
        // SAFETY: callers are done with them before they wait again.
        let minutes = unsafe { meeting.minutes() };
        if minutes.present != self.size() {
            disagree();
        }
        minutes
    }

    fn wait(&mut self) {
        let (member, tag) = (self.member, self.member.barrier_tag());
        let watch = || {
            if member.team.members().any(|other| other.signals.left_at.load(Relaxed) == tag) {
                member.abandon_region(tag);
            }
        };
        if !member.barrier_or(Some(&watch)) {
            self.panics.follow();
            panic!("a thread left the region without coming to this barrier");
        }
        self.phase += 1;
    }
}

#[cold]
fn disagree() -> ! {
    panic!("the threads of a region came to different constructs, ranges, slices or schedules")
}
