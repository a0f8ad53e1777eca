//! Waiting, and running other tasks meanwhile.

use core::time::Duration;

use bomp_backend::__private::sync::{BEFORE_FENCE, Relaxed};

use super::complete::Unreported;
use super::constraint::{Constraint, Stall};
use super::count::Count;
use super::depend::Dependent;
use super::deque::{Contended, Scan};
use super::frame::{Flags, Frame};
use super::group::Group;
use super::state::{Mode, Tasking};
use super::task::{Header, Task};
use crate::sleepers::Reason;

/// The most spins between two tries to steal. Each try takes lines from threads that have work, so in a
/// large team it grows with the number of thieves.
const LONGEST_GAP: u32 = 32;
/// Sleeps, each four times as long as the last from a millisecond, that make a long stall.
const LONG_STALL: u32 = 5;
/// `taskyield`s in a row after which the thread sleeps a little in each, and after which each runs a
/// child. The second comes about a fifth of a second later.
const YIELDS_UNTIL_SLEEP: u32 = 4096;
const YIELDS_UNTIL_RUN: u32 = YIELDS_UNTIL_SLEEP + 2048;
/// Brief sleeps, some seconds in all, for which an exit waits for events that no task depends on.
const SLEEPS_AT_EXIT: u32 = 20_000;

/// Tasks that may pile up in a member's deque during one wait, before it runs the oldest.
const PILE: usize = if cfg!(target_pointer_width = "64") { 2048 } else { 256 };

type Condition<'a> = &'a dyn Fn() -> bool;
type Watch<'a> = Option<&'a dyn Fn()>;

