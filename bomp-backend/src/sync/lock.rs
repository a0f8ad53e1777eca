//! A four-byte lock that costs one atomic update to take and none to release.
//!
//! | Bit | Meaning | Set by | Cleared by |
//! |---|---|---|---|
//! | `LOCKED` | a thread holds the lock | a compare-and-swap from a word without it | the holder |
//! | `SLEEPERS` | a waiter may be asleep | a waiter, before it sleeps, and one that takes the lock after a sleep | a release, which then wakes a sleeper |
//! | `RESERVED` | only a starving waiter may take the lock | such a waiter, before it sleeps | whoever takes the lock |
//!
//! The invariant is that `LOCKED` is set exactly while one thread holds the lock. The other bits are
//! hints: losing one costs time, and never exclusion.
//!
//! Waiters back off, which lets a busy holder keep the lock's line. So that none starves, one that
//! has slept a few times reserves the lock. It goes on trying until it has it, so a reservation never
//! outlasts all who could take it.
//!
//! # Why no waiter is lost
//!
//! A waiter sleeps only while the word is one that has `SLEEPERS`, and a release that sees
//! that bit wakes a sleeper, which sets it again for the rest. But the usual release is a load and a
//! plain store, and erases a bit that is set between the two. So every sleep has a time-out, from
//! 1 ms and doubling, after which the waiter looks again.

use core::time::Duration;

use super::WaitContext;
use crate::sync::Spinner;
use crate::sync::atomic::{Acquire, AtomicU32, Relaxed, Release, overwrite};

const FREE: u32 = 0;
const LOCKED: u32 = 1;
const SLEEPERS: u32 = 2;
const RESERVED: u32 = 4;

/// The longest pause between two looks at the lock, in spins.
const LONGEST_BACK_OFF: u32 = 64;
/// Sleeps after which a waiter reserves the lock.
const STARVING: u32 = 2;

/// A mutual-exclusion lock that spins briefly and then sleeps. All zeroes is an unlocked one.
///
/// It holds no data, and is not re-entrant.
#[derive(Debug, Default)]
#[repr(transparent)]
pub struct Lock(AtomicU32);

impl Lock {
    /// An unlocked lock.
    #[cfg(not(loom))]
    pub const fn new() -> Self {
        Self(AtomicU32::new(FREE))
    }

    /// An unlocked lock.
    #[cfg(loom)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Waits for the lock. All its users should give the same state, or they wake each other late.
    #[inline]
    pub fn lock<'a>(&'a self, context: &'a WaitContext) -> LockGuard<'a> {
        self.acquire(|| context);
        LockGuard { lock: self, context }
    }

    /// Takes the lock if nobody holds it or is about to be handed it.
    #[inline]
    pub fn try_lock<'a>(&'a self, context: &'a WaitContext) -> Option<LockGuard<'a>> {
        self.try_acquire().then(|| LockGuard { lock: self, context })
    }

    #[doc(hidden)]
    #[inline]
    pub fn try_acquire(&self) -> bool {
        // Acquire pairs with the Release in `release` and `release_contended`.
        self.0.compare_exchange(FREE, LOCKED, Acquire, Relaxed).is_ok()
    }

    #[doc(hidden)]
    #[inline]
    pub fn acquire<'a>(&self, context: impl FnOnce() -> &'a WaitContext) {
        if !self.try_acquire() {
            self.contend(context());
        }
    }

    /// # Safety
    ///
    /// The lock was taken, and whatever it guards is no longer in use.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn release<'a>(&self, context: impl FnOnce() -> &'a WaitContext) {
        if self.0.load(Relaxed) == LOCKED {
            overwrite(&self.0, FREE, Release);
        } else {
            self.release_contended(context());
        }
    }

    #[doc(hidden)]
    #[inline]
    pub fn is_locked(&self) -> bool {
        self.0.load(Relaxed) & LOCKED != 0
    }

    /// Unlocks it, whoever holds it.
    ///
    /// # Safety
    ///
    /// The caller is the only thread, as after a `fork`, and what the lock guards is fit for use.
    #[doc(hidden)]
    pub unsafe fn reset(&self) {
        self.0.store(FREE, Relaxed);
    }

    #[cold]
    fn contend(&self, context: &WaitContext) {
        let mut spinner = Spinner::new(context, 1);
        let (mut pause, mut sleeps) = (4, 0);
        loop {
            let word = self.0.load(Relaxed);
            let starving = sleeps >= STARVING;
            if word & LOCKED == 0 && (starving || word & RESERVED == 0) {
                // A release wakes one sleeper and clears the flag, so that one sets it for the rest.
                let flags = if sleeps > 0 { SLEEPERS } else { word & SLEEPERS };
                if self.0.compare_exchange(word, LOCKED | flags, Acquire, Relaxed).is_ok() {
                    return;
                }
            } else if spinner.back_off(pause) {
                pause = (pause * 2).min(LONGEST_BACK_OFF);
            } else {
                let flagged = word | SLEEPERS | if starving { RESERVED } else { 0 };
                if word == flagged
                    || self.0.compare_exchange(word, flagged, Relaxed, Relaxed).is_ok()
                {
                    context.wait(&self.0, flagged, Some(Duration::from_millis(1 << sleeps.min(7))));
                    sleeps = sleeps.saturating_add(1);
                }
            }
        }
    }

    #[cold]
    fn release_contended(&self, context: &WaitContext) {
        let address = &raw const self.0;
        let word = self.0.fetch_and(RESERVED, Release);
        if word & SLEEPERS != 0 {
            // Which sleeper made the reservation is not known.
            context.wake(address, if word & RESERVED == 0 { 1 } else { u32::MAX });
        }
    }
}

/// Holds a [`Lock`] until it is dropped.
#[derive(Debug)]
#[must_use = "the lock is released at once if the guard is not kept"]
pub struct LockGuard<'a> {
    lock: &'a Lock,
    context: &'a WaitContext,
}

impl Drop for LockGuard<'_> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: a guard exists only while its lock is held.
        unsafe { self.lock.release(|| self.context) };
    }
}
