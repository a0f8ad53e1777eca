//! Running one task's body, in a frame.
//!
//! A task that runs inline mostly does nothing that needs a frame. So it begins *frameless*, and reads
//! that of its nearest ancestor that has one: it has the same group and control variables, and all its
//! children are complete. Anything else gives it a frame of its own, as a child of that ancestor.
//! Those between are waiting for it, and for nothing that it makes.

use core::ptr::NonNull;

use bomp_backend::__private::sync::Relaxed;

use super::complete::{Subtree, Unreported};
use super::depend::Table;
use super::frame::{Flags, Frame};
use super::free_list::{Allocator, Blocks, Class};
use super::group::Group;
use super::state::{Mode, Tasking};
use super::task::{Closure, Task};
use crate::controls::Controls;
use crate::native_thread::stack_pointer;

const FRAME: Class = Class::of::<Frame>();

impl Tasking<'_> {
    /// Lends the member's free lists, for records that cannot be done without.
    #[inline(always)]
    pub(super) fn with_allocator<R>(&self, user: impl FnOnce(&Allocator<'_>) -> R) -> R {
        let refill = |class| self.make_room(&|| self.free.allocate(self.state, class));
        user(&Allocator { lists: &self.free, refill: &refill })
    }

    /// Drops the table of a task that makes no more children, or whose children are all complete.
    #[inline(always)]
    pub(super) fn forget_dependences(&self, frame: &Frame) {
        if let Some(table) = frame.table.get() {
            frame.table.set(None);
            let refill = |_| unreachable!("freeing a table allocates nothing");
            // SAFETY: `submit` created it from this member's lists, and the frame had its only pointer.
            unsafe { Table::destroy(table, &Allocator { lists: &self.free, refill: &refill }) };
        }
    }

    /// The frame of a child that the running task is about to run, with no record.
    #[inline(always)]
    fn included_frame(&self, flags: Flags) -> Frame {
        let below = self.frame();
        let (parent, group) = (below.as_parent(self.index), below.group().map(NonNull::from));
        // SAFETY: the running task is suspended while the child runs, so its frame and group last.
        unsafe { Frame::new(Some(parent), Some(below), flags, group, self.deque.end()) }
    }

    /// Runs a body in a new frame. Returns the frame if the task has incomplete descendants.
    #[inline(always)]
    fn run_in(
        &self,
        frame: impl FnOnce() -> Frame,
        controls: impl FnOnce() -> Option<Controls>,
        body: impl FnOnce(),
    ) -> Option<NonNull<Frame>> {
        let Some(block) = self.free.pop(FRAME).or_else(|| self.allocate_patiently(FRAME)) else {
            self.run_on_stack(frame, controls, body);
            return None;
        };
        let block = block.cast::<Frame>();
        // SAFETY: the block is unused and of a frame's class. With no subtree, nothing refers to it.
        unsafe {
            block.write(frame());
            self.call(block.as_ref(), controls, body);
            if block.as_ref().subtrees.get() != 0 {
                return Some(block);
            }
            self.free.push(Blocks::of(block));
        }
        None
    }

    /// With no memory for a frame, a task has to outlast its descendants, as if it were a task group.
    #[cold]
    #[inline(never)]
    fn run_on_stack(
        &self,
        frame: impl FnOnce() -> Frame,
        controls: impl FnOnce() -> Option<Controls>,
        body: impl FnOnce(),
    ) {
        let frame = &frame();
        // SAFETY: the task is in the outer group, and the wait ends all use of the new one.
        unsafe {
            let group = Group::new(frame.group(), false, true);
            frame.set_group(Some(&group), true);
            self.call(frame, controls, || {
                body();
                self.wait_for_group(&group);
            });
        }
    }

    #[inline(always)]
    fn call(
        &self,
        frame: &Frame,
        controls: impl FnOnce() -> Option<Controls>,
        body: impl FnOnce(),
    ) {
        debug_assert!(!self.is(Mode::FRAMELESS));
        if let controls @ Some(_) = controls() {
            frame.set_controls(controls);
        }
        let outer = self.current.replace(frame.into());
        body();
        self.forget_dependences(frame);
        self.current.set(outer);
    }

    /// Runs a child of the running task at once, with no record.
    #[inline]
    pub(super) fn run_included(&self, closure: Closure, flags: Flags) {
        let (frame, controls) =
            (move || self.included_frame(flags), || self.frame().own_controls());
        if let Some(frame) = self.run_in(frame, controls, || closure.call()) {
            // SAFETY: `run_in` took it from the free lists, and its body has ended.
            unsafe { self.close_included(frame) };
        }
    }

    /// # Safety
    ///
    /// The frame came from `included_frame` and the free lists, its parent is running again, and its
    /// body has ended.
    unsafe fn close_included(&self, frame: NonNull<Frame>) {
        let parent = self.frame().as_parent(self.index);
        // SAFETY: the parent is running, and the subtree that is added here is the frame's.
        unsafe {
            parent.get().1.add();
            self.close(frame, Subtree::new(parent));
        }
    }

    /// Runs a child of the running task at once, which has no flags to pass on.
    #[inline(always)]
    pub(super) fn run_frameless(&self, closure: Closure) {
        let was_frameless = self.is(Mode::FRAMELESS);
        self.set_mode(Mode::FRAMELESS, true);
        closure.call();
        if !self.is(Mode::FRAMELESS) {
            // SAFETY: only `enter_included` clears the mode, and every frame since has been left.
            unsafe { self.leave_included() };
        }
        self.set_mode(Mode::FRAMELESS, was_frameless);
    }

    /// The running task's own frame.
    #[inline(always)]
    pub(super) fn own_frame(&self) -> &Frame {
        if self.is(Mode::FRAMELESS) {
            self.enter_included(Flags::empty());
        }
        self.frame()
    }

    /// Gives the running task its own frame, unless there is no memory.
    #[inline]
    pub(super) fn try_own_frame(&self) -> bool {
        if self.is(Mode::FRAMELESS) {
            let Some(block) = self.free.allocate(self.state, FRAME) else { return false };
            // SAFETY: it has just come from the lists with that class.
            self.free.push(unsafe { Blocks::new(block, FRAME) });
            self.enter_included(Flags::empty());
        }
        true
    }

    /// Makes a new child of the current frame current.
    #[inline(never)]
    fn enter_included(&self, flags: Flags) {
        let frame = self.with_allocator(|allocator| allocator.allocate(FRAME)).cast();
        // SAFETY: the block is unused, and is of a frame's class.
        unsafe { frame.write(self.included_frame(flags)) };
        self.current.set(frame);
        self.set_mode(Mode::FRAMELESS, false);
    }

    /// # Safety
    ///
    /// The current frame came from `enter_included`, and its task has ended.
    #[inline(never)]
    unsafe fn leave_included(&self) {
        let frame = self.current.get();
        self.forget_dependences(self.frame());
        let has_subtrees = self.frame().subtrees.get() != 0;
        let Some(parent) = self.frame().parent.get() else { return };
        self.current.set(parent.frame);
        // SAFETY: `enter_included` took it from the free lists, and only its subtrees refer to it.
        unsafe {
            if has_subtrees {
                self.close_included(frame)
            } else {
                self.free.push(Blocks::of(frame))
            }
        }
    }

    /// Begins an undeferred child of the running task, whose body the caller then calls itself.
    pub(crate) fn begin_undeferred(&self, is_final: bool) {
        let parent = self.own_frame();
        let flags = parent.flags.get();
        self.enter_included(if is_final { flags | Flags::FINAL } else { flags });
        self.frame().set_controls(parent.own_controls());
    }

    /// # Safety
    ///
    /// The running task came from [`begin_undeferred`](Self::begin_undeferred), and has ended.
    pub(crate) unsafe fn end_undeferred(&self) {
        // SAFETY: `begin_undeferred` entered the current frame.
        unsafe { self.leave_included() };
        self.run_initial_tasks();
    }

    /// A value that no other task has while this one runs.
    #[inline]
    pub(crate) fn task_identity(&self) -> *const () {
        core::ptr::from_ref(self.own_frame()).cast()
    }

    /// Gives the running task its own control variables, or the team's.
    pub(crate) fn set_controls(&self, controls: Option<Controls>) {
        self.own_frame().set_controls(controls);
    }

    /// Runs the body of a ready task, whose record is known to be plain or is not.
    #[inline(always)]
    fn run_body(&self, task: &Task, is_plain: bool) -> Option<NonNull<Frame>> {
        let frame = move || {
            let below = (task.parent == self.current.get()).then(|| self.frame());
            // SAFETY: a task keeps its parent and its group.
            unsafe {
                Frame::new(Some(task.parent()), below, task.flags, task.group, self.deque.end())
            }
        };
        // SAFETY: whoever submitted the task wrote its data, and vouched for a call with that. It is taken
        // from a queue once, so this is the only call.
        let body = move || unsafe { (task.body)(task.data()) };
        self.run_in(frame, move || if is_plain { None } else { task.controls() }, body)
    }

    /// Runs a ready task. Returns one that its end has made ready, which is in no queue.
    #[inline(always)]
    pub(super) fn execute(&self, task: Task, unreported: &mut Unreported) -> Option<Task> {
        unreported.report_unless_sibling(self, &task);
        if task.flags.intersects(Flags::EXTENDED | Flags::CHECKED) {
            return self.execute_any(task, unreported);
        }
        let frame = self.run_body(&task, true);
        // SAFETY: `run_in` took the frame from the free lists, and its body has ended.
        unsafe { self.retire(task, frame, unreported) };
        None
    }

    // A recursive program has this on its stack at each level, so all that it can leave to others, it does.
    #[inline(never)]
    fn execute_any(&self, task: Task, unreported: &mut Unreported) -> Option<Task> {
        let flags = task.flags;
        if self.is(Mode::INITIAL) && flags.contains(Flags::EXTENDED) {
            self.unstarted.set(self.unstarted.get() - 1);
        }
        let is_discarded = flags & (Flags::CHECKED | Flags::KEPT) == Flags::CHECKED
            && self.is_cancelled(task.group());
        task.view().inspect(|view| self.report_start(view, is_discarded, stack_pointer()));
        let frame = if is_discarded { None } else { self.run_body(&task, false) };
        task.view().inspect(|view| self.report_stop(&task, view));
        // SAFETY: `run_in` took the frame from the free lists, and its body has ended.
        unsafe { self.after_body(task, frame, unreported) }
    }

    /// # Safety
    ///
    /// The task's body has ended or been discarded, and the frame is the one that `run_in` returned.
    #[inline(never)]
    unsafe fn after_body(
        &self,
        mut task: Task,
        mut frame: Option<NonNull<Frame>>,
        unreported: &mut Unreported,
    ) -> Option<Task> {
        // SAFETY: the frame is from the free lists. A detached task is counted as a second subtree, for its
        // descendants.
        unsafe {
            if task.flags.contains(Flags::DETACHED) {
                let subtree = Subtree::new(task.parent());
                match frame.take() {
                    Some(frame) => self.close(frame, subtree),
                    None => self.completer().count_off(subtree, 0, 1),
                }
                task = task.finish_half()?.0;
                self.team.shared.events.fetch_sub(1, Relaxed);
            }
            let next = self.completer().release_dependents(&task);
            self.retire(task, frame, unreported);
            next
        }
    }

    /// Runs a ready task, and queues what it makes ready.
    #[inline(always)]
    pub(super) fn run_now(&self, task: Task) {
        let mut unreported = Unreported::default();
        if let Some(next) = self.execute(task, &mut unreported) {
            self.completer().enqueue(next);
        }
        unreported.report(self);
    }

    /// The one copy of `run_now` for all but the hottest path.
    #[inline(never)]
    pub(super) fn run(&self, task: Task) {
        self.run_now(task);
    }
}
