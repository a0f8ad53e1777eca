//! Worksharing loops and `sections`, with `ordered` regions and doacross dependences.

use core::alloc::Layout;
use core::ptr::NonNull;

use super::observe::{waiting, with};
use crate::events::{Event, Mutex, Needs, Step, ThreadView, Wait, Work, is_observed, needs};
use crate::region::{self, Member};
use crate::worksharing::{Chunk, Lanes, Loop, Order, Posts, SharedMemory};

/// Enters a loop. Every thread of the team gives the same one.
#[inline]
pub fn begin(member: &Member, construct: &Loop) {
    region::begin_loop(member, construct);
}

/// Enters a dynamic loop whose iterations are the sections of a construct.
#[inline]
pub fn begin_sections(member: &Member, construct: &Loop) {
    region::begin_sections(member, construct);
}

/// Enters a doacross loop, given how many iterations each of the nest's `depth` loops has.
pub fn begin_doacross(
    member: &Member,
    construct: &Loop,
    depth: usize,
    count: &dyn Fn(usize) -> u64,
) {
    begin(member, &Loop { order: Order::Doacross, ..*construct });
    member.worksharing.begin_doacross(depth, count);
}

/// The thread's next chunk, if there is one.
#[inline(always)]
pub fn next(member: &Member) -> Option<Chunk> {
    take(member).or_else(|| claim(member))
}

/// The part of [`next`] that makes no call: a chunk that the thread has claimed ahead.
#[inline(always)]
pub fn take(member: &Member) -> Option<Chunk> {
    member.worksharing.take_chunk()
}

/// The rest of [`next`], for when [`take`] has none.
#[inline]
pub fn claim(member: &Member) -> Option<Chunk> {
    if needs(Needs::CHUNKS) { claim_and_report(member) } else { member.worksharing.claim_chunk() }
}

#[inline(never)]
fn claim_and_report(member: &Member) -> Option<Chunk> {
    let (chunk, thread) = (member.worksharing.claim_chunk()?, member.view());
    let iterations = member.worksharing.iterations_in(chunk);
    thread.work().inspect(|&work| thread.raise(&Event::Chunk(work, chunk.start, iterations)));
    Some(chunk)
}

/// Leaves a loop, without waiting.
#[inline]
pub fn end(member: &Member) {
    member.worksharing.end_loop();
    with(member, ThreadView::end_work);
}

/// As [`end`], for a caller that does not know whether its loop is one that began here.
pub fn end_if_begun(member: &Member) {
    if member.worksharing.is_in_loop() {
        end(member);
    }
}

/// Runs the thread's part of an `auto` loop that is the whole of its region.
#[inline]
pub(crate) fn run_in_lanes(member: &Member, lanes: &Lanes, chunks: usize, body: impl FnMut(usize)) {
    let (place, are_workers_done) =
        ((member.index(), member.size()), || region::are_workers_done(member));
    with(member, |thread| thread.begin_work(Work::DynamicLoop, chunks as u64));
    lanes.share(place, chunks, are_workers_done, body);
    with(member, ThreadView::end_work);
}

/// Waits until all earlier iterations have been through their `ordered` regions.
#[inline]
pub fn begin_ordered(member: &Member) {
    if is_observed() { begin_observed_ordered(member) } else { member.worksharing.begin_ordered() }
}

#[inline(never)]
fn begin_observed_ordered(member: &Member) {
    report_ordered(member, Step::Request);
    report_ordered(member, Step::Blocked);
    member.worksharing.begin_ordered();
    report_ordered(member, Step::Acquired);
}

#[inline(never)]
fn report_ordered(member: &Member, step: Step) {
    let address = core::ptr::from_ref(&member.team.region).addr();
    member.view().raise(&Event::Mutex(Mutex::Ordered, step, address));
}

/// Leaves an `ordered` region.
#[inline]
pub fn end_ordered(member: &Member) {
    is_observed().then(|| report_ordered(member, Step::Release));
    member.worksharing.end_ordered();
}

/// Says that the present iteration of a doacross loop has done what others wait for. `indices` gives its
/// index in each loop of the nest, where the outermost is zero.
pub fn post_iteration(member: &Member, indices: &dyn Fn(usize) -> u64) {
    with(member, |thread| report_iteration(thread, member, true, indices));
    member.worksharing.post_iteration(indices);
}

/// Waits for an earlier iteration of a doacross loop.
pub fn wait_for_iteration(member: &Member, indices: &dyn Fn(usize) -> u64) {
    waiting(member, Wait::Iteration, || member.worksharing.wait_for_iteration(indices));
    with(member, |thread| report_iteration(thread, member, false, indices));
}

#[inline(never)]
fn report_iteration(
    thread: &ThreadView,
    member: &Member,
    is_source: bool,
    indices: &dyn Fn(usize) -> u64,
) {
    thread.raise(&Event::Iteration { is_source, depth: member.worksharing.depth(), indices });
}

/// Prepares for a doacross loop of any schedule, whose iterations are known by their numbers. `None` is
/// more than can be counted, and ends the program.
pub fn begin_posts(member: &Member, iterations: Option<usize>) -> Posts {
    member.worksharing.begin_posts(iterations)
}

/// Says that an iteration of such a loop has done what others wait for.
pub fn post(member: &Member, posts: &Posts, iteration: usize) {
    member.worksharing.post(posts, iteration);
}

/// Waits for that.
pub fn wait_for_post(member: &Member, posts: &Posts, iteration: usize) {
    waiting(member, Wait::Iteration, || member.worksharing.wait_for_post(posts, iteration));
}

/// # Safety
///
/// The member began them, in the present region.
pub unsafe fn end_posts(member: &Member, posts: Posts) {
    // SAFETY: the condition is the same.
    unsafe { member.worksharing.end_posts(posts) };
}

/// Zeroed memory that is the same for all threads, until they end the loop that comes next.
pub fn memory(member: &Member, size: usize) -> NonNull<u8> {
    member.worksharing.loop_memory(size)
}

/// Zeroed memory that is the same for all threads, until each has released it. A layout of `None` is one
/// that is too large, and ends the program.
pub fn acquire_memory(member: &Member, layout: Option<Layout>) -> SharedMemory {
    member.worksharing.acquire_memory(layout)
}

/// # Safety
///
/// The member acquired it, in the present region.
pub unsafe fn release_memory(member: &Member, memory: SharedMemory) {
    // SAFETY: the condition is the same.
    unsafe { member.worksharing.release_memory(memory) };
}
