//! `parallel`, `barrier` and `single`.

use core::ffi::c_void;

use crate::events::{Activity, Event, during, raise};
use crate::region::{self, Member, Region};

/// Runs a region, and returns the size of its team.
///
/// # Safety
///
/// The body may be called with the data on many threads.
#[inline]
pub unsafe fn run(member: &'static Member, region: &Region) -> u32 {
    // SAFETY: the caller vouches for the body, which returns with the primary member active again.
    unsafe {
        let primary = begin(member, region);
        (region.body)(region.data);
        let size = primary.size();
        end(primary);
        size
    }
}

/// Starts a region's workers, and returns the caller's member in their team.
///
/// # Safety
///
/// As for [`run`]. The caller does its own share and then calls [`end`].
#[inline]
pub unsafe fn begin(member: &'static Member, region: &Region) -> &'static Member {
    debug_assert!(member.thread().active() == member);
    raise(Event::Begin(Activity::Parallel));
    // SAFETY: the conditions are the same.
    unsafe { region::fork(member, region) }
}

/// Ends a region, once all its threads and tasks are done.
///
/// # Safety
///
/// The member came from [`begin`], and is not used again.
#[inline]
pub unsafe fn end(primary: &Member) {
    debug_assert!(primary.thread().active() == primary && primary.index() == 0);
    // SAFETY: `begin` had it from `fork`.
    unsafe { region::join(primary) };
    raise(Event::End(Activity::Parallel));
}

/// Waits for the team's threads and tasks. Returns false at once if the region is cancelled.
#[inline]
pub fn barrier(member: &Member) -> bool {
    during(Activity::Barrier, || region::barrier(member, None))
}

/// As [`barrier`], in a team whose threads cannot be trusted to come. While it waits, it calls `watch` now
/// and then.
pub(crate) fn watchful_barrier(member: &Member, watch: &dyn Fn()) -> bool {
    during(Activity::Barrier, || region::barrier(member, Some(watch)))
}

/// Whether this thread is the first to come to a `single` construct.
#[inline]
pub fn single(member: &Member) -> bool {
    member.worksharing.single()
}

/// `single copyprivate`. Returns `None` to the first thread, which must then [`broadcast`]. The others
/// wait for what it gives.
pub fn single_or_receive(member: &Member) -> Option<*mut c_void> {
    member.worksharing.single_or_receive()
}

/// Gives the other threads of a `single copyprivate` a pointer.
pub fn broadcast(member: &Member, data: *mut c_void) {
    member.worksharing.broadcast(data);
}

/// `copyprivate` after a plain [`single`]. One thread has a pointer, and all return it.
pub fn share(member: &Member, own: Option<*mut c_void>) -> *mut c_void {
    member.worksharing.share(own)
}
