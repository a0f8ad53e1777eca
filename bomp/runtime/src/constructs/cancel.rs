//! `cancel` and `cancellation point`.

use crate::region::{Member, cancel_region};

/// What can be cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Construct {
    /// The innermost parallel region.
    Region,
    /// The loop or `sections` construct that the thread is in.
    Loop,
    /// The innermost task group.
    Group,
}

/// Cancels a construct if cancellation is enabled, and says whether it is.
pub fn activate(member: &Member, construct: Construct) -> bool {
    let is_enabled = member.runtime().options.cancellation;
    match construct {
        _ if !is_enabled => {}
        Construct::Region => abandon_region(member),
        Construct::Loop => member.team.region.cancellation.cancel_loop(member.barrier.tag()),
        Construct::Group => member.tasking.cancel_group(),
    }
    is_enabled
}

/// Cancels the region whether or not that is enabled, as this thread will come to no further barrier.
pub(crate) fn abandon_region(member: &Member) {
    cancel_region(member, member.barrier.tag());
}

/// Whether a construct has been cancelled. A task group has been if its region has.
pub fn is_active(member: &Member, construct: Construct) -> bool {
    let cancellation = &member.team.region.cancellation;
    match construct {
        Construct::Region => cancellation.is_region_cancelled(),
        Construct::Loop => cancellation.is_loop_cancelled(member.barrier.tag()),
        Construct::Group => member.tasking.is_group_cancelled(),
    }
}
