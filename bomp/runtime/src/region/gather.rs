//! Combining the members' partial results of a reduction, along the barrier's tree.
//!
//! A member waits for each of its children to offer a pointer, combines that child's data into its own,
//! and takes the pointer away again. Then it makes its own offer. So a member's offer is null except
//! while its parent has still to use it, and the order of combination depends only on the team's size.
//!
//! Each change of an offer that is waited for is followed by a look at the sleepers, as they require.

use core::ffi::c_void;
use core::ptr;

use bomp_backend::__private::Node;
use bomp_backend::__private::sync::{Acquire, SeqCst};

use super::synchronise::wait_as_in_barrier;
use super::team::Member;
use crate::events::{Endpoint, Event, is_observed};

/// Gives `combine` the data of each child, once that holds all its descendants'. Unless `stays`, it returns
/// only when the caller's own data has been used.
///
/// The region cannot be cancelled, and `data` is not null. A caller that `stays` goes on to a barrier.
pub(crate) fn gather(
    member: &Member,
    data: *mut c_void,
    stays: bool,
    combine: &dyn Fn(*mut c_void),
) {
    let (team, index) = (member.team, member.index());
    let (parent, node) = Node::root(member.size(), member.state().processors()).find(index);
    let wake = |other: u32| {
        if team.sleepers.any() {
            team.sleepers.wake(other);
        }
    };
    let raise = |event: Event<'_>| is_observed().then(|| member.view().raise(&event));
    // Pairs with the swaps below.
    let offer_of = |other: u32| team.member(other).signals.offer.load(Acquire);
    for child in node.children() {
        wait_as_in_barrier(member, || !offer_of(child).is_null());
        let offer = offer_of(child);
        raise(Event::Acquire(offer.addr()));
        raise(Event::Reduction(Endpoint::Begin));
        combine(offer);
        raise(Event::Reduction(Endpoint::End));
        raise(Event::Release(offer.addr()));
        team.member(child).signals.offer.swap(ptr::null_mut(), SeqCst);
        if !stays {
            wake(child);
        }
    }
    if index != 0 {
        raise(Event::Release(data.addr()));
        member.signals.offer.swap(data, SeqCst);
        wake(parent.index());
        wait_as_in_barrier(member, || stays || offer_of(index).is_null());
        raise(Event::Acquire(data.addr()));
    }
}
