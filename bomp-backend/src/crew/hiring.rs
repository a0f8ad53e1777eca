//! How a crew gets its threads, and lets them go.
//!
//! Threads from the backend's own [`Teams`](crate::Teams) are ordinary workers that are hired for
//! each round and sent away after it.

use core::ffi::c_void;
use core::ptr;

use super::{Crew, GONE, LEAVE, NONE, Seat, Work};
use crate::Refusal;
use crate::bell::Bell;
use crate::spin::Spinner;
use crate::sync::{
    Acquire, AtomicU32, CachePadded, Cell, Relaxed, Release, SeqCst, fence_after_update,
};

impl<W: Work> Crew<W> {
    /// How many threads the next round can have without hiring, the leader included.
    #[inline]
    pub fn hired(&self) -> u32 {
        self.books.hired.get()
    }

    /// Gets threads until [`hired`](Self::hired) is `size`. `first_processor` is the leader's.
    ///
    /// # Errors
    ///
    /// Why there are fewer. A backend that runs teams itself may give fewer with no error.
    ///
    /// # Safety
    ///
    /// The caller leads the crew, and no round is under way. If there are then two or more threads,
    /// it starts a round or dismisses them before it hires again.
    #[cold]
    pub unsafe fn hire(&self, size: u32, first_processor: u32) -> Result<(), Refusal> {
        let state = self.state();
        if let Some(teams) = state.backend().teams() {
            let seated = self.furnish(size);
            let (entry, crew) = (Self::hosted_entry, ptr::from_ref(self).cast_mut().cast());
            let size = size.min(self.seats.count());
            if size > 1 {
                // SAFETY: each index has a seat, and the crew stays until the team is ended.
                let (team, started) = unsafe { teams.start_processing(entry, crew, size) };
                self.books.hosted.set(Some(team));
                self.books.hired.set(started.clamp(1, size));
                if started < 2 {
                    // SAFETY: no round is under way.
                    unsafe { self.send_away() };
                }
            }
            return seated;
        }
        let stack_size = state.device().stack_size;
        for index in self.hired()..size {
            self.furnish(index + 1)?;
            let seat = self.seat(index);
            let argument = ptr::from_ref(seat).cast_mut().cast();
            let processor = first_processor.wrapping_add(index) % state.processors();
            // SAFETY: the seat stays until its thread has reported that it is gone.
            let thread = unsafe {
                state.backend().thread_create(Self::pooled_entry, argument, stack_size, processor)
            }?;
            seat.thread.set(Some(thread));
            self.books.hired.set(index + 1);
        }
        Ok(())
    }

    /// Makes seats until there are `count`.
    fn furnish(&self, count: u32) -> Result<(), Refusal> {
        for index in self.seats.count()..count {
            let seat = Seat {
                order: AtomicU32::new(NONE),
                report: AtomicU32::new(NONE),
                message: Cell::new([ptr::null(); 2]),
                bell: Bell::default(),
                index,
                crew: self.into(),
                thread: Cell::new(None),
            };
            self.seats.push(self.state(), |_| CachePadded::new(seat)).ok_or(Refusal::Memory)?;
        }
        Ok(())
    }

    fn occupy(&self, seat: &Seat<W>) {
        let (state, backend) = (self.state(), self.state().backend());
        let own = backend.get_tls();
        state.awake.fetch_add(1, Relaxed);
        // SAFETY: this thread was started for the seat.
        unsafe { self.work().enter(seat.index) };
        self.serve(seat);
        state.awake.fetch_sub(1, Relaxed);
        // SAFETY: it is what the thread had before.
        unsafe { backend.set_tls(own) };
    }

    unsafe extern "C" fn pooled_entry(seat: *mut c_void) {
        // SAFETY: `hire` passed a seat, which with its crew stays until the report below.
        let (seat, crew) = unsafe {
            let seat = &*seat.cast::<Seat<W>>();
            (seat, seat.crew.as_ref())
        };
        let backend = crew.state().backend();
        crew.occupy(seat);
        // Pairs with the Acquire load in `send_away`.
        seat.report.store(GONE, Release);
        // SAFETY: `thread_create` started this thread, and nothing here needs dropping.
        unsafe { backend.thread_exit() };
    }

    unsafe extern "C" fn hosted_entry(crew: *mut c_void, index: u32) {
        // SAFETY: `hire` passed the crew, which stays until this returns.
        let crew = unsafe { &*crew.cast::<Self>() };
        crew.occupy(crew.seat(index));
    }

    /// Ends the workers, and keeps their seats.
    ///
    /// # Safety
    ///
    /// The caller leads the crew, and no round is under way.
    #[cold]
    pub(super) unsafe fn send_away(&self) {
        let state = self.state();
        let workers = (1..self.books.hired.replace(1)).map(|index| self.seat(index));
        for seat in workers.clone() {
            // Pairs with the Acquire load in `serve`.
            seat.order.swap(LEAVE, SeqCst);
            fence_after_update();
            seat.bell.ring(state);
        }
        if let Some((team, teams)) = self.books.hosted.take().zip(state.backend().teams()) {
            // SAFETY: `hire` started the team on this thread.
            unsafe { teams.end_processing(team) };
        }
        for seat in workers {
            if let Some(thread) = seat.thread.take() {
                // SAFETY: `hire` made the thread, and its name has been taken.
                unsafe { state.backend().thread_join(thread) };
                // Not every backend can join. Nor can a worker ring a bell after it has gone.
                let mut spinner = Spinner::new(state, u32::MAX);
                while seat.report.load(Acquire) != GONE {
                    if !spinner.spin() {
                        state.nap();
                    }
                }
            }
            seat.order.store(NONE, Relaxed);
            seat.report.store(NONE, Relaxed);
        }
        self.books.order.set(NONE);
    }

    /// Ends the workers and frees their seats. The crew can hire again.
    ///
    /// # Safety
    ///
    /// The caller leads the crew, and no round is under way.
    #[cold]
    pub unsafe fn dismiss(&self) {
        // SAFETY: the caller's promise; once the workers are gone nothing refers to a seat.
        unsafe {
            self.send_away();
            self.seats.clear(self.state());
        }
    }
}
