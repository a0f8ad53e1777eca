//! A count of unfinished tasks that costs its owner no atomic update.

use crate::sync::{Acquire, AtomicUsize, Cell, SeqCst};

/// Counts go in steps of two. The low bit says that the owner has left.
const STEP: usize = 2;
const CLOSED: usize = 1;

/// What is outstanding is the difference between the two words, which may wrap.
#[derive(Default)]
pub(crate) struct Count {
    /// The owner's: what it has added, less what it has itself finished.
    taken: Cell<usize>,
    /// What other threads have finished.
    returned: AtomicUsize,
}

impl Count {
    #[inline(always)]
    pub(super) fn add(&self, tasks: usize) {
        self.taken.set(self.taken.get().wrapping_add(tasks * STEP));
    }

    /// For the owner, until it closes the count.
    #[inline(always)]
    pub(super) fn finish_here(&self, tasks: usize) {
        self.taken.set(self.taken.get().wrapping_sub(tasks * STEP));
    }

    /// For any thread. Returns true if the count is closed and these were the last.
    #[inline]
    pub(super) fn finish(&self, tasks: usize) -> bool {
        self.returned.fetch_add(tasks * STEP, SeqCst).wrapping_add(tasks * STEP) == CLOSED
    }

    /// For the owner, until it closes the count.
    #[inline(always)]
    pub(super) fn outstanding(&self) -> usize {
        // Acquire pairs with the update in `finish`.
        self.taken.get().wrapping_sub(self.returned.load(Acquire)) / STEP
    }

    /// Leaves the count to whoever finishes last. Returns true if that is the caller.
    pub(super) fn close(&self) -> bool {
        let change = CLOSED.wrapping_sub(self.taken.get());
        self.returned.fetch_add(change, SeqCst).wrapping_add(change) == CLOSED
    }

    /// Whether the count is closed, with one task outstanding.
    pub(super) fn is_down_to_one(&self) -> bool {
        // Acquire pairs with the updates in `finish` and `close`.
        self.returned.load(Acquire) == CLOSED.wrapping_sub(STEP)
    }
}
