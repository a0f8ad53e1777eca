//! What follows when a task is complete: its dependents are released, its record is freed, and its
//! parent's counts go down.
//!
//! A member does this for the tasks that it has run. For a detached task whose event comes last, the
//! thread that fulfils the event does, and that may be in no team. The region cannot end before the
//! task has been counted off. That thread then still has a sleeper to wake, so it also counts itself in
//! the team's `fulfilling`, for which the region's end waits.

use core::ffi::c_void;
use core::ptr::NonNull;

use bomp_backend::__private::sync::{Relaxed, Release};

use super::depend::Unblocked;
use super::frame::{Flags, Frame, Parent};
use super::free_list::Blocks;
use super::observe::report_event;
use super::state::{Tasking, TeamTasks};
use super::task::Task;
use crate::native_thread::NativeThread;

/// The most completions that are reported together.
const BATCH: usize = 64;

/// Owns one of the subtrees that are counted at a parent, which keeps that alive.
pub(super) struct Subtree(Parent);

impl Subtree {
    /// # Safety
    ///
    /// One is counted there, which nothing else will count off.
    #[inline(always)]
    pub(super) unsafe fn new(parent: Parent) -> Self {
        Self(parent)
    }

    #[inline(always)]
    fn get(&self) -> (&Frame, &super::count::Count) {
        // SAFETY: a frame is freed, and a group ended, only once it counts no subtree.
        unsafe { self.0.get() }
    }
}

/// Complete siblings whose parent, on another member, has not yet been told.
///
/// Whoever waits for one of them also waits for the sibling that is running, so the news can go in
/// one piece. It must go before the member runs any other task, or stops running tasks.
#[derive(Default)]
pub(super) struct Unreported(Option<(Subtree, Blocks, usize)>);

/// A thread that completes tasks.
#[derive(Clone, Copy)]
pub(super) struct Completer<'a, 'team> {
    team: &'a TeamTasks<'team>,
    /// `None` for a thread that fulfils an event.
    member: Option<&'a Tasking<'team>>,
}

impl<'team> Tasking<'team> {
    #[inline(always)]
    pub(super) fn completer(&self) -> Completer<'_, 'team> {
        Completer { team: self.team, member: Some(self) }
    }

    /// Pushes a task for which the deque has room.
    #[inline(always)]
    pub(super) fn push(&self, task: Task) {
        self.deque.push(task);
        self.offer();
    }

    /// Lets thieves know that the deque has tasks.
    #[inline(always)]
    pub(super) fn offer(&self) {
        self.advertise();
        if self.team.sleepers.any_unordered() {
            self.wake_a_thief();
        }
    }

    #[cold]
    fn wake_a_thief(&self) {
        self.team.sleepers.wake_a_thief(self.index.into());
    }

    /// Leaves a frame to its descendants, who will count off its subtree.
    ///
    /// # Safety
    ///
    /// The frame came from this member's free lists, its body has ended, and the subtree is its own.
    #[inline(never)]
    pub(super) unsafe fn close(&self, frame: NonNull<Frame>, subtree: Subtree) {
        let subtree = self.skip_closed_ancestors(subtree);
        // SAFETY: the frame is the caller's until its count is closed. If that is zero then, the last
        // descendant has just completed, and nothing else refers to it.
        unsafe {
            frame.as_ref().parent.set(Some(subtree.0));
            frame.as_ref().is_closed.set(true);
            if frame.as_ref().subtrees.close() {
                self.free.push(Blocks::of(frame));
                self.completer().count_off(subtree, 0, 1);
            }
        }
    }

