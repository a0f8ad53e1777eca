//! Making tasks.

use core::alloc::Layout;
use core::ffi::c_void;
use core::ptr::NonNull;

use bomp_backend::__private::sync::Relaxed;

use super::depend::Table;
use super::frame::Flags;
use super::free_list::Class;
use super::state::{Mode, Tasking};
use super::task::{Body, Closure, Header, Shape, Task, plain_class};
use crate::console::fatal;
use crate::dependences::Dependences;
use crate::events::{Event, TaskView, Wait, is_observed};

/// The clauses of a task.
#[derive(Clone, Copy, Default)]
pub struct Clauses<'a> {
    /// `if(false)`: its parent is suspended until its body has run.
    pub is_undeferred: bool,
    /// `final(true)`.
    pub is_final: bool,
    /// `detach`: it is complete only when its event has been fulfilled.
    pub is_detached: bool,
    /// Its data holds objects that its body destroys, so it cannot be discarded.
    pub has_objects: bool,
    /// When it is allocated: it may be submitted with dependences or a priority that are not yet known.
    pub has_more_to_come: bool,
    /// `priority`.
    pub priority: u32,
    /// `depend`.
    pub dependences: Option<&'a dyn Dependences>,
}

/// A task that has been allocated, and must now be given its data and submitted.
#[must_use]
#[repr(transparent)]
pub struct NewTask(pub(super) Task);

impl NewTask {
    /// Where its data goes.
    #[inline]
    pub fn data(&self) -> *mut c_void {
        self.0.data()
    }

    /// What a tool will see of it, if the runtime is observed. A front end adds what it knows.
    #[inline(always)]
    pub fn view(&self) -> Option<&TaskView> {
        self.0.view()
    }

    /// The handle of its event, if it is detached.
    pub fn event(&self) -> *mut c_void {
        self.0.event()
    }
}

