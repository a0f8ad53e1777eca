//! Stacks on a board with no MMU: each has a guard below it for the protection unit.

use core::ops::Range;

use crate::cpu::GUARD;
use crate::libc;

pub(crate) const MAIN_STACK: usize = 512 << 10;
pub(crate) const WORKER_STACK: usize = 64 << 10;

/// `size` bytes, below which any access traps while their thread runs.
pub(crate) fn guarded_memory(size: usize) -> Option<Range<usize>> {
    let start = libc::take_top(size.checked_add(GUARD)?, GUARD)? + GUARD;
    Some(start..start + size)
}
