//! The boards, and the check that the programs share.
#![no_std]

#[cfg_attr(target_arch = "arm", path = "mps2.rs")]
#[cfg_attr(not(target_arch = "arm"), path = "virt.rs")]
pub mod board;

/// Prints that something happened, and checks that the board's other clock agrees that it is
/// `millis` after `start`, or at most `slack` microseconds more.
pub fn report(what: &str, start: u32, millis: u32, slack: u32) {
    let taken = board::other_micros() - start;
    // Embassy's own rounding can make a wait short by one of its ticks.
    assert!((millis * 1000 - 31..millis * 1000 + slack).contains(&taken), "{what}: {taken} us");
    semihosting::println!("{what} at {millis} ms");
}
