//! A RISC-V hart in supervisor mode over the SBI. `sscratch` holds the core's number.

use core::arch::asm;
use core::ops::Range;

use sbi_rt::HartMask;
use spin::Once;
use timer::Counter as _;
pub(crate) use timer::counter::RiscvTime as Counter;

pub(crate) const MOST_CORES: usize = 8;

/// Each core's hardware number.
pub(crate) static HARTS: [Once<usize>; MOST_CORES] = [const { Once::new() }; MOST_CORES];

pub(crate) fn memory_entry(address: usize) -> u64 {
    const VALID_RWX_ACCESSED_DIRTY: u64 = 0xcf;
    address as u64 >> 2 | VALID_RWX_ACCESSED_DIRTY
}

pub(crate) fn table_entry(address: usize) -> u64 {
    address as u64 >> 2 | 1
}

pub(crate) fn publish_mappings() {
    // SAFETY: a fence has no effect but to order. The other harts must see the entries before the request.
    unsafe { asm!("fence") };
    sbi_rt::remote_sfence_vma(HartMask::all(), 0, usize::MAX);
}

#[inline]
pub(crate) fn core() -> u32 {
    let core: usize;
    // SAFETY: it only reads a register.
    unsafe { asm!("csrr {}, sscratch", out(reg) core, options(nomem, nostack, pure)) };
    core as u32
}

pub(crate) fn enter_thread(stack: Range<usize>) {
    // SAFETY: the thread's local data is there.
    unsafe { asm!("mv tp, {}", in(reg) stack.end) };
}

#[inline]
pub(crate) fn allow_interrupts(are_allowed: bool) {
    // SAFETY: the vectors are set, and a handler leaves the interrupted code as it was.
    unsafe { if are_allowed { asm!("csrsi sstatus, 2") } else { asm!("csrci sstatus, 2") } }
}

/// Has the timer interrupt after so many ticks, or not at all.
pub(crate) fn set_alarm(ticks: Option<u64>) {
    sbi_rt::set_timer(ticks.map_or(u64::MAX, |ticks| Counter.read().saturating_add(ticks)));
}

/// Halts until an interrupt is pending, allowed or not.
pub(crate) fn halt() {
    // SAFETY: it only waits.
    unsafe { asm!("wfi") };
}

/// Takes a [`wake`] back, before the caller looks for its cause.
pub(crate) fn acknowledge() {
    // SAFETY: it clears the software interrupt.
    unsafe { asm!("csrci sip, 2", "fence") };
}

pub(crate) fn wake(core: u32) {
    // SAFETY: a fence has no effect but to order.
    unsafe { asm!("fence") };
    sbi_rt::send_ipi(HartMask::from_mask_base(1, *HARTS[core as usize].wait()));
}
