//! How many locks and `critical` sections a thread holds.
//!
//! A thread that holds one must not run a new task inline, as the task may want the same.

use core::cell::Cell;

use bomp_backend::__private::sync::{Relaxed, StaticU32};

/// Set in the count while tasks wait for the thread's last unlock.
const HAS_POSTPONED: u32 = 1 << 31;

/// Unlocks by threads that held nothing. Some programs use a lock as a semaphore, which one thread
/// sets and another unsets, and the first would seem to hold it for ever. It guards no data.
static FOREIGN_UNLOCKS: StaticU32 = StaticU32::new(0);

#[derive(Default)]
pub(crate) struct HeldLocks(Cell<u32>);

impl HeldLocks {
    pub(crate) fn reset(&self) {
        self.0.set(0);
    }

    /// The count, for [`forget_since`](Self::forget_since).
    #[inline(always)]
    pub(crate) fn checkpoint(&self) -> u32 {
        self.0.get()
    }

    /// Stops counting locks that tasks which have ended did not unset.
    #[inline(always)]
    pub(crate) fn forget_since(&self, checkpoint: u32) {
        self.0.set(self.0.get().min(checkpoint));
    }

    #[inline(always)]
    pub(crate) fn add(&self) {
        self.0.set(self.0.get().wrapping_add(1));
    }

    /// Counts an unlock, unless that takes [`remove_slowly`](Self::remove_slowly).
    #[inline(always)]
    pub(crate) fn try_remove(&self) -> bool {
        let left = self.0.get().wrapping_sub(1);
        (left & HAS_POSTPONED == 0).then(|| self.0.set(left)).is_some()
    }

    /// Counts an unlock. Returns true if it was the last, and tasks were postponed until then.
    pub(crate) fn remove_slowly(&self) -> bool {
        match self.0.get() {
            0 => _ = FOREIGN_UNLOCKS.fetch_add(1, Relaxed),
            count if count == HAS_POSTPONED + 1 => return self.0.replace(0) != 0,
            count => self.0.set(count - 1),
        }
        false
    }

    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.get() == 0 || self.were_all_unset_elsewhere()
    }

    /// As [`is_empty`](Self::is_empty), but it makes no call, and may say no in error.
    #[inline(always)]
    pub(crate) fn is_surely_empty(&self) -> bool {
        self.0.get() == 0
    }

    #[cold]
    fn were_all_unset_elsewhere(&self) -> bool {
        let held = self.0.get() & !HAS_POSTPONED;
        let claim = |unlocks: u32| unlocks.checked_sub(held);
        FOREIGN_UNLOCKS.fetch_update(Relaxed, Relaxed, claim).inspect(|_| self.reset()).is_ok()
    }

    /// Has [`remove_slowly`](Self::remove_slowly) report the last unlock. A lock is held.
    pub(crate) fn postpone(&self) {
        debug_assert!(self.0.get() != 0);
        self.0.set(self.0.get() | HAS_POSTPONED);
    }
}
