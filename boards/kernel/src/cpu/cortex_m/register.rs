//! The registers that every Cortex-M has.

use core::ptr;

pub(crate) const TICK_CONTROL: usize = 0xe000_e010;
pub(crate) const TICK_RELOAD: usize = 0xe000_e014;
pub(crate) const TICK_VALUE: usize = 0xe000_e018;
pub(crate) const INTERRUPT_CONTROL: usize = 0xe000_ed04;
/// The top byte is that of `SysTick`.
pub(crate) const HANDLER_PRIORITIES: usize = 0xe000_ed20;
pub(crate) const FAULT_STATUS: usize = 0xe000_ed28;
pub(crate) const FAULT_ADDRESS: usize = 0xe000_ed34;
pub(crate) const MPU_CONTROL: usize = 0xe000_ed94;
const MPU_REGION: usize = 0xe000_ed98;

pub(crate) fn get(address: usize) -> usize {
    // SAFETY: callers give the addresses of registers.
    unsafe { ptr::with_exposed_provenance::<usize>(address).read_volatile() }
}

pub(crate) fn put(address: usize, value: usize) {
    // SAFETY: callers give the addresses of registers that are the kernel's own.
    unsafe { ptr::with_exposed_provenance_mut::<usize>(address).write_volatile(value) };
}

/// Lets what has been written take effect.
pub(crate) fn synchronise() {
    // SAFETY: barriers have no effect but to order.
    unsafe { core::arch::asm!("dsb", "isb") };
}

/// Sets the two words of one of the protection unit's regions.
pub(crate) fn set_region(number: usize, [base, rest]: [usize; 2]) {
    put(MPU_REGION, number);
    put(MPU_REGION + 4, base);
    put(MPU_REGION + 8, rest);
    synchronise();
}
