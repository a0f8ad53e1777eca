//! Allocations that cannot be done without.

use bomp_backend::State;

use crate::console::warn_plainly;

/// How often one is tried, while other threads may free memory.
const ATTEMPTS: u32 = 200;

/// Repeats an allocation until it succeeds, or ends the program.
#[inline]
pub fn or_abort<T>(state: &State, mut attempt: impl FnMut() -> Option<T>) -> T {
    let mut failures = 0;
    loop {
        match attempt() {
            Some(made) => return made,
            None => back_off(state, &mut failures),
        }
    }
}

#[cold]
fn back_off(state: &State, failures: &mut u32) {
    *failures += 1;
    if *failures == ATTEMPTS {
        warn_plainly(state.backend(), &[&"out of memory"]);
        state.backend().abort();
    }
    state.sleep_briefly();
}
