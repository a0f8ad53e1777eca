//! How long to spin before sleeping.
//!
//! A wait spins in bursts, and between bursts offers its processor to any thread that shares it.
//! With more threads than processors there are no bursts: what it waits for is likely not running.
//! The same goes while yields show that its threads are on one processor. A worker then asks to be
//! moved, in case another is idle. While yields give whole time slices to other processes, it sleeps instead.

use super::context::{IS_HOSTED, SpinLimit, WaitContext};
use crate::sync::atomic::{Relaxed, spin_loop};

/// Looks in a burst. Bare-metal bursts are short, as an emulator's cores may share a real one.
const BURST: u32 = if cfg!(target_os = "none") { 128 } else { 1024 };
/// Looks before sleeping, where the backend has no clock.
const COUNTED: u32 = 4 * BURST;
/// What a yield counts for, in looks.
const YIELD: u32 = 64;
/// A yield that takes longer has switched to another thread and back.
const SWITCH_NANOS: u64 = 3000;
/// Yields that find nobody waiting after which spinning is trusted again.
const SHARING_MAX: u32 = 8;
/// How long a balanced wait stays awake, and for how many looks at most. A second spin has half as many.
/// libgomp spins for 300,000, which takes from under 1 ms to 15, so an idle time never costs more than it does there.
const AWAKE_NANOS: u64 = 2_500_000;
const AWAKE_LOOKS: u32 = 48 * COUNTED;
/// The same time where threads outnumber processors.
const OVERSUBSCRIBED_NANOS: u64 = 700_000;

/// The spinning part of one wait.
#[derive(Debug)]
pub struct Spinner<'a> {
    context: &'a WaitContext,
    team: u32,
    /// Looks left in this burst.
    burst: u32,
    spent: u32,
    /// When the first burst ended, or zero.
    since: u64,
    is_worker: bool,
}

impl<'a> Spinner<'a> {
    /// Begins a wait for the other threads of a team of this size.
    #[inline]
    pub fn new(context: &'a WaitContext, team: u32) -> Self {
        Self { context, team, burst: 0, spent: 0, since: 0, is_worker: false }
    }

    /// The same for thread `index` of the team. Any but the first is the runtime's own, and may be moved.
    #[inline]
    pub fn of_member(context: &'a WaitContext, team: u32, index: u32) -> Self {
        Self { is_worker: index != 0, ..Self::new(context, team) }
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
        (self.burst, self.spent, self.since) = (0, 0, 0);
    }

    /// The time and how long it has spun, if the clock or the looks of a balanced wait have ended that.
    #[cold]
    pub(crate) fn time_out(&self) -> Option<(u64, u64)> {
        let now = self.now().filter(|_| self.since != 0 && !self.is_oversubscribed())?;
        let spun = now.wrapping_sub(self.since);
        (spun >= AWAKE_NANOS || self.spent >= AWAKE_LOOKS).then_some((now, spun.min(AWAKE_NANOS)))
    }

    /// Starts a second spin in one wait.
    #[inline]
    pub(crate) fn resume(&mut self) {
        (self.burst, self.spent, self.since) = (0, AWAKE_LOOKS / 2, 0);
    }

    #[inline]
    fn is_oversubscribed(&self) -> bool {
        self.team > self.context.processors || self.context.is_crowded()
    }

    fn between_bursts(&mut self) -> bool {
        let context = self.context;
        let limit = context.spin_limit.looks.load(Relaxed);
        let oversubscribed = self.is_oversubscribed();
        let is_shared = oversubscribed || context.spin_limit.sharing.load(Relaxed) != 0;
        if self.spent >= limit {
            return false;
        }
        if is_shared || self.spent > 0 {
            // Whatever the policy, spinning for long on a processor that others need helps nobody.
            let may_sleep = oversubscribed || limit == SpinLimit::TIMED;
            if may_sleep && self.has_timed_out(oversubscribed) {
                return false;
            }
            let before = self.now();
            if may_sleep && before.is_some_and(|now| context.scheduler.yields.are_paused(now)) {
                // Where each has a processor, the others may be running, and one burst finds out.
                let has_burst = !oversubscribed && self.spent == 0;
                (self.burst, self.spent) = (if has_burst { BURST } else { 0 }, self.spent + BURST);
                return has_burst;
            }
            let has_yielded = context.backend.yield_now();
            if let Some((start, end)) = before.zip(self.now()) {
                context.scheduler.yields.note(start, end);
                (!oversubscribed).then(|| self.learn(start, end));
            }
            // With no way to yield, only a sleep is sure to let the others run.
            if !has_yielded && (oversubscribed || self.spent >= 64 * COUNTED) {
                return false;
            }
        }
        self.burst = if is_shared { 0 } else { BURST.min(limit - self.spent) };
        self.spent = self.spent.saturating_add(if is_shared { YIELD } else { BURST });
        true
    }

    fn now(&self) -> Option<u64> {
        if IS_HOSTED { self.context.backend.nanos() } else { None }
    }

    /// Learns from how long a yield took whether another thread wanted the processor.
    #[cold]
    fn learn(&self, start: u64, end: u64) {
        let (WaitContext { backend, scheduler, .. }, sharing) =
            (self.context, &self.context.spin_limit.sharing);
        let old = sharing.load(Relaxed);
        let new = if end.wrapping_sub(start) <= SWITCH_NANOS {
            old.saturating_sub(1)
        } else if scheduler.migration.after_slow_yield(*backend, start, end, self.is_worker) {
            0
        } else {
            (old + 2).min(SHARING_MAX)
        };
        if new != old {
            sharing.store(new, Relaxed);
        }
    }

    #[cold]
    fn has_timed_out(&mut self, oversubscribed: bool) -> bool {
        // Most oversubscribed waits end with the first yield.
        if self.spent == 0 {
            return false;
        }
        let Some(now) = self.now() else {
            return self.spent >= COUNTED;
        };
        if self.since == 0 {
            self.since = now;
        }
        let limit = if oversubscribed { OVERSUBSCRIBED_NANOS } else { AWAKE_NANOS };
        now.wrapping_sub(self.since) >= limit || self.spent >= AWAKE_LOOKS
    }
}
