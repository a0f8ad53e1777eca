//! Cancellation of regions, loops and task groups.

use crate::member::Member;
use crate::sync::{Acquire, Relaxed, Release, SeqCst};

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

impl Member {
    /// Cancels a construct if cancellation is enabled, and says whether it is.
    pub fn cancel(&self, construct: Construct) -> bool {
        let is_enabled = self.runtime().options.cancellation;
        match construct {
            _ if !is_enabled => {}
            Construct::Region => self.abandon_region(self.barrier_tag()),
            // A loop that can be cancelled ends with a barrier, so the tag names the loop.
            Construct::Loop => self.team.loop_cancelled.store(self.barrier_tag(), Release),
            Construct::Group => self.cancel_group(),
        }
        is_enabled
    }

    /// Whether the construct has been cancelled, or the region around it.
    pub fn is_cancelled(&self, construct: Construct) -> bool {
        // Acquire pairs with the stores in `cancel`.
        let region = || self.team.cancelled.load(Acquire) != 0;
        match construct {
            Construct::Region => region(),
            Construct::Loop => self.team.loop_cancelled.load(Acquire) == self.barrier_tag(),
            Construct::Group => self.is_discarded(self.frame.get().group.get()),
        }
    }

    /// Lets all threads out of the barrier with this tag, to which some thread will never come.
    pub(crate) fn abandon_region(&self, tag: u32) {
        let first = self.team.cancelled.compare_exchange(0, tag, SeqCst, Relaxed).is_ok();
        if first && self.team.has_sleepers() {
            self.team.ring(0..self.size());
        }
    }
}
