//! When a worker that shares its processor asks to be moved.
//!
//! A move on a false alarm may put it beside another of the team, so one slow yield is no reason: that may
//! have been a daemon or an interrupt. It takes two in a row on one processor, or waking on the processor
//! of the waker.
//!
//! Of two threads that share one, both notice. So after one has asked, none does for a while, or the
//! second would follow the first. The pause grows while requests go on, as they are then in vain.

use super::atomic::{AtomicU32, Relaxed};
use super::yields::ticks;
use crate::Backend;

// Times are in ticks of 1,024 ns, and wrap.
const SHORTEST_PAUSE: u32 = 64;
const LONGEST_PAUSE: u32 = 4096;
/// The most between the end of a slow yield and the start of the next, for them to be in a row.
const IN_A_ROW: i32 = 32;

/// The caller's processor, as a number that is not zero.
pub(super) fn here(backend: &dyn Backend) -> Option<u32> {
    backend.processor().map(|id| id.saturating_add(1))
}

/// All of it is relaxed: it guards no data.
#[derive(Default)]
pub(super) struct Migration {
    asked_at: AtomicU32,
    pause: AtomicU32,
    /// Where the last slow yield was, and when it ended.
    slow_on: AtomicU32,
    slow_until: AtomicU32,
}

impl Migration {
    /// Notes a yield that let another thread run. Returns true if the caller has been moved for it.
    #[cold]
    pub(super) fn after_slow_yield(
        &self,
        backend: &dyn Backend,
        start: u64,
        end: u64,
        may_move: bool,
    ) -> bool {
        let Some(here) = here(backend) else { return false };
        let gap = ticks(start).wrapping_sub(self.slow_until.swap(ticks(end), Relaxed)) as i32;
        let is_repeated = self.slow_on.swap(here, Relaxed) == here && gap < IN_A_ROW;
        is_repeated && may_move && self.request(backend, ticks(start), ticks(end))
    }

    /// Has the caller moved, unless a request came too shortly before it saw the first sign of sharing.
    fn request(&self, backend: &dyn Backend, first_sign: u32, now: u32) -> bool {
        let (asked_at, pause) = (self.asked_at.load(Relaxed), self.pause.load(Relaxed));
        let since = now.wrapping_sub(asked_at);
        // One who reads an earlier time than the last asker's finds that request almost a wrap ago.
        let is_recent = since < pause.saturating_add(now.wrapping_sub(first_sign))
            || since > u32::MAX - LONGEST_PAUSE;
        if is_recent || self.asked_at.compare_exchange(asked_at, now, Relaxed, Relaxed).is_err() {
            return false;
        }
        let pause = if since > 2 * LONGEST_PAUSE { 0 } else { 2 * pause };
        self.pause.store(pause.clamp(SHORTEST_PAUSE, LONGEST_PAUSE), Relaxed);
        backend.migrate()
    }

    /// Has the caller moved if it has woken where its waker was, which [`here`] gave that.
    pub(super) fn after_sleep(&self, backend: &dyn Backend, waker: u32) {
        if here(backend) == Some(waker)
            && let Some(now) = backend.nanos().map(ticks)
        {
            self.request(backend, now, now);
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use core::ffi::c_void;

    use super::*;
    use crate::{Entry, Refusal, Sleep, ThreadId};

    /// Always on this processor, and always able to move.
    struct On(u32);

    // SAFETY: only the methods that promise nothing are called.
    unsafe impl Backend for On {
        fn get_tls(&self) -> *mut c_void {
            unreachable!()
        }

        unsafe fn set_tls(&self, _: *mut c_void) {}

        unsafe fn thread_create(
            &self,
            _: Entry,
            _: *mut c_void,
            _: usize,
            _: u32,
        ) -> Result<ThreadId, Refusal> {
            Err(Refusal::Limit)
        }

        fn sleep(&self) -> Sleep<'_> {
            unreachable!()
        }

        fn processor(&self) -> Option<u32> {
            Some(self.0)
        }

        fn migrate(&self) -> bool {
            true
        }
    }

    #[test]
    fn only_slow_yields_in_a_row_move_a_worker_and_its_partner_stays() {
        let migration = Migration::default();
        let slow = |on, start: u64, end: u64| {
            migration.after_slow_yield(&On(on), start << 10, end << 10, true)
        };
        assert!(!slow(1, 100_000, 100_010));
        assert!(!slow(1, 101_000, 101_010), "too long after");
        assert!(!slow(2, 101_011, 101_020), "on another processor");
        assert!(slow(2, 101_015, 101_030));
        assert!(!slow(2, 101_025, 101_200), "it began before the move");
    }

    #[test]
    fn requests_in_vain_get_rare() {
        let migration = Migration::default();
        let slow = |&at: &u64| migration.after_slow_yield(&On(0), at << 10, (at + 9) << 10, true);
        assert!((20..40).contains(&(100_000..200_000).step_by(10).filter(slow).count()));
    }
}
