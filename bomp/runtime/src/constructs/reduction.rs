//! The `reduction` clause, for compilers that leave it to the runtime to combine the private copies.

use core::ffi::c_void;

use super::observe::waiting;
use crate::events::Wait;
use crate::region::{self, Member};

/// The largest team whose threads each update the variable. There that moves fewer cache lines than a
/// tree does, and makes no thread wait for another.
const SMALL_TEAM: u32 = 4;

/// Whether the team's reductions are to be made by [`combine`]. If not, each thread updates the variable.
#[inline]
pub fn uses_tree(member: &Member) -> bool {
    let options = &member.runtime().options;
    // A cancelled thread would leave with its copy while another was reading that.
    (member.size() > SMALL_TEAM || options.ordered_reductions) && !options.cancellation
}

/// Combines all threads' data into the primary thread's, along the barrier's tree. `add` combines another
/// thread's into the caller's. The data is not null, and the team [uses the tree](uses_tree).
///
/// If `barrier_follows`, the data must last until that barrier has been passed.
pub fn combine(
    member: &Member,
    data: *mut c_void,
    barrier_follows: bool,
    add: &dyn Fn(*mut c_void),
) {
    waiting(member, Wait::Reduction, || region::gather(member, data, barrier_follows, add));
}
