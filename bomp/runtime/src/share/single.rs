//! `single`, with and without `copyprivate`.

use core::ffi::c_void;

use crate::member::Member;
use crate::sync::{Acquire, Relaxed, SeqCst};

impl Member {
    /// Whether this thread is the first to come to a `single` construct.
    #[inline]
    pub fn single(&self) -> bool {
        let met = self.share.singles.get();
        let next = met.wrapping_add(1);
        self.share.singles.set(next);
        let claimed = &self.team.primary().node.singles;
        // Relaxed: the counter guards no data. Looking first leaves the line with the winner.
        claimed.load(Relaxed) == met
            && claimed.compare_exchange(met, next, Relaxed, Relaxed).is_ok()
    }

    /// Returns `None` to the first thread, which must then [`broadcast`](Self::broadcast). The
    /// others wait for what it gives.
    pub fn single_or_receive(&self) -> Option<*mut c_void> {
        let slot = self.next_slot();
        self.share.slot.set(Some(slot));
        if slot.counter.fetch_add(1, Relaxed) == 0 {
            return None;
        }
        // Acquire pairs with the swap in `broadcast`.
        self.await_event(0, || slot.turn.load(Acquire) != 0);
        Some(slot.memory.load(Relaxed).cast())
    }

    /// Gives the other threads of a `single` construct a pointer.
    pub fn broadcast(&self, data: *mut c_void) {
        let slot = self.slot();
        slot.memory.store(data.cast(), Relaxed);
        slot.turn.swap(1, SeqCst);
        self.team.announce(0);
    }
}
