//! The critical section: no interrupt on this core, and no other core inside.

use core::arch::asm;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::board::core;

/// One more than the number of the core that is inside, or zero.
static HOLDER: AtomicU32 = AtomicU32::new(0);
/// In the state to restore, beside `PRIMASK`.
const WAS_HELD: u8 = 2;

struct Exclusion;
critical_section::set_impl!(Exclusion);

// SAFETY: interrupts are off and the lock is held from the outermost `acquire` to its `release`.
unsafe impl critical_section::Impl for Exclusion {
    unsafe fn acquire() -> u8 {
        let mask: u32;
        // SAFETY: it only holds interrupts back.
        unsafe { asm!("mrs {}, primask", "cpsid i", out(reg) mask) };
        if HOLDER.load(Relaxed) == core() + 1 {
            return mask as u8 | WAS_HELD;
        }
        // Pairs with the store in `release`.
        while HOLDER.compare_exchange_weak(0, core() + 1, Acquire, Relaxed).is_err() {}
        mask as u8
    }

    unsafe fn release(before: u8) {
        if before & WAS_HELD == 0 {
            HOLDER.store(0, Release);
        }
        // SAFETY: it is what the mask was.
        unsafe { asm!("msr primask, {}", in(reg) u32::from(before & 1)) };
    }
}
