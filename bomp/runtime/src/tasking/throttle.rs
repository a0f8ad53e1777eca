//! Bounding the memory of a producer that is faster than its consumers.
//!
//! The only ways are to run a task inline and to make the producer wait, and both can hang a program:
//! a task may wait for a lock, a flag or an event that only its producer will release. So both come
//! late, and the wait gives way.
//!
//! | The new task is | Past the limit, the producer |
//! |---|---|
//! | ready | runs it inline, unless the thread holds a lock or has used its budget of stack |
//! | blocked, or cannot run inline | is held back |
//!
//! libgomp runs a task inline once its team has 64 ready for each thread, and libomp once a thread has
//! 256. The limit here is above both, so no task runs inline that they would have deferred.

use core::ptr::NonNull;

use super::constraint::Constraint;
use super::free_list::Class;
use super::state::{Mode, Tasking};
use super::task::Body;
use crate::memory::or_abort;
use crate::native_thread::stack_pointer;

/// Brief sleeps, about 10 ms in all, after which a producer that has seen no progress goes on.
const STALLED: u32 = if cfg!(loom) { 1 } else { 100 };
/// Tries at an allocation that it would be unwise to do without.
const PATIENT_TRIES: u32 = 4;

impl Tasking<'_> {
    /// Whether memory is plentiful enough for high limits.
    #[inline]
    fn is_roomy(&self) -> bool {
        cfg!(target_pointer_width = "64") && self.team.has_heap
    }

    /// The most ready tasks in a member's deque.
    #[inline]
    fn ready_limit(&self) -> usize {
        let least = 64 * self.team.sleepers.size() as usize + 1;
        if self.is_roomy() { least.max(1024) } else { least }
    }

    /// The most incomplete children of one task. Half as many may be ready with a priority.
    #[inline]
    fn backlog_limit(&self) -> usize {
        if self.is_roomy() {
            (2 * self.ready_limit()).max(32 << 10)
        } else {
            2 * self.ready_limit()
        }
    }

    /// Whether a ready task is better queued than run at once.
    #[inline]
    pub(super) fn has_room(&self, has_priority: bool) -> bool {
        !self.is(Mode::INITIAL)
            && match has_priority {
                true => self.team.shared.priorities.len() < self.backlog_limit() / 2,
                false => self.deque.is_shorter_than(self.state, self.ready_limit()),
            }
    }

    /// Whether so many tasks are on offer that a function which could be one had better be called.
    #[inline(always)]
    pub(crate) fn has_surplus(&self) -> bool {
        self.deque.len() >= (4 * (self.team.sleepers.size() as usize - 1)).min(32)
    }

    /// The address below which no task may begin inline, if one may begin here.
    #[inline(always)]
    fn inline_floor(&self) -> Option<usize> {
        let here = stack_pointer();
        let floor = match self.stack_floor.get() {
            0 => here.saturating_sub(self.thread().inline_budget(self.state, here)).max(1),
            floor => floor,
        };
        (here > floor).then_some(floor)
    }

    #[inline(always)]
    fn above<R>(&self, floor: usize, run: impl FnOnce() -> R) -> R {
        let outer = self.stack_floor.replace(floor);
        let result = run();
        self.stack_floor.set(outer);
        result
    }

    /// Whether a task that could be deferred may run inline here.
    #[inline(always)]
    pub(super) fn inline_permit(&self) -> Option<InlinePermit> {
        self.inline_floor().filter(|_| self.thread().locks.is_empty()).map(InlinePermit)
    }

    /// The same, for a task that there is no memory to defer.
    pub(super) fn last_resort(&self) -> Option<InlinePermit> {
        self.inline_floor().map(InlinePermit)
    }

    #[inline(always)]
    pub(super) fn run_inline<R>(&self, permit: InlinePermit, run: impl FnOnce() -> R) -> R {
        self.above(permit.0, run)
    }

    /// Calls `run` if tasks may run inline here.
    #[inline(always)]
    pub(super) fn inline<R>(&self, run: impl FnOnce() -> R) -> Option<R> {
        self.inline_permit().map(|permit| self.run_inline(permit, run))
    }

    /// To be called after making a task that is not bounded by the deque's limit.
    #[inline]
    pub(super) fn hold_back(&self, body: Body) {
        let production = &self.production;
        let bodies = production.bodies.get();
        if !bodies.contains(&(body as usize)) {
            production.bodies.set([body as usize, bodies[0], bodies[1], bodies[2]]);
        }
        match production.countdown.get() {
            0 => self.wait_for_consumers(),
            left => production.countdown.set(left - 1),
        }
    }

    /// Waits while the running task has too many children and they are being completed.
    ///
    /// It runs some itself, or a team of one would have no bound and a larger one would lose a thread.
    /// But it runs only those with the same code as it is producing in bulk: a task that holds up all
    /// the others until its producer is done has code of its own.
    #[cold]
    fn wait_for_consumers(&self) {
        let (frame, limit) = (self.frame(), self.backlog_limit());
        let bodies = self.production.bodies.take();
        let mut search = self.search(Constraint::Bodies(frame, &bodies));
        let patience = if self.team.sleepers.size() == 1 { 0 } else { STALLED };
        let (mut children, mut stalls) = (frame.children.get(), 0);
        while children > limit {
            if self.inline(|| self.run_one(&mut search)) != Some(true) {
                if stalls >= patience {
                    break;
                }
                self.state.sleep_briefly();
                stalls += 1;
            }
            let left = frame.children.get();
            if left < core::mem::replace(&mut children, left) {
                stalls = 0;
            }
        }
        // Where nothing makes progress, the pauses are ever further apart.
        self.production.countdown.set(children.max(limit) / 16);
    }

    /// A block, unless there is still no memory after other threads have had time to free some.
    #[cold]
    pub(super) fn allocate_patiently(&self, class: Class) -> Option<NonNull<u8>> {
        self.patiently(|| self.free.allocate(self.state, class))
    }

    #[inline]
    pub(super) fn patiently<T>(&self, attempt: impl Fn() -> Option<T>) -> Option<T> {
        (0..PATIENT_TRIES).find_map(|failures| {
            if failures != 0 {
                self.state.sleep_briefly();
            }
            attempt()
        })
    }

    /// Runs children, which frees their memory, until an allocation succeeds; or ends the program.
    #[cold]
    pub(super) fn make_room<T>(&self, attempt: &dyn Fn() -> Option<T>) -> T {
        let run_child = || {
            let permit = self.last_resort().filter(|_| !self.is(Mode::FRAMELESS))?;
            let mut search = self.search(Constraint::Children(self.frame()));
            self.run_inline(permit, || self.run_one(&mut search)).then_some(())
        };
        or_abort(self.state, || {
            loop {
                let made = self.patiently(attempt);
                if made.is_some() || run_child().is_none() {
                    return made;
                }
            }
        })
    }
}

/// Leave to run a task inline, with the address below which no further one may begin.
pub(super) struct InlinePermit(usize);
