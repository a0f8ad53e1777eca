//! Running other tasks while waiting.
//!
//! Outside a barrier a suspended task lets its thread run only its own descendants, as OpenMP asks
//! of tied tasks. No wait can last for ever: a task that is needed is either running, or in a
//! queue; and before a member sleeps it searches every queue from end to end.
//!
//! A push wakes a sleeper without a fence, which would double its cost, and so may miss one that is
//! just falling asleep. Sleeps among tasks therefore have a time-out.

use core::time::Duration;

use bomp_backend::__private::Spinner;

use super::execute::Debt;
use super::job::{Flags, Job};
use crate::member::Member;
use crate::reference::Ref;
use crate::sleep::Topic;
use crate::sync::Relaxed;

/// Queues to look in at one go.
const VICTIMS: u32 = 8;
/// The most spins between two tries to steal. Each try takes lines from threads that have work.
const LONGEST_GAP: u32 = 32;

/// Which tasks a waiting member may run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reach {
    Descendants,
    Team,
}

impl Member {
    /// Waits for the running task's children.
    #[inline]
    pub fn taskwait(&self) {
        let frame = self.frame.get();
        if !self.is_frameless.get() && frame.children.outstanding() != 0 {
            self.await_count(&frame.children);
        }
    }

    /// Runs one ready descendant, if there is one.
    pub fn taskyield(&self) {
        if !self.is_frameless.get() && self.may_inline() {
            self.inlining(|| self.run_one());
        }
    }

    /// Waits for a count of the running task's descendants to come to zero.
    #[inline(never)]
    pub(super) fn await_count(&self, count: &super::count::Count) {
        let floor = Some(self.frame.get().mark.get());
        // Most waits end in this loop, with tasks that never left the member.
        while self.team.backlog.is_empty()
            && let Some(job) = self.deque.pop(self.state, floor)
        {
            // SAFETY: it was queued after the running task began, so it is a descendant.
            unsafe { self.run_now(job) };
            if count.outstanding() == 0 {
                return;
            }
        }
        self.help(Reach::Descendants, &|| count.outstanding() == 0, None);
    }

    /// Waits for all descendants of the implicit task.
    #[inline]
    pub(crate) fn finish_tasks(&self) {
        let frame = &*self.implicit;
        if frame.families.outstanding() != 0 || frame.group.get().is_some() {
            self.help(Reach::Team, &|| self.has_no_descendants(), None);
        }
        self.forget_dependences(frame);
    }

    /// Runs a ready job, and queues what it makes ready.
    ///
    /// # Safety
    ///
    /// As for `execute`.
    #[inline(always)]
    unsafe fn run_now(&self, job: Ref<Job>) {
        let mut debt = Debt::default();
        // SAFETY: the caller's promise.
        if let Some(next) = unsafe { self.execute(job, &mut debt) } {
            self.queue(next);
        }
        debt.pay(self);
    }

    /// The one copy of `run_now` for all but the hottest path.
    ///
    /// # Safety
    ///
    /// As for `execute`.
    #[inline(never)]
    pub(super) unsafe fn run_apart(&self, job: Ref<Job>) {
        // SAFETY: the caller's promise.
        unsafe { self.run_now(job) };
    }

    /// Runs a ready descendant, and says whether there was one.
    pub(super) fn run_one(&self) -> bool {
        let job = self.find_near(Reach::Descendants).or_else(|| self.steal(Reach::Descendants));
        // SAFETY: it was taken from a queue, and is a descendant.
        job.inspect(|&job| unsafe { self.run_apart(job) }).is_some()
    }

