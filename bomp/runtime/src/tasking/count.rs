//! A count of incomplete tasks that costs its owner no atomic update.
//!
//! The count is the owner's word less the shared one; both may wrap. It is *open* while its owner may
//! read it. An owner that will not wait *closes* it, by moving its own word into the shared one with
//! the low bit set. Then exactly one update makes the shared word equal that bit, and its maker is
//! the last to use the count.

use bomp_backend::__private::sync::{AcqRel, Acquire, AtomicUsize, Cell, Relaxed, SeqCst};

const STEP: usize = 2;
const CLOSED: usize = 1;

#[derive(Default)]
pub(super) struct Count {
    /// What the owner has added, less what it has itself completed.
    own: Cell<usize>,
    /// What other threads have completed, less what they have added.
    shared: AtomicUsize,
}

impl Count {
    /// For the owner, while the count is open.
    #[inline(always)]
    pub(super) fn add(&self) {
        self.own.set(self.own.get().wrapping_add(STEP));
    }

    /// For the owner, while the count is open.
    #[inline(always)]
    pub(super) fn subtract(&self, tasks: usize) {
        debug_assert!(cfg!(loom) || tasks <= self.get());
        self.own.set(self.own.get().wrapping_sub(tasks * STEP));
    }

    /// For any thread that keeps the count above zero meanwhile.
    pub(super) fn add_shared(&self) {
        // The caller's later subtraction, which lets the count reach zero, releases this.
        self.shared.fetch_sub(STEP, Relaxed);
    }

    /// For any thread. Returns true if the count is closed and these were the last.
    #[inline]
    pub(super) fn subtract_shared(&self, tasks: usize) -> bool {
        // Sequentially consistent, as a look for a sleeping owner follows.
        self.shared.fetch_add(tasks * STEP, SeqCst).wrapping_add(tasks * STEP) == CLOSED
    }

    /// For the owner, while the count is open.
    #[inline(always)]
    pub(super) fn get(&self) -> usize {
        // Pairs with the update in `subtract_shared`.
        self.own.get().wrapping_sub(self.shared.load(Acquire)) / STEP
    }

    /// Leaves the count to whoever brings it to zero. Returns true if it is zero already.
    pub(super) fn close(&self) -> bool {
        let change = CLOSED.wrapping_sub(self.own.get());
        // Pairs both ways with the update in `subtract_shared`: the last sees what all others did.
        self.shared.fetch_add(change, AcqRel).wrapping_add(change) == CLOSED
    }

    /// For any thread that keeps the count above zero.
    #[inline]
    pub(super) fn is_closed(&self) -> bool {
        // Pairs with the update in `close`.
        self.shared.load(Acquire) & CLOSED != 0
    }
}
