//! Stacks on a board with no MMU: each has a guard below it.

use core::ops::Range;

use crate::cpu::GUARD;
use crate::libc;

pub(crate) const MAIN_STACK: usize = 512 << 10;
pub(crate) const WORKER_STACK: usize = 64 << 10;

/// At least `size` bytes, below which any access traps while their thread runs.
pub(crate) fn take(size: usize) -> Option<Range<usize>> {
    let size = size.checked_next_multiple_of(GUARD)?;
    let start = libc::take_top(size.checked_add(GUARD)?, GUARD)? + GUARD;
    Some(start..start + size)
}

/// Whether that is the last memory that was taken and not given back.
pub(crate) fn is_latest(memory: &Range<usize>) -> bool {
    memory.start - GUARD == libc::top()
}

/// Gives the [latest](is_latest) back.
pub(crate) fn give_back(memory: Range<usize>) {
    libc::return_top(memory.len() + GUARD);
}