impl Tasking<'_> {
    #[inline(always)]
    fn header(&self, body: Body, flags: Flags, class: Option<Class>) -> Header {
        let (parent, group) = (self.current.get(), self.frame().group().map(NonNull::from));
        Header { body, parent, group, epoch: self.epoch.get(), home: self.index, flags, class }
    }

    /// Whether a child of the running task with no clauses would inherit nothing but its group.
    #[inline(always)]
    fn passes_nothing_on(&self) -> bool {
        (self.frame().flags.get() - Flags::IN_GROUP).is_empty()
    }

    /// Queues a task with no clauses, if all is at hand for that, after letting `amend` change the copy
    /// of its data. Otherwise it gives the closure back.
    #[inline(always)]
    pub(crate) fn try_defer(
        &self,
        closure: Closure,
        amend: impl FnOnce(*mut c_void),
    ) -> Result<(), Closure> {
        if self.mode.get().is_empty()
            && self.passes_nothing_on()
            && self.deque.has_known_room()
            && let Some(class) = plain_class(closure.layout())
            && let Some(block) = self.free.pop(class)
        {
            let flags = self.frame().flags.get() & Flags::IN_GROUP;
            // SAFETY: the block is unused, and its class has room for the data. It is counted next.
            let task = unsafe {
                let task = Task::plain(block, self.header(closure.body(), flags, Some(class)));
                let data = task.data();
                task.count();
                closure.copy_to(data);
                amend(data);
                task
            };
            self.push(task);
            return Ok(());
        }
        Err(closure)
    }

    /// Runs a task with no clauses at once, if its parent is running inline and the team is still flooded.
    /// Otherwise it gives the closure back.
    #[inline(always)]
    pub(crate) fn try_inline(&self, closure: Closure) -> Result<(), Closure> {
        if self.is(Mode::FRAMELESS) && self.may_go_on_inline() {
            self.run_frameless(closure);
            return Ok(());
        }
        Err(closure)
    }

    /// Makes a task with no clauses that [`try_defer`](Self::try_defer) has refused.
    #[inline(always)]
    pub(crate) fn spawn_plain(&self, closure: Closure) {
        if self.passes_nothing_on()
            && !(self.has_room(false) && self.try_own_frame())
            && let Some(permit) = self.inline_permit()
        {
            self.run_inline(permit, || self.run_frameless(closure));
            self.run_initial_tasks();
        } else if let Err(closure) = self.try_defer(closure, |_| {}) {
            self.spawn(closure, &Clauses::default());
        }
    }

    /// Runs a task whose only clause is `if(false)`.
    #[inline(always)]
    pub(crate) fn run_undeferred(&self, closure: Closure) {
        if !self.passes_nothing_on() {
            return self.spawn(closure, &Clauses { is_undeferred: true, ..Clauses::default() });
        }
        self.run_frameless(closure);
        self.run_initial_tasks();
    }

    /// Makes a task with any clauses but `detach`.
    #[inline(never)]
    pub(crate) fn spawn(&self, closure: Closure, clauses: &Clauses<'_>) {
        debug_assert!(!clauses.is_detached);
        if self.discards_new_tasks() {
            return;
        }
        let flags = self.flags_for(clauses);
        // With no table there is no earlier sibling to wait for, and a task that runs at once is
        // complete before any later one is made.
        let is_ready = clauses.dependences.is_none() || self.frame().table().is_none();
        let has_room = || self.has_room(flags.contains(Flags::RANKED));
        let allocate = || self.try_allocate(closure.body(), closure.layout(), flags, clauses);
        let outcome = if !is_ready || is_observed() {
            Ok(allocate().unwrap_or_else(|| self.make_room(&allocate)))
        } else if self.is_undeferred(clauses) {
            Err(None)
        } else if let Some(permit) = (!has_room()).then(|| self.inline_permit()).flatten() {
            Err(Some(permit))
        } else if let Some(task) = allocate() {
            Ok(task)
        } else if let Some(permit) = self.inline_permit() {
            Err(Some(permit))
        } else {
            let task = self.patiently(allocate).ok_or_else(|| self.last_resort());
            task.or_else(|permit| {
                permit.map_or_else(|| Ok(self.make_room(&allocate)), |p| Err(Some(p)))
            })
        };
        match outcome {
            // SAFETY: the record was made for the closure's layout, and `Closure::new` vouches for a
            // call with the copy.
            Ok(task) => unsafe {
                closure.copy_to(task.data());
                return self.submit(NewTask(task), clauses);
            },
            Err(Some(permit)) => self.run_inline(permit, || self.run_included(closure, flags)),
            Err(None) => self.run_included(closure, flags),
        }
        self.run_initial_tasks();
    }

    /// Whether a new task would be cancelled before it began.
    #[inline]
    pub(crate) fn discards_new_tasks(&self) -> bool {
        self.frame().flags.get().contains(Flags::CHECKED) && self.is_group_cancelled()
    }

    #[inline(always)]
    fn is_undeferred(&self, clauses: &Clauses<'_>) -> bool {
        clauses.is_undeferred || self.in_final()
    }

    #[inline(always)]
    fn flags_for(&self, clauses: &Clauses<'_>) -> Flags {
        let mut flags = self.own_frame().flags.get();
        let may_have_priority = clauses.priority != 0 || clauses.has_more_to_come;
        flags.set(Flags::FINAL, clauses.is_final || flags.contains(Flags::FINAL));
        flags.set(Flags::KEPT, clauses.has_objects || clauses.is_detached);
        flags.set(Flags::DETACHED, clauses.is_detached);
        flags.set(Flags::RANKED, may_have_priority && self.team.max_priority != 0);
        flags
    }

    /// Allocates a child with no clauses, if all is at hand for that.
    #[inline(always)]
    pub(crate) fn try_allocate_plain(&self, body: Body, data: Layout) -> Option<NewTask> {
        let is_at_hand = !self.is(Mode::FRAMELESS)
            && self.passes_nothing_on()
            && self.deque.is_reserved()
            && !is_observed();
        let class = plain_class(data).filter(|_| is_at_hand)?;
        let block = self.free.pop(class)?;
        let header = self.header(body, self.frame().flags.get(), Some(class));
        // SAFETY: the block is unused and of that class, and the caller submits the task.
        Some(NewTask(unsafe { Task::plain(block, header) }))
    }

    /// Queues a task that has no clauses, if all is at hand for that. Otherwise it gives the task back.
    ///
    /// # Safety
    ///
    /// As for [`submit`](Self::submit).
    #[inline(always)]
    pub(crate) unsafe fn try_submit_plain(&self, NewTask(task): NewTask) -> Result<(), NewTask> {
        let is_plain = (task.flags - Flags::IN_GROUP).is_empty();
        if !(is_plain && self.mode.get().is_empty() && self.deque.has_known_room()) {
            return Err(NewTask(task));
        }
        task.count();
        self.push(task);
        Ok(())
    }

    /// Allocates a child of the running task.
    pub(crate) fn allocate(&self, body: Body, data: Layout, clauses: &Clauses<'_>) -> NewTask {
        let flags = self.flags_for(clauses);
        let allocate = || self.try_allocate(body, data, flags, clauses);
        NewTask(allocate().unwrap_or_else(|| self.make_room(&allocate)))
    }

    #[inline(never)]
    fn try_allocate(
        &self,
        body: Body,
        data: Layout,
        flags: Flags,
        clauses: &Clauses<'_>,
    ) -> Option<Task> {
        // A plain task can wait nowhere but in the deque.
        let is_plain = !flags.intersects(Flags::OWN_CONTROLS | Flags::DETACHED | Flags::RANKED)
            && clauses.dependences.is_none()
            && !clauses.has_more_to_come
            && !is_observed()
            && self.deque.reserve(self.state);
        if let Some(class) = plain_class(data).filter(|_| is_plain) {
            let block = self.free.allocate(self.state, class)?;
            // SAFETY: the block is unused and of that class, and the caller submits the task.
            return Some(unsafe { Task::plain(block, self.header(body, flags, Some(class))) });
        }
        let table = self.frame().table();
        let edges = clauses.dependences.map_or(0, |list| Table::edges_needed(table, list));
        let Some(shape) = Shape::new(flags, edges, data) else {
            fatal(self.state.backend(), format_args!("a task needs too much memory"));
        };
        let block = match shape.class() {
            Some(class) => self.free.allocate(self.state, class),
            None => self.state.alloc(shape.layout),
        }?;
        let (header, team) = (self.header(body, flags, shape.class()), NonNull::from(self.team));
        // SAFETY: the block is unused and fits the shape, which is for these flags. They have
        // `OWN_CONTROLS` from the frame. The caller submits the task.
        Some(unsafe { Task::extended(block, header, shape, self.own_controls(), team.cast()) })
    }

    /// Frees a task of the team that has not been submitted, and so is counted nowhere.
    #[inline]
    pub(crate) fn discard(&self, NewTask(task): NewTask) {
        let home = task.home;
        if let Some(blocks) = task.free(self.state) {
            self.completer().release(blocks, home);
        }
    }

    /// Hands a task over, to be run now or later.
    ///
    /// # Safety
    ///
    /// The running task allocated it, with the same clauses but for what was yet to come, and is in the
    /// same group. Any thread of the team may call its body with the data that it now has.
    pub(crate) unsafe fn submit(&self, NewTask(mut task): NewTask, clauses: &Clauses<'_>) {
        debug_assert!(task.parent() == self.frame().as_parent(self.index));
        if self.is(Mode::UNUSED) {
            self.start_scheduler();
        }
        if self.is(Mode::INITIAL) && task.flags.contains(Flags::EXTENDED) {
            self.unstarted.set(self.unstarted.get() + 1);
        }
        if clauses.priority != 0 {
            task.set_priority(clauses.priority.min(self.team.max_priority));
        }
        if task.flags.contains(Flags::DETACHED) {
            self.team.shared.events.fetch_add(1, Relaxed);
        }
        task.view().inspect(|view| self.report_creation(&task, view, clauses));
        task.count();
        let (body, is_undeferred) = (task.body, self.is_undeferred(clauses));
        let is_ready = clauses
            .dependences
            .is_none_or(|list| self.add_dependences(&mut task, list, is_undeferred));
        if is_undeferred {
            if let Some(child) = task.dependent().filter(|_| !is_ready) {
                let wait = || self.wait_for_predecessors(child);
                match is_observed() {
                    true => {
                        self.thread_view().during(|end| Event::Wait(end, Wait::Dependences), wait)
                    }
                    false => wait(),
                }
            }
            self.run(task);
        } else if !is_ready {
            // It belongs to its predecessors, and may be complete already.
            self.hold_back(body);
        } else if self.has_room(task.has_priority()) {
            self.completer().enqueue(task);
        } else if let Some(permit) = self.inline_permit() {
            self.run_inline(permit, || self.run(task));
        } else if task.flags.contains(Flags::EXTENDED)
            || self.patiently(|| self.deque.reserve(self.state).then_some(())).is_some()
        {
            self.completer().enqueue(task);
            self.hold_back(body);
        } else {
            // The constructors of its data made tasks of their own, which took its room.
            self.run(task);
        }
        self.run_initial_tasks();
    }

    /// Enters a new child in the running task's table, and says whether it is ready.
    fn add_dependences(&self, task: &mut Task, list: &dyn Dependences, is_awaited: bool) -> bool {
        let frame = self.frame();
        let edges = Table::edges_needed(frame.table(), list);
        let part = task.reserve_edges(self.state, edges);
        let is_ready = self.with_allocator(|allocator| {
            let table = frame.table.get().unwrap_or_else(|| Table::create(allocator));
            frame.table.set(Some(table));
            // SAFETY: the table is the running task's. The child has that room, has been counted, and
            // is freed only after `release_dependents`.
            unsafe { table.as_ref().add(part, edges, list, is_awaited, allocator) }
        });
        if let Some(group) = frame.own_group().filter(|_| !is_ready) {
            group.has_dependences.set(true);
        }
        is_ready
    }
}
