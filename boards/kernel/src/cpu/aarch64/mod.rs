//! An AArch64 core at EL1. `tpidr_el1` holds the core's number.

pub(crate) mod gic;

use core::arch::asm;
use core::ops::Range;

pub(crate) use gic::{MOST_CORES, acknowledge, core, wake};
pub(crate) use timer::counter::Cntvct as Counter;

use crate::linker::symbol;

pub(crate) fn memory_entry(address: usize) -> u64 {
    const ACCESSED_SHARED_BLOCK: u64 = 1 << 10 | 3 << 8 | 1;
    address as u64 | ACCESSED_SHARED_BLOCK
}

pub(crate) fn table_entry(address: usize) -> u64 {
    address as u64 | 3
}

pub(crate) fn publish_mappings() {
    // SAFETY: it only has every core read the tables afresh.
    unsafe { asm!("dsb ishst", "tlbi vmalle1is", "dsb ish", "isb") };
}

pub(crate) fn enter_thread(stack: Range<usize>) {
    // SAFETY: the thread's local data is there, after where the ABI has a control block.
    unsafe { asm!("msr tpidr_el0, {}", in(reg) stack.end - symbol!(__tls_offset)) };
}

#[inline]
pub(crate) fn allow_interrupts(are_allowed: bool) {
    // SAFETY: the vectors are set, and a handler leaves the interrupted code as it was.
    unsafe { if are_allowed { asm!("msr daifclr, 2") } else { asm!("msr daifset, 2") } }
}

/// Has the timer interrupt after so many ticks, or not at all.
pub(crate) fn set_alarm(ticks: Option<u64>) {
    let (is_on, ticks) = (u64::from(ticks.is_some()), ticks.unwrap_or(0).min(i32::MAX as u64));
    // SAFETY: the virtual timer is the kernel's own.
    unsafe {
        asm!("msr cntv_tval_el0, {}", "msr cntv_ctl_el0, {}", "isb", in(reg) ticks, in(reg) is_on)
    };
}

/// Halts until an interrupt is pending, allowed or not.
pub(crate) fn halt() {
    // SAFETY: it only waits.
    unsafe { asm!("dsb sy", "wfi") };
}
