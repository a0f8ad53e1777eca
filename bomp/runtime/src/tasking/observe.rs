//! The events of explicit tasks.
//!
//! In an observed runtime every task has an extended record, with its view just before its data.

use super::frame::Flags;
use super::spawn::{Clauses, NewTask};
use super::state::{Tasking, TeamTasks};
use super::task::Task;
use crate::events::{Event, Outcome, TaskView, ThreadView, Traits, tell};

/// Reports a detached task's event, before anything follows from it.
#[cold]
pub(super) fn report_event(task: &Task, view: &TaskView, thread: Option<&ThreadView>) {
    // SAFETY: the team lasts until the task has been counted off, which is after its event.
    let Some(team) = task.team().map(|team| unsafe { team.cast::<TeamTasks<'_>>().as_ref() })
    else {
        return;
    };
    view.finish_half(team.sleepers.state(), |is_late| tell(thread, &Event::Fulfil(view, is_late)));
}

impl Tasking<'_> {
    #[inline(always)]
    pub(super) fn thread_view(&self) -> &ThreadView {
        &self.thread().view
    }

    /// The address of the group that a new child would be in, or zero.
    pub(crate) fn group_address(&self) -> usize {
        self.frame().group().map_or(0, |group| core::ptr::from_ref(group).addr())
    }

    /// How many barriers of the region the member has passed.
    pub(crate) fn epoch(&self) -> u32 {
        self.epoch.get()
    }

    #[inline(never)]
    pub(super) fn report_creation(&self, task: &Task, view: &TaskView, clauses: &Clauses<'_>) {
        let thread = self.thread_view();
        let Some(parent) = thread.task.get().filter(|_| !view.is(Traits::REPORTED)) else { return };
        view.id.set(thread.new_id());
        view.parent.set(parent.id.get());
        view.region.set(parent.region.get());
        view.group.set(task.group.map_or(0, |group| group.addr().get()));
        view.epoch.set(task.epoch);
        let mut traits = view.traits.get();
        traits.set(Traits::UNDEFERRED, clauses.is_undeferred || self.in_final());
        traits.set(Traits::FINAL, task.flags.contains(Flags::FINAL));
        traits.set(Traits::DETACHED, task.flags.contains(Flags::DETACHED));
        view.traits.set(traits);
        thread.raise(&Event::Create(view, clauses.dependences));
    }

    #[inline(never)]
    pub(super) fn report_start(&self, view: &'static TaskView, is_discarded: bool, frame: usize) {
        let thread = self.thread_view();
        if is_discarded {
            view.add(Traits::REPORTED);
            thread.raise(&Event::Discard(view));
        } else if !view.is(Traits::REPORTED) {
            thread.push(view, self.index.into(), frame);
            thread.raise(&Event::Start);
        }
    }

    #[inline(never)]
    pub(super) fn report_stop(&self, task: &Task, view: &TaskView) {
        if view.is(Traits::REPORTED) {
            return;
        }
        let thread = self.thread_view();
        thread.end_work();
        let whole =
            if self.is_cancelled(task.group()) { Outcome::Cancelled } else { Outcome::Complete };
        if view.is(Traits::DETACHED) {
            view.finish_half(self.state, |has_event| {
                thread.raise(&Event::Stop(if has_event { whole } else { Outcome::Detached }));
                view.add(Traits::REPORTED);
            });
        } else {
            thread.raise(&Event::Stop(whole));
        }
        thread.pop();
    }

    /// Reports an undeferred task whose body the program calls itself.
    pub(crate) fn report_undeferred_start(&self, NewTask(task): &NewTask) {
        if let Some(view) = task.view() {
            let clauses = Clauses { is_undeferred: true, ..Clauses::default() };
            self.report_creation(task, view, &clauses);
            self.report_start(view, false, self.thread_view().caller().frame);
        }
    }

    /// Reports the end of that.
    pub(crate) fn report_undeferred_stop(&self, NewTask(task): &NewTask) {
        task.view().inspect(|view| self.report_stop(task, view));
    }
}
