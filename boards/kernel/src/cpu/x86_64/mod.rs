//! An x86-64 core. `gs` points to the core's number.

pub(crate) mod apic;

use core::arch::{asm, naked_asm};
use core::ops::Range;
use core::ptr;

pub(crate) use apic::{MOST_CORES, acknowledge, core, publish_mappings, set_alarm, wake};
pub(crate) use timer::counter::Tsc as Counter;
use x86_64::VirtAddr;
use x86_64::instructions::interrupts;
use x86_64::registers::model_specific::FsBase;

use crate::linker::symbol;

const PRESENT_AND_WRITABLE: u64 = 0b11;

pub(crate) fn memory_entry(address: usize) -> u64 {
    const BLOCK: u64 = 1 << 7;
    address as u64 | BLOCK | PRESENT_AND_WRITABLE
}

pub(crate) fn table_entry(address: usize) -> u64 {
    address as u64 | PRESENT_AND_WRITABLE
}

pub(crate) fn enter_thread(stack: Range<usize>) {
    let pointer = stack.end + symbol!(__tls_rounded);
    // SAFETY: the word after the thread's local data is its own. The ABI has it point to itself.
    unsafe { ptr::with_exposed_provenance_mut::<usize>(pointer).write(pointer) };
    FsBase::write(VirtAddr::new(pointer as u64));
}

#[inline]
pub(crate) fn allow_interrupts(are_allowed: bool) {
    if are_allowed { interrupts::enable() } else { interrupts::disable() }
}

/// Only an interrupt that is taken ends a halt. Its handler knows these four bytes, and goes on at the last.
#[unsafe(naked)]
pub(crate) extern "C" fn halt() {
    naked_asm!("sti", "hlt", "cli", "ret")
}

/// Lets the core use the x87 unit and SSE.
pub(crate) fn enable_floating_point() {
    // SAFETY: these are the bits that the manual lists for an operating system that saves with `fxsave`.
    unsafe {
        asm!("mov {0}, cr0", "and {0}, ~0xc", "or {0}, 0x22", "mov cr0, {0}", "mov {0}, cr4", "or {0}, 0x600", "mov cr4, {0}", "fninit", out(reg) _);
    }
}
