//! A Cortex-M core on one of Arm's MPS2 boards.
//!
//! `BASEPRI` holds interrupts back, since with `PRIMASK` the `svc` that ends one would be a fault.

#[cfg_attr(target_abi = "eabihf", path = "an386.rs")]
#[cfg_attr(not(target_abi = "eabihf"), path = "an521.rs")]
pub(crate) mod board;
mod exclusion;
pub(crate) mod register;

use core::arch::asm;
use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering};

pub(crate) use board::{GUARD, MOST_CORES, core, wake};
use register::{get, put};

use crate::linker::symbol;

/// The priority of the kernel's interrupts, and so the `BASEPRI` that holds them.
pub(crate) const PRIORITY: usize = 0x80;

pub(crate) static THREAD_POINTERS: [AtomicUsize; MOST_CORES] =
    [const { AtomicUsize::new(0) }; MOST_CORES];

/// The board's count of cycles, which all cores share.
pub(crate) struct Counter;

impl timer::Counter for Counter {
    /// It has 32 bits, and the board's count of seconds tells the rest.
    fn read(&self) -> u64 {
        let roughly = get(board::FPGA + 0x10) as u64 * board::HERTZ;
        let error = (get(board::FPGA + 0x18) as u32).wrapping_sub(roughly as u32) as i32;
        roughly.saturating_add_signed(error.into())
    }

    fn name(&self) -> &'static str {
        "fpga"
    }
}

pub(crate) fn enter_thread(stack: Range<usize>) {
    THREAD_POINTERS[core() as usize].store(stack.end - symbol!(__tls_offset), Ordering::Relaxed);
    board::guard_stack(stack.start);
}

#[inline]
pub(crate) fn allow_interrupts(are_allowed: bool) {
    // SAFETY: a handler leaves the interrupted code as it was.
    unsafe { asm!("msr basepri, {}", "isb", in(reg) if are_allowed { 0 } else { PRIORITY }) };
}

/// Has `SysTick` interrupt after so many ticks, or as many as it can count; or not at all.
pub(crate) fn set_alarm(ticks: Option<u64>) {
    const ON_WITH_INTERRUPT: usize = 0b111;
    const CLEAR_PENDING: usize = 1 << 25;
    put(register::TICK_CONTROL, 0);
    put(register::INTERRUPT_CONTROL, CLEAR_PENDING);
    if let Some(ticks) = ticks {
        // It repeats until it is stopped, so it must not be very short.
        put(register::TICK_RELOAD, ticks.clamp(1000, (1 << 24) - 1) as usize);
        put(register::TICK_VALUE, 0);
        put(register::TICK_CONTROL, ON_WITH_INTERRUPT);
    }
}

/// Halts until an interrupt is pending. They are held.
pub(crate) fn halt() {
    // SAFETY: one that only `PRIMASK` holds ends a `wfi`, and is not taken.
    unsafe {
        asm!("cpsid i", "msr basepri, {}", "dsb", "isb", "wfi", "msr basepri, {}", "isb", "cpsie i", in(reg) 0, in(reg) PRIORITY);
    }
}

/// Takes a [`wake`] back, before the caller looks for its cause.
pub(crate) fn acknowledge() {
    board::acknowledge();
    register::synchronise();
}
