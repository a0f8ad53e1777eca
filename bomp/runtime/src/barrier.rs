//! The team's barrier: a tree of counters, each on a line that at most five threads use.
//!
//! A counter's low half counts arrivals, and its high half releases.
//!
//! 1. A member with children waits until the low half of its own counter has them all.
//! 2. It adds one to its parent's counter, and waits for the high half of that to change.
//! 3. It adds to its own counter what is needed to carry into the high half. That releases its
//!    children, and zeroes the low half for the next time.
//!
//! The root has no parent, so it does step 3 on arrival, and whoever comes last to its counter makes
//! the carry. So the low half never exceeds the number of children, and a carry happens only after
//! every member has arrived. Additions are read-modify-writes, so each continues the release
//! sequences of those before it: all that any member wrote before arriving is seen after release.
//!
//! Every addition that can end a wait is followed by a look at the [`Sleepers`], as they require.
//!
//! What a member does while it waits is up to the caller. It must not hold up a release with work
//! that was begun after the barrier.

use bomp_backend::__private::sync::{Acquire, AtomicU32, Cell, Relaxed, SeqCst, hold_off};

use crate::members::Members;
use crate::sleepers::Sleepers;

const CARRY: u32 = 1 << 16;
const ARRIVALS: u32 = CARRY - 1;

/// A cancelled region leaves its barrier half met, so the one that ends a region is another.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Inside,
    Closing,
}

/// A member's counters in the tree, one for each [`Kind`].
#[derive(Default)]
pub(crate) struct Counters([AtomicU32; 2]);

/// What a member does while it waits.
pub(crate) trait Idle {
    /// Returns once `ready`. It sleeps only through the team's [`Sleepers`].
    fn until(&self, ready: impl Fn() -> bool);

    /// Whether some member will never come. Whoever makes it so wakes all sleepers.
    fn is_cancelled(&self) -> bool;
}

/// A member's place in the tree of the present region.
#[derive(Clone, Copy)]
struct Place<'team> {
    size: u32,
    children: u32,
    own: &'team Counters,
    /// Those of its parent, or of the root itself.
    hosts: &'team Counters,
}

/// One member's part in its team's barrier.
pub(crate) struct Barrier<'team> {
    index: u32,
    /// Barriers passed. All members of a region count alike, and go on counting in the next.
    passed: Cell<u32>,
    place: Cell<Option<Place<'team>>>,
    sleepers: &'team Sleepers<'team>,
    counters: &'team dyn Members<Counters>,
    /// The root's counters if the tree is flat. All members use that line, so the team keeps other things
    /// there, which in a deeper tree would draw it away from the root's children.
    flat: &'team Counters,
}

impl<'team> Barrier<'team> {
    pub(crate) fn new(
        index: u32,
        sleepers: &'team Sleepers<'team>,
        counters: &'team dyn Members<Counters>,
        flat: &'team Counters,
    ) -> Self {
        Self { index, passed: Cell::new(0), place: Cell::new(None), sleepers, counters, flat }
    }

    /// A number for the barrier that the member is at or will come to next. It is never zero.
    #[inline]
    pub(crate) fn tag(&self) -> u32 {
        self.passed.get() << 1 | 1
    }

    /// Goes on to the next tag.
    #[inline]
    pub(crate) fn advance(&self) {
        self.passed.set(self.passed.get().wrapping_add(1));
    }

    /// Takes on the count of another member. No region is under way.
    pub(crate) fn follow(&self, other: &Self) {
        self.passed.set(other.passed.get());
    }

    /// Forgets a barrier that was half met. No region is under way.
    pub(crate) fn reset(&self) {
        let all = self.counters.member(self.index).0.iter().chain(&self.flat.0);
        all.for_each(|counter| counter.store(0, Relaxed));
    }

