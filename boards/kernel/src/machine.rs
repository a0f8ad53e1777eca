//! What the board found out as it started.

use core::ops::Range;

use spin::Once;
use timer::Clock;

use crate::cpu;

pub(crate) struct Machine {
    pub(crate) cores: u32,
    pub(crate) clock: Clock<cpu::Counter>,
    /// The memory that the image does not take.
    pub(crate) memory: Range<usize>,
}

pub(crate) static MACHINE: Once<Machine> = Once::new();

pub(crate) fn machine() -> &'static Machine {
    MACHINE.wait()
}

/// How many cores there are.
pub fn cores() -> u32 {
    machine().cores
}

/// The hardware's clock.
pub fn clock() -> &'static Clock<impl timer::Counter> {
    &machine().clock
}
