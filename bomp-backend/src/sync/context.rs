//! What every wait on one backend needs.

use core::fmt;
use core::time::Duration;

use super::activity::{Activity, during};
use super::atomic::{AtomicU32, CachePadded, Relaxed};
use super::migration::Migration;
use super::wait_table::WaitTable;
use super::yields::Yields;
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

/// What waiting threads have learnt of the system's scheduler.
#[derive(Default)]
pub(super) struct Scheduler {
    pub(super) migration: Migration,
    pub(super) yields: Yields,
}

/// The part of a [`State`](crate::State) that says how its threads spin and sleep. A reference to
/// a state coerces to one.
pub struct WaitContext {
    pub(crate) backend: &'static dyn Backend,
    pub(crate) processors: u32,
    pub(crate) spin_limit: SpinLimit,
    /// About how many workers are not asleep between regions.
    awake: CachePadded<AtomicU32>,
    pub(super) scheduler: CachePadded<Scheduler>,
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
            awake: CachePadded::default(),
            scheduler: CachePadded::default(),
            workers: AtomicU32::new(0),
            table: WaitTable::new(),
        }
    }

    /// Sleeps if `word` holds `expected`, until a wake or the time-out, or for less.
    #[doc(hidden)]
    pub fn wait(&self, word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
        during(Activity::Sleep, || match self.backend.sleep() {
            Sleep::Park(park) => self.table.wait(park, word, expected, timeout),
            #[cfg(loom)]
            Sleep::Futex(_) => unreachable!("a futex cannot read loom's atomics"),
            #[cfg(not(loom))]
            Sleep::Futex(futex) => {
                // SAFETY: the pointer is to a live atomic, of the layout that `AtomicU32` has.
                let word = unsafe { core::sync::atomic::AtomicU32::from_ptr(word.as_ptr()) };
                futex.wait(word, expected, timeout);
            }
        });
    }

    /// Wakes `count` threads that wait on `word`, which may have been freed.
    #[doc(hidden)]
    pub fn wake(&self, word: *const AtomicU32, count: u32) {
        match self.backend.sleep() {
            Sleep::Park(park) => self.table.wake(park, word, count),
            Sleep::Futex(futex) => futex.wake(word.cast(), count),
        }
    }

    /// Whether the workers that are awake, and one other thread, outnumber the processors.
    #[inline]
    pub(super) fn is_crowded(&self) -> bool {
        self.workers.load(Relaxed) >= self.processors && self.awake.load(Relaxed) >= self.processors
    }

    /// Counts the worker with this number in its pool as awake, or as no longer so.
    ///
    /// A large pool's workers come and go together, and would queue for the counter. So of each doubling
    /// of the numbers, four stand for the rest.
    pub(crate) fn count_awake(&self, index: u32, is_awake: bool) {
        let weight = 1 << ((index - 1) | 4).ilog2() >> 2;
        if index & (weight - 1) == 0 {
            self.awake
                .fetch_add(if is_awake { weight } else { u32::wrapping_neg(weight) }, Relaxed);
        }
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
