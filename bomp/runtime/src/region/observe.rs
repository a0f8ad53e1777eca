//! The events of threads, regions and implicit tasks.

use bomp_backend::ScheduleKind;

use super::team::{Member, ThreadRecord};
use crate::events::Endpoint::{Begin, End};
use crate::events::{Caller, Event, RegionView, TaskView, ThreadView, Traits, Wait, Work};
use crate::worksharing::Loop;

/// Makes `task` an implicit or initial task of `region`, and the running one.
#[inline(never)]
pub(super) fn begin_implicit(
    thread: &ThreadView,
    (task, region): (&'static TaskView, &'static RegionView),
    traits: Traits,
    index: u32,
    exit_frame: usize,
) {
    task.prepare(thread.new_id(), region, traits);
    thread.push(task, index, exit_frame);
    thread.raise(&Event::Implicit(Begin));
}

pub(super) fn end_implicit(thread: &ThreadView) {
    thread.end_work();
    thread.raise(&Event::Implicit(End));
    thread.pop();
}

/// For a thread of the program's own, whose pointer has just been set.
#[cold]
pub(super) fn begin_initial_thread(member: &'static Member) {
    let (thread, views) = (member.view(), &*member.views);
    thread.begin(true);
    views.implied.prepare(thread, 0, 1);
    begin_implicit(thread, (&views.task, &views.implied), Traits::INITIAL, 0, 0);
}

/// For the same, when it is outside all regions. Its views stay, as it may go on.
#[cold]
pub(crate) fn end_initial_thread(thread: &ThreadRecord) {
    let view = thread.view();
    view.end_work();
    view.raise(&Event::Implicit(End));
    view.raise(&Event::Thread(End));
}

/// For each thread of a team, as it enters a region.
#[inline(never)]
pub(super) fn enter_region(member: &'static Member, exit_frame: usize) {
    let Some(outer) = member.team.region.outer.get() else { return };
    let mut traits = Traits::IMPLICIT;
    if member.size() == 1 {
        traits |= Traits::UNDEFERRED;
    } else {
        // SAFETY: the member is about to run its share. The closing barrier is where a tool sees it wait.
        unsafe { member.team.pool.request_epilogue(member.index()) };
    }
    let (task, region) = (&member.views.task, &outer.views.begun);
    begin_implicit(member.view(), (task, region), traits, member.index(), exit_frame);
    // A combined construct's loop has no call of its own.
    task.caller.set(Caller { address: region.address.get(), frame: exit_frame });
}

#[inline(never)]
pub(super) fn begin_sections(member: &Member, Loop { space, chunk, order, .. }: &Loop) {
    member.worksharing.begin_loop(*space, ScheduleKind::Dynamic, *chunk, *order);
    member.view().begin_work(Work::Sections, space.count());
}

/// Begins or ends the barrier that closes a region, and with that the implicit task.
#[inline(never)]
pub(super) fn close_region(member: &Member, is_done: bool) {
    let thread = member.view();
    thread.end_work();
    if member.size() > 1 {
        member.views.task.epoch.set(member.tasking.epoch());
        thread.raise(&Event::Wait(if is_done { End } else { Begin }, Wait::ClosingBarrier));
    }
    if is_done {
        end_implicit(thread);
    }
}
