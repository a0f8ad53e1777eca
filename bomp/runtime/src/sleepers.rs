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

use core::ops::Range;
use core::time::Duration;

use bomp_backend::__private::sync::{AtomicU32, Cell, Relaxed, fence_after_update, update};
use bomp_backend::__private::{Parker, Spinner};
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
            Self::Key(key) => key as u32 | 1 << 31,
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

    #[inline]
    pub(crate) fn spinner(&self) -> Spinner<'static> {
        Spinner::new(self.state, self.size())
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
        self.parkers.member(index).park(self.state, reason.code(), timeout, ready);
        self.count.fetch_sub(1, Relaxed);
    }

    /// Spins and then sleeps until `ready`. Whoever makes that true calls [`notify`](Self::notify).
    #[inline]
    pub(crate) fn wait_until(&self, index: u32, key: usize, mut ready: impl FnMut() -> bool) {
        let mut spinner = self.spinner();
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
            self.wake_for(Reason::Key(key), u32::MAX);
        }
    }

    /// Wakes every sleeper. It must follow a sequentially consistent update.
    #[inline]
    pub(crate) fn notify_all(&self) {
        if self.any() {
            self.wake(0..self.size());
        }
    }

    /// Wakes up to `most` of those who sleep for a reason, and says whether there was one.
    #[cold]
    pub(crate) fn wake_for(&self, reason: Reason, most: u32) -> bool {
        let wake = |&index: &u32| {
            self.parkers.member(index).unpark_if(self.state, |code| code == reason.code())
        };
        (0..self.size()).filter(wake).take(most as usize).count() != 0
    }

    /// Wakes those of these members that sleep.
    #[cold]
    pub(crate) fn wake(&self, indices: Range<u32>) {
        for index in indices {
            self.parkers.member(index).unpark(self.state);
        }
    }
}
