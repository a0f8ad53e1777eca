//! An AArch64 core at EL1, with a GICv2. `tpidr_el1` holds the core's number.

use core::arch::asm;
use core::ops::Range;
use core::ptr;

pub(crate) use timer::counter::Cntvct as Counter;

use crate::linker::symbol;

pub(crate) const MOST_CORES: usize = 8;

/// Where the first gigabyte, which has the devices, is mapped.
pub(crate) const DEVICES: usize = 128 << 30;
pub(crate) const DISTRIBUTOR: usize = DEVICES + 0x0800_0000;
pub(crate) const INTERFACE: usize = DEVICES + 0x0801_0000;

pub(crate) fn put(register: usize, value: u32) {
    // SAFETY: callers give registers of the interrupt controller.
    unsafe { ptr::with_exposed_provenance_mut::<u32>(register).write_volatile(value) };
}

pub(crate) fn memory_entry(address: usize) -> u64 {
    const ACCESSED_SHARED_BLOCK: u64 = 1 << 10 | 3 << 8 | 1;
    address as u64 | ACCESSED_SHARED_BLOCK
}

pub(crate) fn table_entry(address: usize) -> u64 {
    address as u64 | 3
}

pub(crate) fn publish_mappings() {
    // SAFETY: barriers have no effect but to order. No core caches an entry that was not valid.
    unsafe { asm!("dsb ish", "isb") };
}

#[inline]
pub(crate) fn core() -> u32 {
    let core: usize;
    // SAFETY: it only reads a register.
    unsafe { asm!("mrs {}, tpidr_el1", out(reg) core, options(nomem, nostack, pure)) };
    core as u32
}

pub(crate) fn enter_thread(stack: Range<usize>) {
    // SAFETY: the thread's local data is there, after where the ABI has a control block.
    unsafe { asm!("msr tpidr_el0, {}", in(reg) stack.end - symbol!(__tls_offset)) };
}

/// Halts until [`wake`], or for so many ticks. An early wake stays pending.
pub(crate) fn halt(ticks: Option<u64>) {
    const NONE_PENDING: u32 = 1023;
    let (is_timed, ticks) = (u64::from(ticks.is_some()), ticks.unwrap_or(0).min(i32::MAX as u64));
    // SAFETY: it waits with the timer set, and then takes an interrupt off the controller.
    let pending = unsafe {
        asm!("msr cntv_tval_el0, {}", "msr cntv_ctl_el0, {}", "isb", "wfi", "msr cntv_ctl_el0, xzr", "isb", in(reg) ticks, in(reg) is_timed);
        ptr::with_exposed_provenance::<u32>(INTERFACE + 0xc).read_volatile()
    };
    if pending != NONE_PENDING {
        put(INTERFACE + 0x10, pending);
    }
    publish_mappings();
}

pub(crate) fn wake(core: u32) {
    // SAFETY: a barrier has no effect but to order.
    unsafe { asm!("dsb ish") };
    put(DISTRIBUTOR + 0xf00, 1 << (16 + core));
}
