//! `mps2-an386`: one Cortex-M4 with floating point.

use super::register::{MPU_CONTROL, put, set_region, synchronise};

pub(crate) const MOST_CORES: usize = 1;
pub(crate) const HERTZ: u64 = 25_000_000;
pub(super) const FPGA: usize = 0x4002_8000;
/// The protection unit forbids so much below the running thread's stack. Programs are compiled to touch
/// each 4 KiB of a larger frame.
pub(crate) const GUARD: usize = 16 << 10;
/// A register that has the core's number, or zero.
pub(crate) const IDENTITY: usize = 0;

/// The second word of a region with no access.
const fn sized(bytes: usize) -> usize {
    (bytes.ilog2() as usize - 1) << 1 | 1
}

pub(crate) fn core() -> u32 {
    0
}

/// For each core, before anything else.
pub(crate) fn set_up(_priority: usize) {
    const FLOAT_CONTROL: usize = 0xe000_ef34;
    const SAVE_AT_ONCE: usize = 1 << 31;
    const READ_ONLY_MEMORY: usize = 0b110 << 24 | 1 << 17;
    const ON_WITH_DEFAULT_MAP: usize = 0b101;
    put(FLOAT_CONTROL, SAVE_AT_ONCE);
    set_region(0, [0, READ_ONLY_MEMORY | sized(4 << 20)]);
    // The processor reads its vectors whatever the protection.
    set_region(1, [0, sized(256)]);
    put(MPU_CONTROL, ON_WITH_DEFAULT_MAP);
    synchronise();
}

pub(crate) fn start_others() {}

pub(super) fn guard_stack(bottom: usize) {
    set_region(2, [bottom - GUARD, sized(GUARD)]);
}

pub(crate) fn wake(_: u32) {}

pub(super) fn acknowledge() {}
