//! One Cortex-M4, with its memory protection unit.

use core::arch::asm;
use core::ops::Range;
use core::ptr;
use core::sync::atomic::{AtomicUsize, Ordering};

pub(crate) use timer::counter::SysTick as Counter;

use crate::linker::symbol;

pub(crate) const MOST_CORES: usize = 1;
/// The memory protection unit forbids so much below the running thread's stack.
pub(crate) const GUARD: usize = 8 << 10;

pub(crate) static THREAD_POINTER: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn register(address: usize) -> *mut usize {
    ptr::with_exposed_provenance_mut(address)
}

pub(crate) fn core() -> u32 {
    0
}

pub(crate) fn enter_thread(stack: Range<usize>) {
    const REGION_ZERO: usize = 1 << 4;
    const ON_WITH_DEFAULT_MAP: usize = 0b101;
    THREAD_POINTER.store(stack.end - symbol!(__tls_offset), Ordering::Relaxed);
    // SAFETY: these are the protection unit's base, size and control, and nothing uses the guard.
    unsafe {
        register(0xe000_ed9c).write_volatile((stack.start - GUARD) | REGION_ZERO);
        register(0xe000_eda0).write_volatile((GUARD.ilog2() as usize - 1) << 1 | 1);
        register(0xe000_ed94).write_volatile(ON_WITH_DEFAULT_MAP);
        asm!("dsb", "isb");
    }
}

/// The timer is the clock, so a halt with a time-out returns at once.
pub(crate) fn halt(ticks: Option<u64>) {
    if ticks.is_none() {
        cortex_m::asm::wfi();
    }
}

pub(crate) fn wake(_: u32) {}
