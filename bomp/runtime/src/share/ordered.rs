//! `ordered` regions: the turn goes from chunk to chunk.

use super::Order;
use crate::cancel::Construct;
use crate::member::Member;
use crate::sync::{Acquire, SeqCst};

impl Member {
    /// Waits until all earlier iterations have been through their `ordered` regions.
    #[inline]
    pub fn start_ordered(&self) {
        if let Some(chunk) = self.ordered_chunk() {
            self.await_turn(chunk);
        }
    }

    /// Leaves an `ordered` region.
    #[inline]
    pub fn end_ordered(&self) {
        // An iteration has at most one such region, so a chunk of one has no more use for the turn.
        let is_single = |&chunk: &usize| {
            let iterations = self.share.plan.get().iterations(chunk);
            iterations.end - iterations.start == 1
        };
        let is_guided = self.share.plan.get().method == super::Method::Guided;
        if let Some(chunk) = self.ordered_chunk().filter(|chunk| !is_guided && is_single(chunk)) {
            self.share.held.set(None);
            self.give_turn(chunk + 1);
        }
    }

    pub(super) fn pass_turn(&self, chunk: usize) {
        self.await_turn(chunk);
        self.give_turn(chunk + 1);
    }

    #[inline]
    fn ordered_chunk(&self) -> Option<usize> {
        self.share.held.get().filter(|_| self.share.order.get() == Order::Ordered)
    }

    #[inline]
    fn await_turn(&self, chunk: usize) {
        let slot = self.slot();
        // Acquire pairs with the swap in `give_turn`.
        self.await_event(chunk, || {
            slot.turn.load(Acquire) == chunk || self.is_cancelled(Construct::Region)
        });
    }

    #[inline]
    fn give_turn(&self, chunk: usize) {
        self.slot().turn.swap(chunk, SeqCst);
        self.team.announce(chunk);
    }
}
