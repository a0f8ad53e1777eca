//! `single`, with and without `copyprivate`.

use core::ffi::c_void;

use bomp_backend::__private::sync::{Acquire, Relaxed, SeqCst};

use super::state::Worksharing;

impl Worksharing<'_> {
    /// Whether this member is the first to come to a `single` construct.
    #[inline]
    pub(crate) fn single(&self) -> bool {
        let met = self.singles.get();
        let next = met.wrapping_add(1);
        self.singles.set(next);
        let claimed = &self.cursor.first_slots.singles;
        // The counter guards no data. Looking first leaves the line with the winner.
        claimed.load(Relaxed) == met
            && claimed.compare_exchange(met, next, Relaxed, Relaxed).is_ok()
    }

    /// Returns `None` to the first member, which must then [`broadcast`](Self::broadcast). The others
    /// wait for what it gives.
    pub(crate) fn single_or_receive(&self) -> Option<*mut c_void> {
        self.next_slot();
        (self.cursor.slot().counter.fetch_add(1, Relaxed) != 0).then(|| self.receive())
    }

    /// A construct of its own, in which one member has a pointer and all return it.
    pub(crate) fn share(&self, own: Option<*mut c_void>) -> *mut c_void {
        self.next_slot();
        own.inspect(|&data| self.broadcast(data)).unwrap_or_else(|| self.receive())
    }

    fn receive(&self) -> *mut c_void {
        let slot = self.cursor.slot();
        // Pairs with the swap in `broadcast`.
        self.team.sleepers.wait_until(self.index, 0, || slot.turn.load(Acquire) != 0);
        slot.pointer.load(Relaxed).cast()
    }

    /// Gives the other members of a `single` construct a pointer.
    pub(crate) fn broadcast(&self, data: *mut c_void) {
        let slot = self.cursor.slot();
        slot.pointer.store(data.cast(), Relaxed);
        slot.turn.swap(1, SeqCst);
        self.team.sleepers.notify(0);
    }
}
