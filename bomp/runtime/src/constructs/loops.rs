//! Worksharing loops and `sections`, with `ordered` regions and doacross dependences.

use core::alloc::Layout;
use core::ptr::NonNull;

use crate::events::{Activity, Event, during, raise};
use crate::region::{self, Member};
use crate::worksharing::{Chunk, Lanes, Loop, Order, Posts, SharedMemory};

/// Enters a loop. Every thread of the team gives the same one.
#[inline]
pub fn begin(member: &Member, construct: &Loop) {
    raise(Event::Begin(Activity::Loop));
    region::begin_loop(member, construct);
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
    member.worksharing.claim_chunk()
}

/// Leaves a loop, without waiting.
#[inline]
pub fn end(member: &Member) {
    member.worksharing.end_loop();
    raise(Event::End(Activity::Loop));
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
    during(Activity::Loop, || lanes.share(place, chunks, are_workers_done, body));
}

/// Waits until all earlier iterations have been through their `ordered` regions.
#[inline]
pub fn begin_ordered(member: &Member) {
    member.worksharing.begin_ordered();
}

/// Leaves an `ordered` region.
#[inline]
pub fn end_ordered(member: &Member) {
    member.worksharing.end_ordered();
}

/// Says that the present iteration of a doacross loop has done what others wait for. `indices` gives its
/// index in each loop of the nest, where the outermost is zero.
pub fn post_iteration(member: &Member, indices: &dyn Fn(usize) -> u64) {
    member.worksharing.post_iteration(indices);
}

/// Waits for an earlier iteration of a doacross loop.
pub fn wait_for_iteration(member: &Member, indices: &dyn Fn(usize) -> u64) {
    member.worksharing.wait_for_iteration(indices);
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
    member.worksharing.wait_for_post(posts, iteration);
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
