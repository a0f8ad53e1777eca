//! When waiting threads stop yielding, and sleep.
//!
//! Among a team's threads a yield is several times as quick as a sleep. But if another process is busy, each one gives
//! it a whole time slice, while a thread that is woken runs at once. So after a yield that long they sleep for a
//! while, and for twice as long each time that the next yields fare no better.

use super::atomic::{AtomicU32, Relaxed};

// Times are in ticks of 1,024 ns, and wrap.
const SLICE: u32 = 1024;
const SHORTEST_PAUSE: u32 = 2 * SLICE;
const LONGEST_PAUSE: u32 = 256 * SLICE;

pub(super) fn ticks(nanos: u64) -> u32 {
    (nanos >> 10) as u32
}

/// Both are relaxed: they guard no data.
#[derive(Default)]
pub(super) struct Yields {
    paused_at: AtomicU32,
    pause: AtomicU32,
}

impl Yields {
    pub(super) fn are_paused(&self, now: u64) -> bool {
        ticks(now).wrapping_sub(self.paused_at.load(Relaxed)) < self.pause.load(Relaxed)
    }

    pub(super) fn note(&self, start: u64, end: u64) {
        let (start, end) = (ticks(start), ticks(end));
        if end.wrapping_sub(start) < SLICE {
            return;
        }
        let (since, pause) =
            (start.wrapping_sub(self.paused_at.load(Relaxed)), self.pause.load(Relaxed));
        // Another thread has lost the same slice, and has said so since this yield began.
        if since > u32::MAX - LONGEST_PAUSE {
            return;
        }
        let is_repeated = since < pause + 8 * SLICE;
        let pause = if is_repeated { 2 * pause } else { 0 };
        self.pause.store(pause.clamp(SHORTEST_PAUSE, LONGEST_PAUSE), Relaxed);
        self.paused_at.store(end, Relaxed);
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    const MILLI: u64 = 1_000_000;

    /// Yields of this length for ten seconds, by two threads at once. Returns the share of the time in them.
    fn share(yields: &Yields, start: u64, length: u64) -> f64 {
        let (mut now, mut spent) = (start, 0);
        while now < start + 10_000 * MILLI {
            if yields.are_paused(now) {
                now += MILLI / 10;
            } else {
                (0..2).for_each(|_| yields.note(now, now + length));
                (now, spent) = (now + length, spent + length);
            }
        }
        spent as f64 / (now - start) as f64
    }

    #[test]
    fn a_busy_process_gets_few_slices_and_quick_yields_come_back_after_it() {
        // The ticks wrap in the second.
        for start in [5000 * MILLI, (1 << 42) - 5000 * MILLI] {
            let yields = Yields::default();
            assert_eq!(share(&yields, start - 4000 * MILLI, MILLI / 2), 1.0);
            assert!(share(&yields, start, 4 * MILLI) < 0.02);
            assert!(share(&yields, start + 10_300 * MILLI, MILLI / 100) > 0.999);
        }
    }

    #[test]
    fn one_long_yield_pauses_them_briefly() {
        let yields = Yields::default();
        for start in [100 * MILLI, 200 * MILLI] {
            yields.note(start, start + 5 * MILLI);
            assert!(yields.are_paused(start + 6 * MILLI) && !yields.are_paused(start + 8 * MILLI));
        }
    }
}
