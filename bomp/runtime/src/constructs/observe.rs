//! The events that only a front end knows of, and what tools ask of the runtime.

use crate::events::{Caller, Endpoint, Event, ThreadView, Wait, Work, is_observed};
pub use crate::region::end_threads;
use crate::region::{Member, ThreadRecord};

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

/// Notes where the running task has called the runtime from, for the events that follow.
#[inline]
pub fn note_caller(thread: &ThreadRecord, caller: Caller) {
    thread.view().task.get().inspect(|task| task.caller.set(caller));
}
