//! `parallel`, `barrier` and `single`.

use core::ffi::c_void;

use super::observe::with;
use crate::events::{Endpoint, Event, RegionKind, RegionView, ThreadView, Wait, Work, is_observed};
use crate::native_thread::stack_pointer;
use crate::region::{self, Member, Region, ThreadRecord};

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
#[inline(always)]
pub unsafe fn begin(member: &'static Member, region: &Region) -> &'static Member {
    // SAFETY: the conditions are the same.
    unsafe { begin_as(member, region, RegionKind::Parallel) }
}

/// # Safety
///
/// As for [`begin`].
#[inline(always)]
pub(super) unsafe fn begin_as(
    member: &'static Member,
    region: &Region,
    kind: RegionKind,
) -> &'static Member {
    debug_assert!(member.thread().active() == member);
    if is_observed() {
        report_region(member, kind, region.code, region.threads, stack_pointer());
    }
    // SAFETY: the conditions are the same.
    unsafe { region::fork(member, region) }
}

#[inline(never)]
fn report_region(member: &Member, kind: RegionKind, code: usize, threads: u32, frame: usize) {
    let (thread, view) = (member.view(), &member.views.begun);
    view.prepare(thread, code, if threads == 0 { member.controls().task.threads } else { threads });
    view.kind.set(kind);
    view.exit_frame.set(if code == 0 { thread.caller().frame } else { frame });
    thread.raise(&Event::Region(Endpoint::Begin, view));
}

/// Ends a region, once all its threads and tasks are done.
///
/// # Safety
///
/// The member came from [`begin`], and is not used again.
#[inline]
pub unsafe fn end(primary: &Member) {
    debug_assert!(primary.thread().active() == primary && primary.index() == 0);
    let thread = is_observed().then(|| primary.thread());
    // SAFETY: `begin` had it from `fork`.
    unsafe { region::join(primary) };
    if let Some(outer) = thread.map(ThreadRecord::active) {
        outer.view().raise(&Event::Region(Endpoint::End, &outer.views.begun));
    }
}

/// Waits for the team's threads and tasks. Returns false at once if the region is cancelled.
#[inline]
pub fn barrier(member: &Member) -> bool {
    barrier_as(member, Wait::ExplicitBarrier)
}

/// As [`barrier`], for one that a tool is to see as another kind.
#[inline]
pub fn barrier_as(member: &Member, kind: Wait) -> bool {
    if is_observed() { observed_barrier(member, kind, None) } else { region::barrier(member, None) }
}

#[inline(never)]
fn observed_barrier(member: &Member, mut kind: Wait, watch: Option<&dyn Fn()>) -> bool {
    let (thread, wait) = (member.view(), || region::barrier(member, watch));
    // A `target` region has no view of its own, and its barriers are not those of the region around it.
    let is_own = |region: &RegionView| region.size.get() == member.size();
    let Some(task) = thread.task.get().filter(|task| task.region.get().is_some_and(is_own)) else {
        return wait();
    };
    // GCC makes no call at the end of a `single` construct.
    if thread.work() == Some(Work::SingleExecutor) {
        thread.end_work();
        kind = if kind == Wait::OtherBarrier { Wait::WorkshareBarrier } else { kind };
    }
    task.epoch.set(member.tasking.epoch());
    thread.during(|endpoint| Event::Wait(endpoint, kind), wait)
}

/// As [`barrier`], in a team whose threads cannot be trusted to come. While it waits, it calls `watch` now
/// and then.
pub(crate) fn watchful_barrier(member: &Member, watch: &dyn Fn()) -> bool {
    if is_observed() {
        return observed_barrier(member, Wait::ExplicitBarrier, Some(watch));
    }
    region::barrier(member, Some(watch))
}

/// Whether this thread is the first to come to a `single` construct.
#[inline]
pub fn single(member: &Member) -> bool {
    let is_first = member.worksharing.single();
    with(member, |thread| report_single(thread, is_first));
    is_first
}

#[inline(never)]
fn report_single(thread: &ThreadView, is_first: bool) {
    thread.begin_work(if is_first { Work::SingleExecutor } else { Work::SingleOther }, 1);
    if !is_first {
        thread.end_work();
    }
}

/// Tools know of no order between threads but that of the specification's constructs, so they are given a
/// barrier after a broadcast.
#[inline(always)]
fn show_broadcast(member: &Member) {
    if is_observed() {
        observed_barrier(member, Wait::OtherBarrier, None);
    }
}

/// `single copyprivate`. Returns `None` to the first thread, which must then [`broadcast`]. The others
/// wait for what it gives.
pub fn single_or_receive(member: &Member) -> Option<*mut c_void> {
    let received = member.worksharing.single_or_receive();
    with(member, |thread| report_single(thread, received.is_none()));
    received.inspect(|_| show_broadcast(member))
}

/// Gives the other threads of a `single copyprivate` a pointer.
pub fn broadcast(member: &Member, data: *mut c_void) {
    member.worksharing.broadcast(data);
    with(member, ThreadView::end_work);
    show_broadcast(member);
}

/// `copyprivate` after a plain [`single`]. One thread has a pointer, and all return it.
pub fn share(member: &Member, own: Option<*mut c_void>) -> *mut c_void {
    let data = member.worksharing.share(own);
    show_broadcast(member);
    data
}
