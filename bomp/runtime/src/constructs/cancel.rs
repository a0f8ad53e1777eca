//! `cancel` and `cancellation point`.

use super::observe::raise;
pub use crate::events::Construct;
use crate::events::Event;
use crate::region::{Member, cancel_region};

/// Cancels a construct if cancellation is enabled, and says whether it is.
pub fn activate(member: &Member, construct: Construct) -> bool {
    let is_enabled = member.runtime().options.cancellation;
    is_enabled.then(|| raise(member, Event::Cancel { construct, is_activated: true }));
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
    let is_active = match construct {
        Construct::Region => cancellation.is_region_cancelled(),
        Construct::Loop => cancellation.is_loop_cancelled(member.barrier.tag()),
        Construct::Group => member.tasking.is_group_cancelled(),
    };
    is_active.then(|| raise(member, Event::Cancel { construct, is_activated: false }));
    is_active
}
