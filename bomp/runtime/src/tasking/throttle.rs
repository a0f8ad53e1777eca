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
//! The limit is passed when one member's deque is full. The whole team is then *flooded*, until that deque
//! is down to 64 tasks for each thread. libgomp defers up to that many, so no task runs inline here that it
//! would have deferred.

use core::ptr::NonNull;

use bomp_backend::__private::sync::{Cell, Relaxed};

use super::constraint::Constraint;
use super::free_list::Class;
use super::state::{Mode, Tasking};
use super::task::Body;
use crate::memory::or_abort;
use crate::native_thread::stack_pointer;

/// Brief sleeps, about 10 ms in all, after which a producer that has seen no progress goes on.
const STALLED: u32 = if cfg!(loom) { 1 } else { 100 };
/// Blocked tasks with one body that make it one which is produced in bulk.
const BULK: u32 = 32;
/// Tries at an allocation that it would be unwise to do without.
const PATIENT_TRIES: u32 = 4;

impl Tasking<'_> {
    /// Whether memory is plentiful enough for high limits.
    #[inline]
    fn is_roomy(&self) -> bool {
        cfg!(target_pointer_width = "64") && self.team.has_heap
    }

    /// The ready tasks above which libgomp runs new ones inline.
    #[inline]
    fn flood_level(&self) -> usize {
        64 * self.team.sleepers.size() as usize
    }

    /// The most ready tasks in a member's deque.
    #[inline]
    fn ready_limit(&self) -> usize {
        let least = self.flood_level() + 1;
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
                true => self.team.priorities.len() < self.backlog_limit() / 2,
                false => !self.is_team_flooded() && self.has_room_in_deque(),
            }
    }

    #[inline]
    fn has_room_in_deque(&self) -> bool {
        let has_room = self.deque.is_shorter_than(self.state, self.ready_limit());
        if !has_room && self.deque.len() > self.flood_level() {
            self.team.flooded.store(u32::from(self.index) + 1, Relaxed);
        }
        has_room
    }

    /// Whether a deque that has been full still has enough for the whole team.
    #[inline]
    fn is_team_flooded(&self) -> bool {
        self.is_flood_known() || self.team.flooded.load(Relaxed) != 0 && self.find_flood()
    }

    #[inline(always)]
    fn is_flood_known(&self) -> bool {
        self.flood.get().is_some_and(|(deque, level)| deque.len() > level)
    }

    #[inline(never)]
    fn find_flood(&self) -> bool {
        let index = self.team.flooded.load(Relaxed).checked_sub(1);
        self.flood
            .set(index.map(|index| (&self.team.members.member(index).deque, self.flood_level())));
        let is_flooded = self.is_flood_known();
        if !is_flooded {
            self.flood.set(None);
            self.team.flooded.store(0, Relaxed);
        }
        is_flooded
    }

    /// Whether a task that is itself running inline may do the same with a child, as far as can be told
    /// with no call.
    #[inline(always)]
    pub(super) fn may_go_on_inline(&self) -> bool {
        self.is_flood_known()
            && (1..stack_pointer()).contains(&self.stack_floor.get())
            && self.thread.get().is_some_and(|thread| thread.locks.is_surely_empty())
    }

    /// Whether a function that could be a task had better be one than be called.
    ///
    /// It had if a thief might find the deque empty. So had the next few, as they are the largest that
    /// are to come, and the thread may then go for long with no other chance to offer any.
    #[inline(always)]
    pub(crate) fn wants_offer(&self) -> bool {
        let others = self.team.sleepers.size() as usize - 1;
        if self.deque.len() < others.min(3) {
            self.renew_offers();
            return true;
        }
        self.offers_left.get().checked_sub(1).map(|left| self.offers_left.set(left)).is_some()
    }

    /// Has the next few functions be offered, however many tasks there are.
    #[inline]
    pub(crate) fn renew_offers(&self) {
        let size = self.team.sleepers.size();
        self.offers_left.set(if size == 1 { 0 } else { 2 + size.ilog2() as u8 });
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
        let bodies = &production.bodies;
        match bodies.iter().find(|known| known.get().0 == body as usize) {
            Some(known) => known.set((body as usize, known.get().1.saturating_add(1))),
            None => _ = bodies.iter().fold((body as usize, 1), |newer, known| known.replace(newer)),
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
        let in_bulk = |(body, tasks)| if tasks >= BULK { body } else { 0 };
        let bodies = self.production.bodies.each_ref().map(Cell::get).map(in_bulk);
        let mut search = self.search(Constraint::Bodies(frame, &bodies));
        if self.is_well_into_a_wide_graph() {
            // The fewer tasks are incomplete, the more of their records stay in the cache.
            let is_ahead = || frame.children.get() > self.ready_limit() / 2;
            self.inline(|| while is_ahead() && self.run_one(&mut search) {});
        }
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
        self.production.countdown.set(if children < limit {
            self.ready_limit() / 8
        } else {
            children / 16
        });
    }

    /// Whether the running task's children name many addresses, and many that were blocked are complete.
    /// In such a graph libgomp has enough ready tasks to make the producer run some, so it is safe to.
    fn is_well_into_a_wide_graph(&self) -> bool {
        let (frame, many) = (self.frame(), self.flood_level());
        let blocked = self.production.bodies.iter().map(|body| body.get().1 as usize);
        blocked.fold(0, usize::saturating_add) > frame.children.get() + many
            && frame.table().is_some_and(|table| table.len() > 4 * many)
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