    /// Now and then, moves a subtree from a closed parent to the nearest ancestor that is open.
    ///
    /// Without that, a chain of tasks in which each makes the next would keep all its frames. Doing it
    /// always would have all threads update one counter. The choice is random, so that no pattern of
    /// tasks escapes it.
    fn skip_closed_ancestors(&self, subtree: Subtree) -> Subtree {
        self.random.set(self.random.get().wrapping_mul(1_664_525).wrapping_add(1_013_904_223));
        if !cfg!(loom) && self.random.get() >> 27 != 0 {
            return subtree;
        }
        let mut nearest = subtree.0;
        // SAFETY: the subtree keeps its parent, and a closed frame keeps its own, which it set before
        // it closed its count. The count that gains a subtree is one of those, so it is not zero.
        unsafe {
            while let Some(parent) = Frame::parent_of_closed(nearest) {
                nearest = parent;
            }
            if nearest == subtree.0 {
                return subtree;
            }
            nearest.get().1.add_shared();
        }
        self.completer().count_off(subtree, 0, 1);
        Subtree(nearest)
    }

    /// Frees the record of a complete task, and takes it off its parent's counts. With a frame that
    /// still has subtrees, the task's own subtree is left to that.
    ///
    /// # Safety
    ///
    /// The frame is the task's, as for [`close`](Self::close).
    #[inline(always)]
    pub(super) unsafe fn retire(
        &self,
        task: Task,
        frame: Option<NonNull<Frame>>,
        unreported: &mut Unreported,
    ) {
        let (subtree, completer) = (Subtree(task.parent()), self.completer());
        match (task.free(self.state), frame) {
            (Some(blocks), None) if subtree.0.home != self.index => {
                unreported.add(self, subtree, blocks);
            }
            (blocks, frame) => {
                if let Some(blocks) = blocks {
                    completer.release(blocks, subtree.0.home);
                }
                let Some(frame) = frame else { return completer.count_off(subtree, 1, 1) };
                completer.count_off(Subtree(subtree.0), 1, 0);
                // SAFETY: required of the caller above; the subtree has not been counted off.
                unsafe { self.close(frame, subtree) };
            }
        }
    }
}

impl Unreported {
    #[inline(always)]
    pub(super) fn report(&mut self, member: &Tasking<'_>) {
        if let Some((subtree, blocks, tasks)) = self.0.take() {
            member.completer().release(blocks, subtree.0.home);
            member.completer().count_off(subtree, tasks, tasks);
        }
    }

    /// To be called before the member runs a task.
    #[inline(always)]
    pub(super) fn report_unless_sibling(&mut self, member: &Tasking<'_>, task: &Task) {
        let must = |(subtree, blocks, tasks): &(Subtree, Blocks, usize)| {
            subtree.0 != task.parent() || Some(blocks.class()) != task.class || *tasks == BATCH
        };
        if self.0.as_ref().is_some_and(must) {
            self.report(member);
        }
    }

    #[inline(always)]
    fn add(&mut self, member: &Tasking<'_>, subtree: Subtree, block: Blocks) {
        debug_assert!(subtree.0.home != member.index);
        match &mut self.0 {
            Some((earlier, blocks, tasks)) => {
                debug_assert!(earlier.0 == subtree.0);
                blocks.append(block);
                *tasks += 1;
            }
            None => self.0 = Some((subtree, block, 1)),
        }
    }
}

