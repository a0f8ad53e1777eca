//! `ordered` regions: the turn goes from chunk to chunk.
//!
//! The slot has the number of the chunk whose turn it is. Only that chunk's member changes it, with a
//! store that releases what its regions did, and then notifies those who wait for the new number.
//!
//! In a cancelled region, a member may leave without running the chunks that were dealt to it. Those
//! are passed over. A member still goes only when every earlier chunk is done or never will be, so
//! regions stay one at a time and in order. As the waiter for a passed chunk is not known, all sleepers
//! are then woken: by the member that leaves, and by any that gives the turn on and sees that.

use bomp_backend::__private::sync::{Acquire, Release, SeqCst, fence};

use super::plan::{Method, Order};
use super::state::Worksharing;

impl Worksharing<'_> {
    /// Waits until all earlier iterations have been through their `ordered` regions.
    #[inline]
    pub(crate) fn begin_ordered(&self) {
        if let Some(chunk) = self.ordered_chunk() {
            self.wait_for_turn(chunk);
        }
    }

    /// Leaves an `ordered` region.
    #[inline]
    pub(crate) fn end_ordered(&self) {
        // An iteration has at most one such region, so a chunk of one has no more use for the turn.
        let plan = self.plan.get();
        let is_single = |&chunk: &usize| {
            let iterations = plan.iterations(chunk);
            iterations.end - iterations.start == 1
        };
        let is_guided = plan.method == Method::Guided;
        if let Some(chunk) = self.ordered_chunk().filter(|chunk| !is_guided && is_single(chunk)) {
            self.held.set(None);
            self.give_turn(chunk + 1);
        }
    }

    #[inline(never)]
    pub(super) fn pass_turn(&self, chunk: usize) {
        self.wait_for_turn(chunk);
        self.give_turn(chunk + 1);
    }

    #[inline]
    fn ordered_chunk(&self) -> Option<usize> {
        self.held.get().filter(|_| self.order.get() == Order::Ordered)
    }

    #[inline]
    fn wait_for_turn(&self, chunk: usize) {
        let (slot, team) = (self.cursor.slot(), self.team);
        team.sleepers.wait_until(self.index, chunk, move || {
            // Pairs with the store in `give_turn`.
            let turn = slot.turn.load(Acquire);
            debug_assert!(turn <= chunk, "the turn never passes a member that is present");
            turn == chunk
                || team.has_absentees() && (turn..chunk).all(|chunk| self.is_absent(chunk))
        });
    }

    #[inline]
    fn give_turn(&self, chunk: usize) {
        // With a swap, the next member would wait for the fence as well.
        self.cursor.slot().turn.store(chunk, Release);
        fence(SeqCst);
        let sleepers = self.team.sleepers;
        if sleepers.any_unordered() {
            if self.team.has_absentees() {
                sleepers.wake_all();
            } else {
                sleepers.wake_key(chunk);
            }
        }
    }
}
