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

use core::time::Duration;

use bomp_backend::__private::sync::{AtomicU32, Cell, Relaxed, fence_after_update, update};
use bomp_backend::__private::{Node, Parker, Spinner};
use bomp_backend::State;

use crate::members::Members;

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
    /// Members that are announced or asleep.
    count: AtomicU32,
    parkers: &'team dyn Members<Parker>,
}

impl<'team> Sleepers<'team> {
    pub(crate) fn new(state: &'static State, parkers: &'team dyn Members<Parker>) -> Self {
        Self { state, size: Cell::new(1), count: AtomicU32::new(0), parkers }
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
        self.count.fetch_add(1, Relaxed);
        let park = || self.parkers.member(index).park(self.state, reason.code(), timeout, ready);
        if self.state.sleep_as_member(index, park) {
            self.wake_below(index);
        }
        self.count.fetch_sub(1, Relaxed);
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
            self.wake_for(Reason::Key(key), 0, u32::MAX);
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
        self.root().find(index).1.wake_below(self.state, &|index| self.parkers.member(index));
    }

    /// Wakes up to `most` of those who sleep for a reason, from member `first` on and round again.
    /// Says whether there was one.
    #[cold]
    pub(crate) fn wake_for(&self, reason: Reason, first: u32, most: u32) -> bool {
        let wake = |&index: &u32| {
            self.parkers.member(index).unpark_if(self.state, |code| code == reason.code())
        };
        (first..self.size()).chain(0..first).filter(wake).take(most as usize).count() != 0
    }

    /// Wakes a member if it sleeps.
    #[cold]
    pub(crate) fn wake(&self, index: u32) {
        self.parkers.member(index).unpark(self.state);
    }

    /// Wakes those of a member's children that sleep.
    #[cold]
    pub(crate) fn wake_children(&self, node: Node) {
        node.children().for_each(|child| self.wake(child));
    }
}
