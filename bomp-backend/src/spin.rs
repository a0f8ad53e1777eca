//! How long to spin before sleeping.
//!
//! A wait spins in bursts, and between bursts offers its processor to any thread that shares it.
//! With more threads than processors there are no bursts: what it waits for is likely not running.
//! The same goes while yields show that other programs have pushed its threads onto one processor.

use crate::sync::{AtomicU32, Relaxed, spin_loop};
use crate::{State, WaitPolicy};

/// Looks in a burst. Bare-metal bursts are short, as an emulator's cores may share a real one.
const BURST: u32 = if cfg!(target_os = "none") { 128 } else { 1024 };
/// Looks before sleeping, where the backend has no clock.
const COUNTED: u32 = 4 * BURST;
/// What a yield counts for, in looks.
const YIELD: u32 = 64;
/// A yield that takes longer has switched to another thread and back.
const SWITCH_NANOS: u64 = 3000;
/// Yields that find nobody waiting after which spinning is trusted again.
const DOUBTS: u32 = 8;
/// How long a balanced wait stays awake.
const AWAKE_NANOS: u64 = 700_000;

/// A [`WaitPolicy`] as a number of looks, which threads can read without a lock.
pub(crate) struct Patience {
    looks: AtomicU32,
    /// Not zero while yields have lately let other threads run.
    sharing: AtomicU32,
}

impl Patience {
    /// The clock decides.
    const TIMED: u32 = u32::MAX;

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

/// The spinning part of one wait.
#[derive(Debug)]
pub struct Spinner<'a> {
    state: &'a State,
    team: u32,
    /// Looks left in this burst.
    burst: u32,
    spent: u32,
    /// When the first burst ended, or zero.
    since: u64,
}

impl<'a> Spinner<'a> {
    /// Begins a wait for the other threads of a team of this size.
    #[inline]
    pub fn new(state: &'a State, team: u32) -> Self {
        Self { state, team, burst: 0, spent: 0, since: 0 }
    }

    /// Passes a moment, and returns true; or returns false if it is time to sleep.
    #[inline]
    pub fn spin(&mut self) -> bool {
        if self.burst == 0 {
            return self.between_bursts();
        }
        self.burst -= 1;
        spin_loop();
        true
    }

    /// As [`spin`](Self::spin) `moments` times over, but yields at most once.
    #[inline]
    pub fn back_off(&mut self, moments: u32) -> bool {
        let more = self.spin();
        let moments = moments.saturating_sub(1).min(self.burst);
        self.burst -= moments;
        (0..moments).for_each(|_| spin_loop());
        more
    }

    /// Starts afresh, after the thread has found something to do.
    #[inline]
    pub fn restart(&mut self) {
        *self = Self::new(self.state, self.team);
    }

    fn between_bursts(&mut self) -> bool {
        let state = self.state;
        let patience = state.patience.looks.load(Relaxed);
        let processors = state.processors();
        let crowded = self.team > processors || state.awake.load(Relaxed) >= processors;
        let is_shared = crowded || state.patience.sharing.load(Relaxed) != 0;
        if self.spent >= patience {
            return false;
        }
        if is_shared || self.spent > 0 {
            if patience == Patience::TIMED && self.tired() {
                return false;
            }
            let has_yielded = if crowded { state.backend().yield_now() } else { self.probe() };
            // With no way to yield, only a sleep is sure to let the others run.
            if !has_yielded && (crowded || self.spent >= 64 * COUNTED) {
                return false;
            }
        }
        self.burst = if is_shared { 0 } else { BURST.min(patience - self.spent) };
        self.spent = self.spent.saturating_add(if is_shared { YIELD } else { BURST });
        true
    }

    fn now(&self) -> Option<u64> {
        if cfg!(target_os = "none") { None } else { self.state.backend().nanos() }
    }

    /// Yields, and learns from how long that takes whether another thread wanted the processor.
    #[cold]
    fn probe(&self) -> bool {
        let (before, has_yielded) = (self.now(), self.state.backend().yield_now());
        let taken = before.zip(self.now()).map_or(0, |(before, after)| after.wrapping_sub(before));
        let sharing = &self.state.patience.sharing;
        let old = sharing.load(Relaxed);
        let new = if taken > SWITCH_NANOS { (old + 2).min(DOUBTS) } else { old.saturating_sub(1) };
        if new != old {
            sharing.store(new, Relaxed);
        }
        has_yielded
    }

    #[cold]
    fn tired(&mut self) -> bool {
        // Most crowded waits end with the first yield, and need not read the clock.
        if self.spent == 0 {
            return false;
        }
        let Some(now) = self.now() else {
            return self.spent >= COUNTED;
        };
        if self.since == 0 {
            self.since = now;
        }
        // The count ends the wait even if the clock has stopped.
        now.wrapping_sub(self.since) >= AWAKE_NANOS || self.spent >= 256 * COUNTED
    }
}
