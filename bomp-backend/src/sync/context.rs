//! What every wait on one backend needs.

use core::fmt;
use core::time::Duration;

use super::atomic::{AtomicU32, CachePadded, Relaxed};
use super::migration::Migration;
use super::wait_table::WaitTable;
use crate::{Backend, Sleep, WaitPolicy};

/// Whether the backend is asked for the time, and to move threads. A kernel knows best where its own go.
pub(super) const IS_HOSTED: bool = !cfg!(target_os = "none");

/// A [`WaitPolicy`] as a number of looks, which threads can read without a lock.
pub(crate) struct SpinLimit {
    pub(super) looks: AtomicU32,
    /// Not zero while yields have lately let other threads run.
    pub(super) sharing: AtomicU32,
}

impl SpinLimit {
    /// The clock decides.
    pub(super) const TIMED: u32 = u32::MAX;

    fn looks(policy: WaitPolicy) -> u32 {
        match policy {
            // A model must not spin.
            _ if cfg!(loom) => 0,
            WaitPolicy::Passive => 0,
            WaitPolicy::Balanced => Self::TIMED,
            WaitPolicy::Active => Self::TIMED - 1,
            WaitPolicy::Spins(looks) => looks.min(Self::TIMED - 1),
        }
    }

    pub(crate) fn new(policy: WaitPolicy) -> Self {
        Self { looks: AtomicU32::new(Self::looks(policy)), sharing: AtomicU32::new(0) }
    }

    pub(crate) fn set(&self, policy: WaitPolicy) {
        self.looks.store(Self::looks(policy), Relaxed);
    }
}

/// The part of a [`State`](crate::State) that says how its threads spin and sleep. A reference to
/// a state coerces to one.
pub struct WaitContext {
    pub(crate) backend: &'static dyn Backend,
    pub(crate) processors: u32,
    pub(crate) spin_limit: SpinLimit,
    /// Workers that are not asleep between regions.
    pub(crate) awake: AtomicU32,
    pub(super) migration: CachePadded<Migration>,
    /// Workers in all pools. Relaxed, like `awake`: they guard no data.
    pub(crate) workers: AtomicU32,
    table: WaitTable,
}

impl WaitContext {
    pub(crate) fn new(backend: &'static dyn Backend, processors: u32, policy: WaitPolicy) -> Self {
        Self {
            backend,
            processors,
            spin_limit: SpinLimit::new(policy),
            awake: AtomicU32::new(0),
            migration: CachePadded::default(),
            workers: AtomicU32::new(0),
            table: WaitTable::new(),
        }
    }

    /// Sleeps if `word` holds `expected`, until a wake or the time-out, or for less.
    #[doc(hidden)]
    pub fn wait(&self, word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
        match self.backend.sleep() {
            Sleep::Park(park) => self.table.wait(park, word, expected, timeout),
            #[cfg(loom)]
            Sleep::Futex(_) => unreachable!("a futex cannot read loom's atomics"),
            #[cfg(not(loom))]
            Sleep::Futex(futex) => {
                // SAFETY: the pointer is to a live atomic, of the layout that `AtomicU32` has.
                let word = unsafe { core::sync::atomic::AtomicU32::from_ptr(word.as_ptr()) };
                futex.wait(word, expected, timeout);
            }
        }
    }

    /// Wakes `count` threads that wait on `word`, which may have been freed.
    #[doc(hidden)]
    pub fn wake(&self, word: *const AtomicU32, count: u32) {
        if IS_HOSTED {
            self.migration.before_wake(self.backend);
        }
        match self.backend.sleep() {
            Sleep::Park(park) => self.table.wake(park, word, count),
            Sleep::Futex(futex) => futex.wake(word.cast(), count),
        }
    }

    /// Calls `sleep` on thread `index` of a team. Any but the first is then moved, if it has woken on the
    /// processor of its waker.
    #[doc(hidden)]
    #[inline]
    pub fn sleep_as_member<R>(&self, index: u32, sleep: impl FnOnce() -> R) -> R {
        let may_move = IS_HOSTED && !cfg!(loom) && index != 0;
        if may_move {
            self.migration.before_sleep(self.backend);
        }
        let result = sleep();
        if may_move && self.awake.load(Relaxed) < self.processors {
            self.migration.after_sleep(self.backend);
        }
        result
    }

    /// Lets others run for a moment, while the caller polls for something that wakes nobody.
    #[doc(hidden)]
    #[cold]
    pub fn sleep_briefly(&self) {
        self.wait(&AtomicU32::new(0), 0, Some(Duration::from_micros(50)));
    }

    /// Forgets the threads that a `fork` left behind.
    pub(crate) fn reset(&self) {
        self.awake.store(0, Relaxed);
        self.workers.store(0, Relaxed);
        self.table.reset();
    }
}

impl fmt::Debug for WaitContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WaitContext").finish_non_exhaustive()
    }
}