    #[cold]
    fn locate(&self, size: u32) -> Place<'team> {
        let root = self.sleepers.root();
        let (host, node) = root.find(self.index);
        let hosts = if root.is_flat() { self.flat } else { self.counters.member(host.index()) };
        let (own, children) = (self.counters.member(self.index), node.children().count() as u32);
        let place = Place { size, children, own, hosts };
        self.place.set(Some(place));
        place
    }

    /// Waits for the other members of a team of `size`. Returns false if the wait was cancelled.
    #[inline]
    pub(crate) fn wait(&self, kind: Kind, size: u32, idle: &impl Idle) -> bool {
        let known = self.place.get().filter(|place| place.size == size);
        let Place { children, own, hosts, .. } = known.unwrap_or_else(|| self.locate(size));
        let (own, counter) = (&own.0[kind as usize], &hosts.0[kind as usize]);
        let wait = |counter: &AtomicU32, mask: u32, wanted: u32| {
            // Pairs with the additions below.
            idle.until(|| counter.load(Acquire) & mask == wanted || idle.is_cancelled());
            !idle.is_cancelled()
        };
        let is_inner = self.index != 0 && children != 0;
        if is_inner && !wait(own, ARRIVALS, children) {
            return false;
        }

        let step = if self.index == 0 { CARRY - children } else { 1 };
        let before = counter.fetch_add(step, SeqCst);
        let is_last = before.wrapping_add(step) & ARRIVALS == 0;
        if self.sleepers.any() {
            self.wake_after_arrival(is_last);
        }
        if !is_last {
            hold_off(2);
            if !wait(counter, !ARRIVALS, (before & !ARRIVALS).wrapping_add(CARRY)) {
                return false;
            }
        }

        if is_inner {
            let arrived = own.fetch_add(CARRY - children, SeqCst) & ARRIVALS;
            debug_assert!(arrived == children, "no child comes again before it is released");
            if self.sleepers.any() {
                self.sleepers.wake_children(self.sleepers.root().find(self.index).1);
            }
        }
        true
    }

    #[cold]
    fn wake_after_arrival(&self, is_last: bool) {
        let (host, _) = self.sleepers.root().find(self.index);
        debug_assert!(
            host.index() == 0 || !is_last,
            "only the root's counter carries on an arrival"
        );
        if is_last || host.index() != 0 {
            self.sleepers.wake(host.index());
        }
        if is_last {
            self.sleepers.wake_children(host);
        }
    }
}

/// The models of whole regions have sleepers, whose fences hide what the counters alone must carry.
#[cfg(all(test, loom))]
mod tests {
    use std::rc::Rc;

    use bomp_backend::__private::{Plain, model};

    use super::*;
    use crate::sleepers::Sleeper;

    struct Spin;

    impl Idle for Spin {
        fn until(&self, ready: impl Fn() -> bool) {
            while !ready() {
                loom::thread::yield_now();
            }
        }

        fn is_cancelled(&self) -> bool {
            false
        }
    }

    impl<T, const N: usize> Members<T> for [T; N] {
        fn member(&self, index: u32) -> &T {
            &self[index as usize]
        }
    }

    #[test]
    fn loom_a_leaf_sees_what_another_branch_wrote() {
        model([0, 0], |state| {
            let shared = Rc::<([Counters; 4], Plain)>::default();
            let meet = move |index: u32| {
                let parkers = <[Sleeper; 4]>::default();
                let sleepers = Sleepers::new(state, &parkers);
                sleepers.resize(4);
                if index == 3 {
                    shared.1.add(1);
                }
                Barrier::new(index, &sleepers, &shared.0, &Counters::default()).wait(
                    Kind::Inside,
                    4,
                    &Spin,
                );
                assert_eq!(shared.1.get(), 1);
            };
            let others = [2, 1, 3].map(|index| {
                let meet = meet.clone();
                loom::thread::spawn(move || meet(index))
            });
            meet(0);
            others.into_iter().for_each(|thread| thread.join().unwrap());
        });
    }
}
