//! `mps2-an521`: the two Cortex-M33s of an SSE-200, in the secure state. The first has no floating point.

use super::register::{MPU_CONTROL, get, put, set_region, synchronise};

pub(crate) const MOST_CORES: usize = 2;
pub(crate) const HERTZ: u64 = 20_000_000;
pub(super) const FPGA: usize = 0x5030_2000;
/// Stacks are this far apart. The core checks its stack pointer against a limit, so any frame is caught.
pub(crate) const GUARD: usize = 4 << 10;
/// A register that has the core's number, or zero.
pub(crate) const IDENTITY: usize = 0x5001_f000;

const CODE: usize = 0x1000_0000;
/// The message handling unit has a status, a set and a clear register for each core.
const MESSAGES: usize = 0x5000_3000;
const MESSAGE_INTERRUPT: usize = 6;

pub(crate) fn core() -> u32 {
    get(IDENTITY) as u32
}

/// For each core, before anything else.
pub(crate) fn set_up(priority: usize) {
    const MPU_ATTRIBUTES: usize = 0xe000_edc0;
    const SET_ENABLE: usize = 0xe000_e100;
    const PRIORITIES: usize = 0xe000_e400;
    const READ_ONLY: usize = 0b10 << 1;
    const SHARED_DATA: usize = 0b11 << 3 | 1;
    // Attribute 0 is memory that is not cached, and 1 a device. All else, address zero included, is forbidden.
    put(MPU_ATTRIBUTES, 0x04_44);
    let region = |start: usize, size: usize, access: usize, attribute: usize| {
        [start | access, (start + size - 32) | attribute << 1 | 1]
    };
    set_region(0, region(CODE, 4 << 20, READ_ONLY, 0));
    set_region(1, region(0x8000_0000, 16 << 20, SHARED_DATA, 0));
    set_region(2, region(0x5000_0000, 256 << 20, SHARED_DATA, 1));
    put(MPU_CONTROL, 1);
    put(PRIORITIES + MESSAGE_INTERRUPT / 4 * 4, priority << (MESSAGE_INTERRUPT % 4 * 8));
    put(SET_ENABLE, 1 << MESSAGE_INTERRUPT);
    synchronise();
}

pub(crate) fn start_others() {
    const SECOND_VECTORS: usize = 0x5002_1114;
    const WAITING_CORES: usize = 0x5002_1118;
    put(SECOND_VECTORS, CODE);
    synchronise();
    put(WAITING_CORES, 0);
}

/// The stack that the core schedules on is above all others, so it is within any limit.
pub(super) fn guard_stack(bottom: usize) {
    // SAFETY: no stack that is used until the next call is below it.
    unsafe { core::arch::asm!("msr psplim, {}", in(reg) bottom) };
}

pub(crate) fn wake(core: u32) {
    synchronise();
    put(MESSAGES + 0x10 * core as usize + 4, 1);
}

pub(super) fn acknowledge() {
    const CLEAR_PENDING: usize = 0xe000_e280;
    put(MESSAGES + 0x10 * core() as usize + 8, 1);
    synchronise();
    // It stays pending if another message has come since.
    put(CLEAR_PENDING, 1 << MESSAGE_INTERRUPT);
}
