//! The team's barrier: a tree of counters, each on a line that at most five threads use.
//!
//! A member's children each add one to its counter, and wait for the high half to change. When all
//! have, the member arrives at its own parent in the same way; once released it adds what is needed
//! to carry into the high half, which also zeroes the low half for next time. The root has no
//! parent, so it adds its part on arrival, and whoever comes last releases the others.
//!
//! A member arrives only when all descendants of its implicit task are complete. Every task
//! descends from one, so no task outlasts the barrier. Waiting members run tasks.

use core::time::Duration;

use bomp_backend::__private::{Spinner, Tree};

use crate::member::Member;
use crate::share::Slot;
use crate::sleep::Topic;
use crate::sync::{Acquire, AtomicU32, Relaxed, SeqCst};
use crate::task::Reach;

const CARRY: u32 = 1 << 16;

/// A member's line in the tree. The primary's also serves the constructs that end with a barrier,
/// as the last thread to arrive then finds what it needs next in its own cache.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Node {
    /// By [`Occasion`].
    counters: [AtomicU32; 2],
    /// How many `single` constructs have been claimed.
    pub(crate) singles: AtomicU32,
    /// For the first construct after a barrier, by the parity of the barrier's number.
    pub(crate) slots: [Slot; 2],
}

impl Node {
    pub(crate) fn clear(&self) {
        self.counters.iter().chain([&self.singles]).for_each(|word| word.store(0, Relaxed));
        self.slots.iter().for_each(Slot::clear);
    }
}

/// A cancelled region leaves its barrier half met, so the one that closes a region is another.
#[derive(Clone, Copy)]
enum Occasion {
    Inside,
    Closing,
}

impl Member {
    /// Waits for the team's threads and tasks. Returns false at once if the region is cancelled.
    #[inline]
    pub fn barrier(&self) -> bool {
        self.barrier_or(None)
    }

    /// As [`barrier`](Self::barrier). While asleep, it calls `watch` now and then.
    #[inline]
    pub(crate) fn barrier_or(&self, watch: Option<&dyn Fn()>) -> bool {
        let tag = self.barrier_tag();
        // A later tag is from a thread that has passed this barrier, whose release is on its way.
        let is_cancelled = || self.team.cancelled.load(Acquire) == tag;
        if is_cancelled() {
            return false;
        }
        self.finish_tasks();
        let met = self.size() == 1 || self.meet(Occasion::Inside, is_cancelled, watch);
        // Tasks that it took from threads which were already past the barrier are not its own.
        self.implicit.mark.set(self.deque.end());
        if met {
            self.retire_first_slot();
            self.passed.set(self.passed.get().wrapping_add(1));
        }
        met
    }

    /// The barrier at the end of a region that has had tasks.
    pub(crate) fn closing_barrier(&self) {
        self.finish_tasks();
        self.meet(Occasion::Closing, || false, None);
        self.stock.trim(self.state);
    }

    /// A number for the barrier that the member is at or will come to next. It is never zero.
    #[inline]
    pub(crate) fn barrier_tag(&self) -> u32 {
        self.passed.get() << 1 | 1
    }

    #[inline]
    fn meet(
        &self,
        occasion: Occasion,
        is_cancelled: impl Fn() -> bool,
        watch: Option<&dyn Fn()>,
    ) -> bool {
        let tree = Tree::new(self.size(), self.state.processors());
        let children = tree.children(self.index).len() as u32;
        let own = &self.node.counters[occasion as usize];
        let wait = |counter: &AtomicU32, mask: u32, wanted: u32| {
            // Acquire pairs with the additions below.
            let ready = || counter.load(Acquire) & mask == wanted;
            self.wait_in_barrier(|| ready() || is_cancelled(), watch);
            !is_cancelled()
        };
        let is_inner = self.index != 0 && children != 0;
        if is_inner && !wait(own, CARRY - 1, children) {
            return false;
        }

        let (host, step) =
            if self.index == 0 { (0, CARRY - children) } else { (tree.parent(self.index), 1) };
        // SAFETY: the tree's indices are in the region.
        let counter = &unsafe { self.team.member(host) }.node.counters[occasion as usize];
        let before = counter.fetch_add(step, SeqCst);
        let is_last = before.wrapping_add(step).is_multiple_of(CARRY);
        if self.team.has_sleepers() {
            if is_last || host != 0 {
                self.team.ring(host..host + 1);
            }
            if is_last {
                self.team.ring(tree.children(host));
            }
        }
        let high = !(CARRY - 1);
        if !is_last && !wait(counter, high, (before & high).wrapping_add(CARRY)) {
            return false;
        }

        if is_inner {
            own.fetch_add(CARRY - children, SeqCst);
            if self.team.has_sleepers() {
                self.team.ring(tree.children(self.index));
            }
        }
        true
    }

    #[inline]
    fn wait_in_barrier(&self, ready: impl Fn() -> bool, watch: Option<&dyn Fn()>) {
        let has_tasks = || self.team.pool.is_epilogue_requested();
        let mut spinner = Spinner::new(self.state, self.size());
        while !ready() {
            if has_tasks() {
                self.help(Reach::Team, &ready, watch);
            } else if !spinner.spin() {
                let timeout = watch.map(|_| Duration::from_millis(100));
                self.doze(Topic::AnyTask, timeout, &mut || ready() || has_tasks());
                watch.inspect(|watch| watch());
            }
        }
    }
}
