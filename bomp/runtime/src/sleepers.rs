//! How the members of a team sleep, and wake each other.
//!
//! Each member is *awake*, *announced* or *asleep*. To sleep, it adds one to the team's count, puts
//! its [`Reason`] in its own [`Parker`], fences, and looks at its condition a last time. It takes
//! the one off again when it wakes.
//!
//! A waker makes the condition true with a sequentially consistent update, fences, and reads the
//! count. Only if that is not zero does it look at parkers.
//!
//! No wake-up is lost, because the two fences are ordered one way or the other. If the sleeper's is
//! first, the waker sees the count and the reason, and unparks it. If the waker's is first, the
//! sleeper's last look sees the condition, and it stays awake. With nobody asleep, a waker reads one
//! line that nobody writes.
//!
//! In a large team, sleepers would queue for that line. So each group of members has a count of its own,
//! and is counted once in the team's for as long as that is not zero. The one who takes a group's count
//! from zero has added to the team's before, and releases that to those who come after it.

use core::ops::Range;
use core::time::Duration;

use bomp_backend::__private::sync::{
    AtomicU32, CachePadded, Cell, Relaxed, Release, fence_after_update, update,
};
use bomp_backend::__private::{Node, Parker, Spinner};
use bomp_backend::State;

use crate::members::Members;

/// Members in a group. A team of no more has no groups.
const GROUP: u32 = if cfg!(loom) {
    4
} else if cfg!(target_pointer_width = "64") {
    16
} else {
    u32::MAX
};

/// How many members are looked at for a thief to wake.
const NEAREST: usize = 32;

/// A member's part.
#[derive(Default)]
pub(crate) struct Sleeper {
    parker: Parker,
    /// In the first member of a group: how many of the group are announced or asleep.
    group_count: AtomicU32,
}

/// What a sleeper waits for, so that a waker can choose among sleepers.
#[derive(Clone, Copy)]
pub(crate) enum Reason {
    /// It is in a barrier, and would run any task.
    Barrier,
    /// It would run only the tasks that its own task waits for.
    Taskwait,
    /// A condition in a worksharing construct. Different conditions may have the same key.
    Key(usize),
}

impl Reason {
    fn code(self) -> u32 {
        match self {
            Self::Barrier => 1,
            Self::Taskwait => 2,
            Self::Key(key) => (key as u32 & i32::MAX as u32) | 1 << 30,
        }
    }
}

/// The members of one team, as threads that wait for each other.
pub(crate) struct Sleepers<'team> {
    state: &'static State,
    /// The size of the present region. It changes only between regions.
    size: Cell<u32>,
    /// Members that are announced or asleep, or groups that have one.
    count: CachePadded<AtomicU32>,
    members: &'team dyn Members<Sleeper>,
}

impl<'team> Sleepers<'team> {
    pub(crate) fn new(state: &'static State, members: &'team dyn Members<Sleeper>) -> Self {
        Self { state, size: Cell::new(1), count: CachePadded::default(), members }
    }