/// What only a region with tasks needs. It is reached through a pointer, so a program with none does not link it.
struct Scheduler {
    /// Runs the team's tasks, of one epoch or of any, until a condition holds.
    run: fn(&Tasking<'_>, Option<u32>, Condition<'_>, Watch<'_>),
    finish: fn(&Tasking<'_>, bool),
    run_all_ready: fn(&Tasking<'_>),
    trim: fn(&Tasking<'_>),
}

static SCHEDULER: Scheduler = Scheduler {
    run: schedule,
    finish: |member, is_closing| {
        _ = member.run_any(is_closing, &|| !member.has_descendants(), None)
    },
    run_all_ready: |member| member.run_all_ready(),
    trim: |member| member.give_memory_back(),
};

/// One wait's search for tasks.
pub(super) struct Search<'a> {
    constraint: Constraint<'a>,
    scan: Scan<Header>,
}

fn schedule(member: &Tasking<'_>, epoch: Option<u32>, done: Condition<'_>, watch: Watch<'_>) {
    member.prepare_to_offer();
    member.run_until(epoch.map_or(Constraint::None, Constraint::Epoch), done, watch);
    member.after_unconstrained_run();
}

impl Tasking<'_> {
    /// To be called before the member's first task of a region can be seen by others.
    #[cold]
    pub(super) fn start_scheduler(&self) {
        self.set_mode(Mode::UNUSED, false);
        self.prepare_to_offer();
        self.yields.set((0, 0));
        self.production.bodies.iter().for_each(|body| body.set((0, 0)));
        if !self.team.is_in_use() {
            self.team.scheduler.swap((&raw const SCHEDULER).cast_mut().cast(), BEFORE_FENCE);
            if self.team.sleepers.size() > 1 {
                self.team.region.on_first_task(self.index.into());
            }
            // Those who sleep in a barrier do so with no time-out while there are no tasks.
            self.team.sleepers.notify_all();
        }
    }

    /// Runs the team's tasks until `done`, unless it has had none. In a barrier that is not the
    /// region's last, only those that the barrier waits for. After each sleep it calls `watch`.
    #[inline]
    pub(crate) fn run_any(&self, is_closing: bool, done: Condition<'_>, watch: Watch<'_>) -> bool {
        let epoch = || (!is_closing).then(|| self.epoch.get());
        self.scheduler().map(|scheduler| (scheduler.run)(self, epoch(), done, watch)).is_some()
    }

    #[inline(always)]
    fn scheduler(&self) -> Option<&'static Scheduler> {
        // SAFETY: only `start_scheduler` stores anything but null, and it stores that of the static.
        unsafe { self.team.scheduler.load(Relaxed).cast::<Scheduler>().as_ref() }
    }

    /// Gives the memory of a burst of tasks back. None of the team's tasks is ready or running.
    #[inline]
    pub(crate) fn trim(&self) {
        self.scheduler().inspect(|scheduler| (scheduler.trim)(self));
    }

    fn after_unconstrained_run(&self) {
        if !self.has_descendants() {
            self.forget_dependences(&self.implicit);
        }
        // What is left in the deque was stolen, and the tail may have gone below the old mark.
        self.implicit.mark.set(self.deque.end());
    }

    /// Whether the implicit task has an incomplete descendant, in its groups or outside them.
    pub(crate) fn has_descendants(&self) -> bool {
        let mut groups = self.implicit.group().into_iter().flat_map(Group::and_outer);
        self.implicit.subtrees.get() != 0 || groups.any(|group| group.subtrees.get() != 0)
    }

    /// Waits for all descendants of the implicit task.
    #[inline]
    pub(crate) fn finish(&self, is_closing: bool) {
        if !self.is(Mode::UNUSED) {
            self.scheduler().inspect(|scheduler| (scheduler.finish)(self, is_closing));
        }
    }

    /// As [`finish`](Self::finish), for an initial task whose process is exiting. It waits for every
    /// task that has not run, but not for ever for an event that nothing depends on.
    #[cold]
    pub(crate) fn finish_at_exit(&self) {
        self.run_any(true, &|| self.unstarted.get() == 0 && self.deque.len() == 0, None);
        for _ in (0..SLEEPS_AT_EXIT).take_while(|_| self.has_descendants()) {
            self.state.sleep_briefly();
        }
    }

    /// No barrier ends an initial task, so it runs all that is ready before it goes on; or if the thread
    /// holds a lock, as soon as it holds none.
    #[inline(always)]
    pub(crate) fn run_initial_tasks(&self) {
        if self.mode.get() == Mode::INITIAL {
            self.scheduler().inspect(|scheduler| (scheduler.run_all_ready)(self));
        }
    }

    #[inline(never)]
    fn run_all_ready(&self) {
        let (shared, locks) = (&self.team.shared, &self.thread().locks);
        let is_idle = || {
            self.deque.len() == 0 && shared.overflow.is_empty() && self.team.priorities.len() == 0
        };
        if self.in_explicit_task() || is_idle() {
            return;
        }
        if !locks.is_empty() {
            return locks.postpone();
        }
        self.run_any(true, &is_idle, None);
        self.trim();
    }

    /// Waits for the running task's children.
    #[inline]
    pub(crate) fn taskwait(&self) {
        if !self.is(Mode::FRAMELESS) && self.frame().children.get() != 0 {
            self.wait_for_children();
        }
    }

    #[inline(never)]
    fn wait_for_children(&self) {
        let frame = self.frame();
        frame.is_waiting.store(true, Relaxed);
        if !self.run_newest(&frame.children, |task| task.parent == frame.into()) {
            return self.wait_for_other_children(frame);
        }
        frame.is_waiting.store(false, Relaxed);
    }

    /// Apart, so that a recursive program does not have both on its stack at each level.
    #[inline(never)]
    fn wait_for_other_children(&self, frame: &Frame) {
        self.run_until(Constraint::Children(frame), &|| frame.children.get() == 0, None);
        frame.is_waiting.store(false, Relaxed);
    }

    /// Waits for the tasks of a group that the running task has begun.
    #[inline(never)]
    pub(super) fn wait_for_group(&self, group: &Group) {
        let start = self.deque.end();
        let wanted =
            |task: &Task| task.group == Some(group.into()) && self.deque.growth_since(start) < PILE;
        if !self.run_newest(&group.subtrees, wanted) {
            let constraint = Constraint::Group(self.frame(), group);
            self.run_until(constraint, &|| group.subtrees.get() == 0, None);
        }
    }

    /// Runs the member's newest tasks while they are `wanted`. Returns true once the count is zero. Most
    /// waits end here, with tasks that never left the member.
    #[inline(always)]
    fn run_newest(&self, count: &Count, wanted: impl Fn(&Task) -> bool) -> bool {
        while self.team.priorities.len() == 0
            && let Some(task) = self.deque.pop(self.state, self.frame().mark.get())
        {
            if !wanted(&task) {
                self.deque.push(task);
                break;
            }
            self.run_now(task);
            if count.get() == 0 {
                return true;
            }
        }
        false
    }

    /// Waits for the predecessors of an undeferred child.
    #[cold]
    pub(super) fn wait_for_predecessors(&self, child: &Dependent) {
        let mut direct = self.search(Constraint::Blockers(self.frame()));
        while !child.is_unblocked() && self.run_one(&mut direct) {}
        self.run_until(Constraint::Dependents(self.frame()), &|| child.is_unblocked(), None);
    }

    /// A child may wait for something that its parent does after a `taskyield`, so that runs none. But
    /// a parent may also poll for a child that no other thread is free to run. So one that goes on
    /// yielding, and makes no task meanwhile, does run its children in the end.
    pub(crate) fn taskyield(&self) {
        self.thread().poll_failed(self.state);
        if self.is(Mode::FRAMELESS) || self.frame().children.get() == 0 {
            return;
        }
        let (count, end) = self.yields.get();
        let count = if end == self.deque.end() || count >= YIELDS_UNTIL_RUN { count } else { 0 };
        self.yields.set((count.saturating_add(1), self.deque.end()));
        if count >= YIELDS_UNTIL_RUN {
            self.run_child();
        } else if count >= YIELDS_UNTIL_SLEEP {
            self.state.sleep_briefly();
        }
    }

    /// Runs a child of the running task, which has a frame, if one is at hand and may run inline.
    pub(crate) fn run_child(&self) {
        let mut search = self.search(Constraint::Children(self.frame()));
        self.inline(|| self.run_one(&mut search));
    }

    #[inline]
    pub(super) fn search<'a>(&self, constraint: Constraint<'a>) -> Search<'a> {
        let far_back = self.deque.end().wrapping_sub(usize::MAX / 4);
        let floor = constraint.frame().map_or(far_back, |frame| frame.mark.get());
        Search { constraint, scan: Scan::from(floor) }
    }

    /// Runs a task that is at hand, and says whether there was one.
    #[inline(never)]
    pub(super) fn run_one(&self, search: &mut Search<'_>) -> bool {
        self.find(search, true).map(|task| self.run(task)).is_some()
    }

    /// Runs tasks until `done`. After each sleep it calls `watch`.
    #[inline(never)]
    fn run_until(&self, constraint: Constraint<'_>, done: Condition<'_>, watch: Watch<'_>) {
        let (mut search, mut unreported, mut next) =
            (self.search(constraint), Unreported::default(), None);
        let mut level = self.deque.end();
        while !done() {
            if self.deque.growth_since(level) > PILE {
                next.take().into_iter().for_each(|task| self.completer().enqueue(task));
                unreported.report(self);
                self.run_oldest(&mut search, done);
                level = self.deque.end();
                continue;
            }
            let at_hand = next.take().or_else(|| self.take_newest(&mut search));
            let Some(task) =
                at_hand.or_else(|| self.wait_for_task(&mut search, &mut unreported, done, watch))
            else {
                break;
            };
            next = self.execute(task, &mut unreported);
            if let Some(other) = next.take_if(|next| !search.constraint.admits(next)) {
                self.completer().enqueue(other);
            }
        }
        unreported.report(self);
        if let Some(task) = next {
            self.completer().enqueue(task);
        }
    }

    /// Runs the member's oldest tasks, unless those make many more.
    ///
    /// Taking the newest keeps a tree's tasks few. But in a chain whose links are each made after some other
    /// tasks, it would leave all those others until the end.
    #[cold]
    #[inline(never)]
    fn run_oldest(&self, search: &mut Search<'_>, done: Condition<'_>) {
        let (start, Search { constraint, scan }) = (self.deque.end(), search);
        while !done()
            && self.deque.growth_since(start) < PILE / 32
            && self.team.priorities.len() == 0
            && let Some(task) =
                self.deque.take_older(self.state, scan, &|task| constraint.admits(task))
        {
            self.run(task);
        }
        self.deque.skip_holes(self.state);
    }

    /// The quick part of [`find_near`](Self::find_near).
    #[inline(always)]
    fn take_newest(&self, search: &mut Search<'_>) -> Option<Task> {
        let Search { constraint, scan } = search;
        let take = || self.deque.take(self.state, scan, &|task| constraint.admits(task));
        (self.team.priorities.len() == 0).then(take)?
    }

    /// Looks for a task, spins and sleeps, until there is one or the wait is `done`.
    #[inline(never)]
    fn wait_for_task(
        &self,
        search: &mut Search<'_>,
        unreported: &mut Unreported,
        done: Condition<'_>,
        watch: Watch<'_>,
    ) -> Option<Task> {
        let mut spinner = self.team.sleepers.spinner(self.index.into());
        let (mut gap, mut pause, mut sleeps) = (0, 0, 0);
        let mut found = self.find_near(search, true);
        if found.is_none() {
            unreported.report(self);
            self.withdraw(self.index.into());
            pause = self.patience.spins(self.state);
        }
        while found.is_none() && !done() {
            if pause == 0 {
                found = self
                    .find(search, self.is_turn_for_priorities())
                    .or_else(|| self.find_wider(search, sleeps));
                gap = (if self.is_team_large() { 4 * gap } else { 2 * gap } + 1)
                    .min(LONGEST_GAP * self.team.sleepers.size().div_ceil(16));
                pause = gap;
            } else if spinner.spin() {
                pause -= 1;
            } else {
                found = self.sleep(search.constraint, done, sleeps);
                (pause, sleeps) = (0, (sleeps + 1).min(LONG_STALL));
                watch.inspect(|watch| watch());
            }
        }
        found
    }

    /// Takes a task that a wait is not known to need, if it is time to.
    #[inline(never)]
    fn find_wider(&self, search: &mut Search<'_>, sleeps: u32) -> Option<Task> {
        let constraint = self.widened(search.constraint, sleeps)?;
        let admits = |task: &Task| constraint.admits(task);
        let own = || self.deque.take(self.state, &mut self.search(constraint).scan, &admits);
        let found = self.take_urgent(constraint).unwrap_or(None).or_else(own);
        search.scan.limit(self.deque.end());
        found.or_else(|| self.steal(constraint))
    }

    #[inline]
    fn widened<'a>(&self, constraint: Constraint<'a>, sleeps: u32) -> Option<Constraint<'a>> {
        let stall = match sleeps {
            0 => Stall::Brief,
            LONG_STALL => Stall::Long,
            _ => Stall::Slept,
        };
        constraint.frame()?;
        let has_events = self.team.shared.events.load(Relaxed) != 0;
        constraint.widened(stall, has_events, !self.thread().locks.is_empty())
    }

    /// Searches every queue from end to end, and sleeps if none has a task.
    #[cold]
    fn sleep(&self, constraint: Constraint<'_>, done: Condition<'_>, sleeps: u32) -> Option<Task> {
        let reason = if constraint.frame().is_some() { Reason::Taskwait } else { Reason::Barrier };
        let (sleepers, mut found) = (self.team.sleepers, None);
        let is_contended = core::cell::Cell::new(false);
        let timeout = Duration::from_millis(1 << (2 * sleeps.min(LONG_STALL - 1)));
        // A large team would queue for the locks. This member tries again soon instead.
        let note = |found: Result<Option<Task>, Contended>| {
            found.inspect_err(|Contended| is_contended.set(true)).unwrap_or(None)
        };
        let search = |constraint: Constraint<'_>| {
            let admits = |task: &Task| constraint.admits(task);
            let search = |index| {
                let deque = &self.team.members.member(index).deque;
                note(deque.search(self.state, !self.is_team_large(), &admits))
            };
            note(self.take_urgent(constraint)).or_else(|| self.try_all(sleeps >= 2, search))
        };
        sleepers.sleep(self.index.into(), reason, Some(timeout), &mut || {
            done() || !self.team.shared.overflow.is_empty() || {
                found = [Some(constraint), self.widened(constraint, sleeps)]
                    .into_iter()
                    .flatten()
                    .find_map(search);
                found.is_some() || is_contended.get()
            }
        });
        if found.is_none() && is_contended.get() {
            self.state.sleep_briefly();
        }
        found
    }

    fn find(&self, search: &mut Search<'_>, with_priorities: bool) -> Option<Task> {
        self.find_near(search, with_priorities).or_else(|| self.steal(search.constraint))
    }

    /// Takes a task from the team's queues or the member's own.
    #[inline(never)]
    fn find_near(&self, search: &mut Search<'_>, with_priorities: bool) -> Option<Task> {
        let constraint = search.constraint;
        let urgent = if with_priorities { self.take_urgent(constraint) } else { Ok(None) };
        urgent
            .unwrap_or(None)
            .or_else(|| {
                self.deque.take(self.state, &mut search.scan, &|task| constraint.admits(task))
            })
            .or_else(|| (!self.team.shared.overflow.is_empty()).then(|| self.adopt(constraint))?)
    }

    #[inline(always)]
    fn take_urgent(&self, constraint: Constraint<'_>) -> Result<Option<Task>, Contended> {
        if self.team.priorities.len() == 0 { Ok(None) } else { self.take_ranked(constraint) }
    }

    #[cold]
    fn take_ranked(&self, constraint: Constraint<'_>) -> Result<Option<Task>, Contended> {
        let (waits, admits) = (!self.is_team_large(), |task: &Task| constraint.admits(task));
        self.team.priorities.take(self.state, waits, &mut constraint.keys(), &admits)
    }

    /// Moves the team's overflow to the member's deque, but for one task that it may run.
    #[cold]
    fn adopt(&self, constraint: Constraint<'_>) -> Option<Task> {
        let mut found = None;
        for task in self.team.shared.overflow.take_all() {
            debug_assert!(task.flags.contains(Flags::EXTENDED));
            if found.is_none() && constraint.admits(&task) {
                found = Some(task);
            } else {
                self.completer().enqueue(task);
            }
        }
        found
    }

    fn steal(&self, constraint: Constraint<'_>) -> Option<Task> {
        let (admits, siblings) = (
            |task: &Task| constraint.admits(task),
            |a: &Task, b: &Task| a.parent == b.parent && a.group == b.group,
        );
        let victim = |index| &self.team.members.member(index).deque;
        let task =
            self.try_some(|index| victim(index).steal(self.state, &self.deque, &admits, siblings))?;
        self.patience.after_steal(self.state);
        // The victim may be flooded.
        self.deque.forget_room();
        // Each thief wakes the next, so that a burst of tasks soon has the whole team.
        if self.deque.len() != 0 {
            self.offer();
        }
        Some(task)
    }
}
