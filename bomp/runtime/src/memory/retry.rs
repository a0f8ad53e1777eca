//! Allocations that cannot be done without.

use bomp_backend::State;

use crate::console::fatal;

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
        fatal(state.backend(), format_args!("out of memory"));
    }
    state.sleep_briefly();
}
