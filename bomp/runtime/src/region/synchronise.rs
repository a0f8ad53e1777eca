//! A team's barriers: the barrier's tree, with tasks to run meanwhile, and cancellation.
//!
//! A member arrives only when all descendants of its implicit task are complete. Every task descends from
//! one, so no task outlasts the barrier.

use core::cell::Cell;
use core::time::Duration;

use super::team::Member;
use crate::barrier::{Idle, Kind};
use crate::sleepers::Reason;

/// How often a member that has something to watch wakes to do so.
const WATCH_INTERVAL: Duration = Duration::from_millis(100);
/// After how many looks at the barrier it does so while it stays awake, which may be for ever.
const WATCH_LOOKS: u32 = 4096;

struct Waiting<'a> {
    member: &'a Member,
    /// That of the barrier, or `None` for the closing one, which cannot be cancelled.
    tag: Option<u32>,
    watch: Option<&'a dyn Fn()>,
}

impl Idle for Waiting<'_> {
    #[inline]
    fn until(&self, ready: impl Fn() -> bool) {
        let (team, watch) = (self.member.team, self.watch);
        let looks = Cell::new(0_u32);
        let ready = || {
            if let Some(watch) = watch {
                looks.set((looks.get() + 1) % WATCH_LOOKS);
                (looks.get() == 0).then(watch);
            }
            ready()
        };
        let mut spinner = team.sleepers.spinner(self.member.index());
        while !ready() && !self.member.tasking.run_any(self.tag.is_none(), &ready, watch) {
            if !spinner.spin() {
                let (index, timeout) = (self.member.index(), watch.map(|_| WATCH_INTERVAL));
                let mut stays_up = || ready() || team.tasks.is_in_use();
                team.sleepers.sleep(index, Reason::Barrier, timeout, &mut stays_up);
                watch.inspect(|watch| watch());
            }
        }
    }

    #[inline]
    fn is_cancelled(&self) -> bool {
        self.tag.is_some_and(|tag| self.member.team.region.cancellation.region_tag() == tag)
    }
}

/// Waits for the team's threads and tasks. Returns false at once if the region is cancelled. While it
/// waits, it calls `watch` now and then.
#[inline]
pub(crate) fn barrier(member: &Member, watch: Option<&dyn Fn()>) -> bool {
    let waiting = Waiting { member, tag: Some(member.barrier.tag()), watch };
    if waiting.is_cancelled() {
        return false;
    }
    member.tasking.finish(false);
    let is_passed =
        member.size() == 1 || member.barrier.wait(Kind::Inside, member.size(), &waiting);
    if is_passed {
        member.barrier.advance();
        member.tasking.after_barrier();
        member.worksharing.after_barrier();
    }
    is_passed
}

/// Runs the team's tasks until `ready`. Whoever makes that true wakes the member.
#[inline]
pub(super) fn wait_as_in_barrier(member: &Member, ready: impl Fn() -> bool) {
    Waiting { member, tag: Some(member.barrier.tag()), watch: None }.until(ready);
}

/// The barrier at the end of a region that has had tasks.
pub(super) fn closing_barrier(member: &Member) {
    member.tasking.finish(true);
    member.barrier.wait(Kind::Closing, member.size(), &Waiting { member, tag: None, watch: None });
    member.tasking.trim();
}

/// Lets all members out of the barrier with this tag, to which one of them will never come.
#[cold]
pub(crate) fn cancel_region(member: &Member, tag: u32) {
    member.team.tasks.cancel();
    if member.team.region.cancellation.cancel_region(tag) {
        member.team.sleepers.notify_all();
    }
}