impl<'team> Completer<'_, 'team> {
    #[inline(always)]
    fn own(&self, home: u16) -> Option<&Tasking<'team>> {
        self.member.filter(|member| member.index == home)
    }

    /// Gives blocks back to the member that they came from.
    #[inline(always)]
    pub(super) fn release(self, blocks: Blocks, home: u16) {
        match self.own(home) {
            Some(member) => member.free.push(blocks),
            None => self.team.members.member(home.into()).free.push_shared(blocks),
        }
    }

    fn wake(self, home: u16) {
        if self.team.sleepers.any() {
            self.team.sleepers.wake(home.into());
        }
    }

    /// Takes some children and some subtrees off a parent's counts. The caller owns that many, and
    /// with no subtree to take off, still owns one afterwards.
    #[inline(always)]
    pub(super) fn count_off(self, subtree: Subtree, children: usize, subtrees: usize) {
        let (frame, count) = subtree.get();
        if self.own(subtree.0.home).is_some() && !frame.is_closed.get() {
            frame.children.subtract(children);
            count.subtract(subtrees);
        } else {
            self.count_off_shared(subtree, children, subtrees);
        }
    }

    #[inline(never)]
    fn count_off_shared(self, mut subtree: Subtree, children: usize, mut subtrees: usize) {
        if children != 0 {
            subtree.get().0.children.subtract_shared(children);
        }
        while subtrees != 0 && subtree.get().1.subtract_shared(subtrees) {
            // The count was a closed frame's, and nothing refers to that now.
            let Some(parent) = subtree.get().0.parent.get() else { break };
            // SAFETY: `close` requires that the frame came from its home's free lists.
            self.release(unsafe { Blocks::of(subtree.0.frame) }, subtree.0.home);
            (subtree, subtrees) = (Subtree(parent), 1);
            if self.own(parent.home).is_some() && !subtree.get().0.is_closed.get() {
                return subtree.get().1.subtract(1);
            }
        }
        self.wake(subtree.0.home);
    }

    /// Offers a ready task to the team. A plain one needs room in the member's deque.
    #[inline]
    pub(super) fn enqueue(self, task: Task) {
        let state = self.team.sleepers.state();
        match self.member {
            _ if task.has_priority() => self.team.priorities.push(state, task),
            Some(member) if member.deque.reserve(state) => return member.push(task),
            _ => self.team.shared.overflow.push(task),
        }
        // No member answers for such a task, and not every sleeper may run it.
        self.team.sleepers.notify_all();
    }

    /// Lets go the tasks that waited only for a complete one. A member gets one of them to run next, if
    /// no priority comes first.
    #[inline]
    pub(super) fn release_dependents(self, task: &Task) -> Option<Task> {
        let mut next = None;
        let unblocked = |unblocked| match unblocked {
            Unblocked::Awaited => self.wake(task.home),
            Unblocked::Ready(part) => {
                // SAFETY: `submit` added that part to the table, and its last blocker has gone.
                let ready = unsafe { Task::from_dependent(part) };
                let is_first = self.member.is_some()
                    && !ready.has_priority()
                    && self.team.priorities.len() == 0;
                if let Some(other) = if is_first { next.replace(ready) } else { Some(ready) } {
                    self.enqueue(other);
                }
            }
        };
        // SAFETY: each caller has a complete task, which it frees next.
        unsafe { task.dependent()?.complete(|blocks| self.release(blocks, task.home), unblocked) };
        next
    }
}

/// Fulfils the event of a detached task, from any thread.
///
/// # Safety
///
/// `event` is null or came from the creation of a task, and is fulfilled once only.
pub(crate) unsafe fn fulfil(event: *mut c_void, thread: Option<&NativeThread>) {
    // SAFETY: a detached task's record stays until its event has been fulfilled.
    let Some(task) = (unsafe { Task::from_event(event) }) else { return };
    task.view().inspect(|view| report_event(&task, view, thread.map(|thread| &*thread.view)));
    let Some((task, team)) = task.finish_half() else { return };
    debug_assert!(task.flags.contains(Flags::DETACHED));
    // SAFETY: the team lasts until the task has been counted off, and then while `fulfilling` has this
    // thread. The last update is the last use.
    let team = || unsafe { team.cast::<TeamTasks<'_>>().as_ref() };
    // Counting the task off carries this to the region's end.
    team().shared.fulfilling.fetch_add(1, Relaxed);
    team().shared.events.fetch_sub(1, Relaxed);
    let (completer, subtree) = (Completer { team: team(), member: None }, Subtree(task.parent()));
    completer.release_dependents(&task);
    if let Some(blocks) = task.free(team().sleepers.state()) {
        completer.release(blocks, subtree.0.home);
    }
    completer.count_off(subtree, 1, 1);
    // Pairs with the Acquire in `end_region`.
    team().shared.fulfilling.fetch_sub(1, Release);
}
