//! Whether a team's region, or the worksharing construct that it is in, has been cancelled.
//!
//! Each is recorded as the tag of a barrier. For a region, that is the barrier to which the cancelling
//! member will never come; a member that is still in the one before must finish it, as others may
//! already have. A loop that can be cancelled ends with a barrier, so that barrier's tag names the loop.

use bomp_backend::__private::sync::{Acquire, AtomicU32, Relaxed, Release, SeqCst};

const NONE: u32 = 0;

#[derive(Default)]
pub(crate) struct Cancellation {
    region: AtomicU32,
    worksharing: AtomicU32,
}

impl Cancellation {
    /// Returns true for the first call, whose caller must then wake all sleepers.
    pub(super) fn cancel_region(&self, tag: u32) -> bool {
        debug_assert!(tag != NONE);
        self.region.compare_exchange(NONE, tag, SeqCst, Relaxed).is_ok()
    }

    #[inline]
    pub(crate) fn is_region_cancelled(&self) -> bool {
        self.region_tag() != NONE
    }

    /// The tag of the barrier that will never be complete, or zero.
    #[inline]
    pub(super) fn region_tag(&self) -> u32 {
        // Pairs with the update in `cancel_region`.
        self.region.load(Acquire)
    }

    pub(crate) fn cancel_loop(&self, tag: u32) {
        self.worksharing.store(tag, Release);
    }

    pub(crate) fn is_loop_cancelled(&self, tag: u32) -> bool {
        // Pairs with the store in `cancel_loop`.
        self.worksharing.load(Acquire) == tag
    }

    /// Forgets both, and says whether there was either. No region is under way.
    #[inline]
    pub(super) fn take(&self) -> bool {
        let is_any = self.region.load(Relaxed) | self.worksharing.load(Relaxed) != NONE;
        if is_any {
            self.region.store(NONE, Relaxed);
            self.worksharing.store(NONE, Relaxed);
        }
        is_any
    }
}
