//! The library routines that do more than read a field of the member.

use core::ops::Range;

use bomp_backend::Schedule;

use crate::controls::Controls;
use crate::region::{self, Member};
pub use crate::region::{capture_affinity, display_affinity};
use crate::settings::apply_late;

/// Changes the running task's control variables.
pub fn control(member: &Member, change: impl FnOnce(&mut Controls)) {
    let mut controls = member.controls();
    change(&mut controls);
    member
        .tasking
        .set_controls((controls != member.team.region.controls.get()).then_some(controls));
}

/// Takes a setting as `NAME=value`, if it is one that can still change.
pub fn apply_setting(member: &Member, setting: &str) {
    control(member, |controls| apply_late(member.state(), setting, &mut controls.task));
}

/// `OMP_SCHEDULE` if it was set, and whether it had a modifier.
#[inline]
pub fn schedule_setting(member: &Member) -> Option<(Schedule, bool)> {
    member.runtime().options.schedule
}

/// Whether the running task is an explicit one.
#[inline]
pub fn in_explicit_task(member: &Member) -> bool {
    member.tasking.in_explicit_task()
}

/// Whether the running task is final.
#[inline]
pub fn in_final(member: &Member) -> bool {
    member.tasking.in_final()
}

/// The thread's number among all the runtime's threads, which is the same in every team.
#[inline]
pub fn global_thread_number(member: &Member) -> u32 {
    let known = &member.thread().number;
    let number = known.get().unwrap_or_else(|| member.runtime().new_thread_number());
    known.set(Some(number));
    number
}

/// The place that the thread is bound to. If there are places and it has none, it takes one now.
pub fn place(member: &Member) -> Option<u32> {
    region::place(member)
}

/// The places that the teams which the thread starts may use.
pub fn partition(member: &Member) -> Range<u32> {
    region::partition(member).map_or(0..0, |partition| partition.places())
}

/// The processors that the thread may use now, or could if it were unbound.
pub fn processors(member: &Member) -> u32 {
    let mut count = 0;
    if member.runtime().options.places.is_none() {
        member.state().backend().affinity(&mut |_| count += 1);
    }
    if count == 0 { member.state().processors() } else { count }
}

/// Ends the idle workers that the caller would use. It fails inside a region.
pub fn pause(member: &Member) -> bool {
    let is_outside = member.position().level == 0;
    if is_outside {
        region::end_idle_teams(member);
    }
    is_outside
}