    /// Runs tasks until `done`. After each sleep it calls `watch`.
    #[inline(never)]
    pub(crate) fn help(&self, reach: Reach, done: &dyn Fn() -> bool, watch: Option<&dyn Fn()>) {
        self.own_frame();
        let mut spinner = Spinner::new(self.state, self.size());
        let (mut debt, mut next) = (Debt::default(), None);
        let (mut gap, mut idle, mut sleeps) = (0, 0, 0);
        while !done() {
            if let Some(job) = next.take().or_else(|| self.find_near(reach)) {
                self.signals.is_running.store(true, Relaxed);
                // SAFETY: it was taken from a queue or just made ready, and is within reach.
                next = unsafe { self.execute(job, &mut debt) };
                (gap, idle, sleeps) = (0, 0, 0);
                spinner.restart();
                continue;
            }
            debt.pay(self);
            self.signals.is_running.store(false, Relaxed);
            if idle >= gap {
                next = self.steal(reach);
                (gap, idle) = ((2 * gap + 1).min(LONGEST_GAP), 0);
            } else if spinner.spin() {
                idle += 1;
            } else {
                let topic = if reach == Reach::Team { Topic::AnyTask } else { Topic::OwnTasks };
                let timeout = Duration::from_millis(1 << (2 * sleeps));
                self.doze(topic, Some(timeout), &mut || {
                    done() || {
                        next = self.search(reach);
                        next.is_some()
                    }
                });
                sleeps = (sleeps + 1).min(4);
                watch.inspect(|watch| watch());
            }
        }
        debt.pay(self);
        self.signals.is_running.store(self.in_explicit_task(), Relaxed);
        if let Some(job) = next {
            self.put_back(job);
        }
    }

    /// Deals with a job that was found just as the wait ended.
    #[cold]
    fn put_back(&self, job: Ref<Job>) {
        if job.flags.contains(Flags::EXTRA) || self.deque.has_room(self.state) {
            self.queue(job);
        } else {
            // SAFETY: it was within reach a moment ago, and the running task is still suspended.
            unsafe { self.run_apart(job) };
        }
    }

    /// Offers a ready job to the team. A plain one needs room in the member's queue.
    #[inline]
    pub(super) fn queue(&self, job: Ref<Job>) {
        let is_urgent = job.extra().is_some_and(|extra| extra.rank != 0 || extra.has_run.get());
        if !is_urgent && self.deque.has_room(self.state) {
            // SAFETY: there is room.
            unsafe { self.push(job) };
        } else {
            self.team.post(job);
        }
    }

    /// # Safety
    ///
    /// There is room in the member's queue.
    #[inline(always)]
    pub(super) unsafe fn push(&self, job: Ref<Job>) {
        // SAFETY: the caller's promise.
        unsafe { self.deque.push(job) };
        if self.team.sleepers.load(Relaxed) != 0 {
            self.wake_a_thief();
        }
    }

    #[cold]
    fn wake_a_thief(&self) {
        let _ = self.team.ring_about(Topic::AnyTask, 1) || self.team.ring_about(Topic::OwnTasks, 1);
    }

    fn may_run(&self, reach: Reach) -> impl Fn(&Job) -> bool + Copy {
        let frame = self.frame.get();
        move |job| reach == Reach::Team || job.parent.descends_from(&frame)
    }

    /// Takes a task from the member's own queue or the backlog.
    #[inline(always)]
    fn find_near(&self, reach: Reach) -> Option<Ref<Job>> {
        let floor = (reach == Reach::Descendants).then(|| self.frame.get().mark.get());
        let backlog = &self.team.backlog;
        let listed = || backlog.take(self.state, self.may_run(reach));
        let own = || self.deque.pop(self.state, floor);
        if backlog.is_empty() {
            own()
        } else if self.runtime().options.max_priority > 0 {
            listed().or_else(own)
        } else {
            own().or_else(listed)
        }
    }

    fn steal(&self, reach: Reach) -> Option<Ref<Job>> {
        let size = self.size();
        let surplus = |job| {
            // SAFETY: there is room. A sibling of a task within reach is within reach.
            self.deque.has_room(self.state).then(|| unsafe { self.deque.push(job) }).is_some()
        };
        for _ in 0..size.min(VICTIMS) {
            let index = if self.victim.get() < size { self.victim.get() } else { 0 };
            // SAFETY: the index is in the region.
            let victim = unsafe { self.team.member(index) };
            if index != self.index
                && let Some(job) = victim.deque.steal(self.state, self.may_run(reach), surplus)
            {
                // Each thief wakes the next, so that a burst of tasks soon has the whole team.
                if self.team.sleepers.load(Relaxed) != 0 && self.deque.len() != 0 {
                    self.wake_a_thief();
                }
                return Some(job);
            }
            self.victim.set(index + 1);
        }
        None
    }

    #[cold]
    fn search(&self, reach: Reach) -> Option<Ref<Job>> {
        let wanted = self.may_run(reach);
        let queued = self.team.members().find_map(|member| member.deque.search(self.state, wanted));
        queued.or_else(|| self.team.backlog.take(self.state, wanted))
    }
}
