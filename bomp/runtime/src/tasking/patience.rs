//! How long a thief lets tasks gather before it steals again.
//!
//! A steal takes several lines from the victim. A thief that keeps up with a producer of tiny tasks gets one
//! or two each time, and slows the producer more than it helps. So after a steal that gave it little to do it
//! waits, for twice as long each time. It then finds a batch, or the producer has run the tasks itself.

use bomp_backend::__private::sync::Cell;
use bomp_backend::State;

/// Less work than this from one steal is little.
const LITTLE_NANOS: u64 = 1024;
/// The longest wait, in spins. It is what a long task may be delayed by.
const LONGEST: u32 = 64;
/// Where lines cost little and clocks are coarse, a thief never waits.
const IS_USED: bool = cfg!(all(target_pointer_width = "64", not(loom)));

#[derive(Default)]
pub(super) struct Patience {
    /// When the member last stole, in nanoseconds that wrap; or zero if it has run out of tasks since.
    stolen_at: [Cell<u32>; IS_USED as usize],
    spins: [Cell<u32>; IS_USED as usize],
}

impl Patience {
    #[inline]
    pub(super) fn after_steal(&self, state: &State) {
        if let Some(stolen_at) = self.stolen_at.first() {
            stolen_at.set(state.backend().nanos().map_or(0, |now| now as u32));
        }
    }

    /// For a member that has run out of tasks: the spins before its first try to steal.
    #[inline]
    pub(super) fn spins(&self, state: &State) -> u32 {
        let Some((stolen_at, spins)) = self.stolen_at.first().zip(self.spins.first()) else {
            return 0;
        };
        let then = stolen_at.take();
        let Some(now) = (then != 0).then(|| state.backend().nanos()).flatten() else { return 0 };
        spins.set(adapted(spins.get(), (now as u32).wrapping_sub(then).into()));
        spins.get()
    }
}

fn adapted(spins: u32, worked: u64) -> u32 {
    match worked / LITTLE_NANOS {
        0 => (2 * spins + 1).min(LONGEST),
        longer => spins >> longer.min(31),
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn it_grows_while_steals_give_little_and_one_long_task_ends_it() {
        let waits = core::iter::successors(Some(0), |&spins| Some(adapted(spins, 300)));
        assert!(waits.take(9).eq([0, 1, 3, 7, 15, 31, 63, LONGEST, LONGEST]));
        assert_eq!(
            [1500, 10_000, u32::MAX.into()].map(|nanos| adapted(LONGEST, nanos)),
            [32, 0, 0]
        );
    }
}
