//! The events that only a front end knows of, and what tools ask of the runtime.

use crate::events::{Caller, Endpoint, Event, ThreadView, Wait, Work, is_observed};
use crate::region::{self, Member, ThreadRecord};

/// Gives `report` the view of the member's thread, if the runtime is observed.
#[inline(always)]
pub fn with(member: &Member, report: impl FnOnce(&ThreadView)) {
    if is_observed() {
        report(member.view());
    }
}

/// Raises an event, if the runtime is observed.
#[inline(always)]
pub fn raise(member: &Member, event: Event<'_>) {
    with(member, |thread| thread.raise(&event));
}

/// Raises the two events of a wait around it, if the runtime is observed.
#[inline(always)]
pub(crate) fn waiting<R>(member: &Member, what: Wait, wait: impl FnOnce() -> R) -> R {
    raise(member, Event::Wait(Endpoint::Begin, what));
    let result = wait();
    raise(member, Event::Wait(Endpoint::End, what));
    result
}

/// Reports the start or the end of the making of a `taskloop`'s tasks.
#[inline(always)]
pub fn taskloop(member: &Member, endpoint: Endpoint, iterations: u64) {
    with(member, |thread| {
        thread.raise(&Event::Work(endpoint, Work::Taskloop, iterations, thread.caller().address))
    });
}

/// The view of a thread of an observed runtime.
#[inline]
pub fn view(thread: &ThreadRecord) -> &ThreadView {
    &thread.native.view
}

/// Notes where the running task has called the runtime from, for the events that follow.
#[inline]
pub fn note_caller(thread: &ThreadRecord, caller: Caller) {
    view(thread).task.get().inspect(|task| task.caller.set(caller));
}

/// If the calling thread is outside all regions: completes its tasks, ends its workers, and reports the end
/// of each and then its own. That is the last that a tool should take notice of.
pub fn end_threads(thread: &ThreadRecord) {
    if region::end_initial_task(thread, true) {
        region::end_idle_teams(thread.active());
        region::end_initial_thread(thread);
    }
}
