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

/// Halts until [`wake`], or for so many ticks. An early wake stays pending.
pub(crate) fn halt(ticks: Option<u64>) {
    if let Some(ticks) = ticks {
        sbi_rt::set_timer(Counter.read().saturating_add(ticks));
    }
    // SAFETY: it waits, and clears the software interrupt before the caller looks again.
    unsafe { asm!("wfi", "csrci sip, 2", "fence") };
    if ticks.is_some() {
        sbi_rt::set_timer(u64::MAX);
    }
}

pub(crate) fn wake(core: u32) {
    // SAFETY: a fence has no effect but to order.
    unsafe { asm!("fence") };
    sbi_rt::send_ipi(HartMask::from_mask_base(1, *HARTS[core as usize].wait()));
}
