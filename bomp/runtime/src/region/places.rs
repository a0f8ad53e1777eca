//! A member's place, and its partition of the places.

use super::team::Member;
use crate::topology::Partition;

/// The places that the teams which a member starts may use.
pub(crate) fn partition(member: &Member) -> Option<Partition> {
    let count = member.runtime().options.places.as_ref()?.count();
    let whole = || Partition::whole(member.thread().binding.place().unwrap_or(0), count);
    Some(member.partition.get().unwrap_or_else(whole))
}

/// The place that the thread is bound to. If there are places and it has none, it takes one now.
pub(crate) fn place(member: &Member) -> Option<u32> {
    let (binding, places) = (&member.thread().binding, member.runtime().options.places.as_ref());
    if let Some(places) = places.filter(|_| binding.place().is_none()) {
        binding.bind_first(member.state().backend(), places.iter());
    }
    binding.place()
}