    #[inline(always)]
    pub(crate) fn state(&self) -> &'static State {
        self.state
    }

    #[inline(always)]
    pub(crate) fn size(&self) -> u32 {
        self.size.get()
    }

    /// For the primary thread, before a region.
    #[inline]
    pub(crate) fn resize(&self, size: u32) {
        update(&self.size, size);
    }

    /// The top of the present region's tree.
    #[inline]
    pub(crate) fn root(&self) -> Node {
        Node::root(self.size(), self.state.processors())
    }

    #[inline]
    pub(crate) fn spinner(&self, index: u32) -> Spinner<'static> {
        Spinner::of_member(self.state, self.size(), index)
    }

    /// Puts the caller, who is member `index`, to sleep unless `ready`. It may wake early.
    #[cold]
    pub(crate) fn sleep(
        &self,
        index: u32,
        reason: Reason,
        timeout: Option<Duration>,
        ready: &mut dyn FnMut() -> bool,
    ) {
        // The parker's fence orders this before the last look.
        let group = self.group_count(index);
        self.announce(group);
        if self.parker(index).park(self.state, index, reason.code(), timeout, ready) {
            self.wake_below(index);
        }
        if group.is_none_or(|count| count.fetch_sub(1, Relaxed) == 1) {
            self.count.fetch_sub(1, Relaxed);
        }
    }

    fn parker(&self, index: u32) -> &'team Parker {
        &self.members.member(index).parker
    }

    #[inline]
    fn group_count(&self, index: u32) -> Option<&AtomicU32> {
        (GROUP != u32::MAX && self.size().cmp(&GROUP).is_gt())
            .then(|| &self.members.member(index - index % GROUP).group_count)
    }

    #[inline]
    fn announce(&self, group: Option<&AtomicU32>) {
        // The parker's fence acquires from the update that took the group's count from zero.
        let join = |count: &AtomicU32| {
            count.fetch_update(Relaxed, Relaxed, |old| (old != 0).then_some(old + 1))
        };
        if group.is_none_or(|count| join(count).is_err()) {
            self.count.fetch_add(1, Relaxed);
            if group.is_some_and(|count| count.fetch_add(1, Release) != 0) {
                self.count.fetch_sub(1, Relaxed);
            }
        }
    }

    /// Spins and then sleeps until `ready`. Whoever makes that true calls [`notify`](Self::notify).
    #[inline]
    pub(crate) fn wait_until(&self, index: u32, key: usize, mut ready: impl FnMut() -> bool) {
        let mut spinner = self.spinner(index);
        while !ready() {
            if !spinner.spin() {
                self.sleep(index, Reason::Key(key), None, &mut ready);
            }
        }
    }

    /// Whether anyone may need waking. It must follow a sequentially consistent update.
    #[inline(always)]
    pub(crate) fn any(&self) -> bool {
        fence_after_update();
        self.any_unordered()
    }

    /// As [`any`](Self::any), but it may miss one who is falling asleep, who then needs a time-out.
    #[inline(always)]
    pub(crate) fn any_unordered(&self) -> bool {
        self.count.load(Relaxed) != 0
    }

    /// Wakes those who wait with this key. It must follow a sequentially consistent update.
    #[inline]
    pub(crate) fn notify(&self, key: usize) {
        if self.any() {
            self.wake_key(key);
        }
    }

    /// Wakes every sleeper. It must follow a sequentially consistent update.
    #[inline]
    pub(crate) fn notify_all(&self) {
        if self.any() {
            self.wake_all();
        }
    }

    /// The part of [`notify_all`](Self::notify_all) for when [`any`](Self::any) has said yes.
    #[cold]
    pub(crate) fn wake_all(&self) {
        self.wake(0);
        self.wake_below(0);
    }

    fn wake_below(&self, index: u32) {
        self.root().find(index).1.wake_below(self.state, &|index| self.parker(index));
    }

    /// Wakes all who wait with this key. It is for when [`any`](Self::any) has said yes.
    #[cold]
    pub(crate) fn wake_key(&self, key: usize) {
        self.candidates(0..self.size()).for_each(|index| _ = self.wake_if(index, Reason::Key(key)));
    }

    /// Wakes one of the nearest sleepers after member `index` that may run a task, if it finds one soon.
    #[cold]
    pub(crate) fn wake_a_thief(&self, index: u32) {
        let nearest =
            || self.candidates(index..self.size()).chain(self.candidates(0..index)).take(NEAREST);
        let wake = |reason| nearest().any(|index| self.wake_if(index, reason));
        let _ = wake(Reason::Barrier) || wake(Reason::Taskwait);
    }

    fn wake_if(&self, index: u32, reason: Reason) -> bool {
        self.parker(index).unpark_if(self.state, |code| code == reason.code())
    }

    /// Those of these members whose groups have a sleeper.
    fn candidates(&self, mut indices: Range<u32>) -> impl Iterator<Item = u32> {
        let is_awake =
            |index| self.group_count(index).is_some_and(|count| count.load(Relaxed) == 0);
        let mut checked_until = 0;
        core::iter::from_fn(move || {
            while indices.start >= checked_until && !indices.is_empty() {
                checked_until = (indices.start + 1).next_multiple_of(GROUP);
                if is_awake(indices.start) {
                    indices.start = checked_until;
                }
            }
            indices.next()
        })
    }

    /// Wakes a member if it sleeps.
    #[cold]
    pub(crate) fn wake(&self, index: u32) {
        self.parker(index).unpark(self.state);
    }

    /// Wakes those of a member's children that sleep.
    #[cold]
    pub(crate) fn wake_children(&self, node: Node) {
        node.children().for_each(|child| self.wake(child));
    }
}

#[cfg(all(test, loom))]
mod tests {
    use std::boxed::Box;

    use bomp_backend::__private::model;
    use bomp_backend::__private::sync::BEFORE_FENCE;

    use super::*;

    #[test]
    fn loom_two_of_a_group_are_both_woken() {
        model([2, 2], |state| {
            let members: &[Sleeper; GROUP as usize + 1] = Box::leak(Box::default());
            let shared = std::rc::Rc::new((Sleepers::new(state, members), AtomicU32::new(0)));
            shared.0.resize(GROUP + 1);
            let threads = [1, 2].map(|index| {
                let shared = shared.clone();
                loom::thread::spawn(move || {
                    shared.0.wait_until(index, 0, || shared.1.load(Relaxed) != 0)
                })
            });
            shared.1.swap(1, BEFORE_FENCE);
            shared.0.notify(0);
            threads.into_iter().for_each(|thread| thread.join().unwrap());
        });
    }
}
