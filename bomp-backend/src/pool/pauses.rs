//! When a worker that falls asleep between regions should be awake again.
//!
//! Waking a thread delays a region by tens of microseconds, and spinning through all serial work wastes a
//! processor. But a program that goes in steps has about the same serial work in each. So a worker whose last
//! two pauses were alike sleeps until just before the next is due to end, and then spins once more.

use core::time::Duration;

/// Waking matters little after a longer pause, and a worker may then be due to retire.
const LONGEST: u64 = 200_000_000;

/// A pause lasts from the moment that a worker would fall asleep until its next command. Times are in nanoseconds.
#[derive(Default)]
pub(super) struct Pauses {
    /// When the present one began.
    start: Option<u64>,
    /// The lengths of the last two.
    lengths: [Option<u64>; 2],
}

impl Pauses {
    #[inline]
    pub(super) fn has_begun(&self) -> bool {
        self.start.is_some()
    }

    /// Begins one after a spin that was so long. Returns how long to sleep before the second, if there is to be one.
    pub(super) fn begin(&mut self, now: u64, spin: u64) -> Option<Duration> {
        self.start = Some(now);
        let last = self.lengths[0]?;
        // With only one to go by, a wrong guess costs one spin.
        let earlier = self.lengths[1].unwrap_or(last);
        (last.abs_diff(earlier) < spin / 2 && last < LONGEST)
            .then(|| Duration::from_nanos(last.min(earlier).saturating_sub(spin / 3)))
    }

    pub(super) fn end(&mut self, now: Option<u64>) {
        let length = now.zip(self.start.take()).map(|(now, start)| now.wrapping_sub(start));
        self.lengths = [length, self.lengths[0]];
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    /// The sleep in each of these pauses, after a spin of 3,000.
    fn sleeps<const N: usize>(lengths: [u64; N]) -> [Option<u128>; N] {
        let (mut pauses, mut now) = (Pauses::default(), 7);
        lengths.map(|length| {
            let sleep = pauses.begin(now, 3000);
            now += length;
            pauses.end(Some(now));
            assert!(!pauses.has_begun());
            sleep.map(|sleep| sleep.as_nanos())
        })
    }

    #[test]
    fn like_pauses_end_with_a_spin_and_short_ones_have_no_sleep() {
        assert_eq!(
            sleeps([50_000, 50_400, 50_200, 0]),
            [None, Some(49_000), Some(49_000), Some(49_200)]
        );
        assert_eq!(sleeps([500, 600, 0]), [None, Some(0), Some(0)]);
        assert_eq!(sleeps([LONGEST; 3]), [None; 3]);
    }

    #[test]
    fn unlike_pauses_are_slept_through_until_two_agree() {
        assert_eq!(
            sleeps([10_000, 30_000, 10_000, 30_000, 30_000, 0]),
            [None, Some(9000), None, None, None, Some(29_000)]
        );
    }
}
