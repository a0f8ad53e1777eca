//! Fork and join, safely, with no OpenMP.

use core::marker::PhantomData;
use core::ptr::{self, NonNull};

use super::{Ending, Message, RawPool, Work};
use crate::{Position, Refusal, State};

/// The first word of a message points to one of these.
struct Job<'a> {
    outer: Position,
    body: &'a (dyn Fn(Position) + Sync),
}

#[derive(Debug)]
struct Runner;

impl Work for Runner {
    unsafe fn run(&self, index: u32, size: u32, [job, _]: Message) {
        // SAFETY: `Pool::run_nested` sent a job, and keeps it until the round is over.
        let job = unsafe { &*job.cast::<Job<'_>>() };
        (job.body)(job.outer.inner(index, size));
    }
}

/// Ends the round even if the primary thread's share unwinds, as the workers borrow from its stack.
struct Round<'a>(&'a RawPool<Runner>);

impl Drop for Round<'_> {
    fn drop(&mut self) {
        // SAFETY: this thread locked the pool and started the round.
        unsafe {
            self.0.join();
            self.0.unlock(true);
        }
    }
}

/// Threads that stay between jobs. Dropping the pool ends them.
#[derive(Debug)]
pub struct Pool<'a> {
    state: &'a State,
    raw: Option<NonNull<RawPool<Runner>>>,
    refusal: Option<Refusal>,
    /// Invariant, so that a `'static` pool cannot stand in for a lent one.
    lifetime: PhantomData<fn(&'a ()) -> &'a ()>,
}

// SAFETY: between jobs a raw pool belongs to no thread, and a state is `Sync`.
unsafe impl Send for Pool<'_> {}

impl Pool<'static> {
    /// A pool with no threads yet. For a state that is not `'static`, see [`State::with_pool`].
    pub const fn new(state: &'static State) -> Self {
        Self { state, raw: None, refusal: None, lifetime: PhantomData }
    }
}

impl State {
    /// Lends `user` a pool, and ends its threads afterwards.
    pub fn with_pool<R>(&self, user: impl for<'a> FnOnce(&mut Pool<'a>) -> R) -> R {
        // The lifetime is one that `user` cannot name, so it cannot swap the pool out and leak it.
        user(&mut Pool { state: self, raw: None, refusal: None, lifetime: PhantomData })
    }
}

impl Pool<'_> {
    /// Runs `body` once on each thread of a team, and returns the team's size when all are done.
    ///
    /// The caller is thread 0. Zero `threads` asks for the default. The team may be smaller than
    /// was asked: [`TaskControls`](crate::TaskControls) limit it, and see [`refusal`](Self::refusal).
    ///
    /// A panic on thread 0 unwinds when the others are done. On any other it aborts the program.
    pub fn run(&mut self, threads: u32, body: impl Fn(Position) + Sync) -> u32 {
        self.run_nested(Position::OUTSIDE, threads, body)
    }

    /// As [`run`](Self::run), for a caller that is itself at `outer` in another pool's team.
    pub fn run_nested(
        &mut self,
        outer: Position,
        threads: u32,
        body: impl Fn(Position) + Sync,
    ) -> u32 {
        let wanted = self.state.task().team_size(threads, outer, self.state.processors());
        self.refusal = None;
        let Some((raw, size)) = self.reserve(wanted, outer.index) else {
            body(outer.inner(0, 1));
            return 1;
        };
        let job = Job { outer, body: &body };
        // SAFETY: `reserve` locked the pool and counted its threads. `Round` keeps `job` alive.
        unsafe { raw.fork(size, [ptr::from_ref(&job).cast(), ptr::null()]) };
        let _round = Round(raw);
        body(outer.inner(0, size));
        size
    }

    /// Why the backend could not supply all the threads of the last team, if it could not.
    pub fn refusal(&self) -> Option<Refusal> {
        self.refusal
    }

    /// The raw pool, locked, and how many of its threads to use, if that is two or more.
    fn reserve(&mut self, wanted: u32, processor: u32) -> Option<(&RawPool<Runner>, u32)> {
        if wanted < 2 {
            return None;
        }
        if self.raw.is_none() {
            // SAFETY: a pool that borrows its state cannot be leaked, and `Runner` has no size.
            self.raw =
                self.state.boxed(|_| unsafe { RawPool::new(self.state, NonNull::dangling()) });
            self.refusal = self.raw.is_none().then_some(Refusal::Memory);
        }
        // SAFETY: the raw pool stays until the pool is dropped.
        let raw = unsafe { self.raw?.as_ref() };
        raw.lock();
        // SAFETY: the pool is locked, and stays so only for the round that the caller starts.
        unsafe {
            if raw.threads() < wanted {
                self.refusal = raw.grow(wanted, processor).err();
            }
            if raw.threads() > 1 {
                return Some((raw, raw.threads().min(wanted)));
            }
            raw.unlock(true);
        }
        None
    }
}

impl Drop for Pool<'_> {
    fn drop(&mut self) {
        if let Some(raw) = self.raw {
            // SAFETY: no round outlives `run_nested`, and the raw pool came from `boxed`.
            unsafe {
                raw.as_ref().shut_down(Ending::Join);
                self.state.unbox(raw);
            }
        }
    }
}
