use core::arch::asm;

use super::{Counter, Properties};

/// The time base of a 64-bit POWER processor. Its rate is in the device tree.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct TimeBase;

impl Counter for TimeBase {
    #[inline(always)]
    fn read(&self) -> u64 {
        // SAFETY: a barrier has no effect but to order.
        unsafe { asm!("isync", options(nostack, preserves_flags)) };
        self.read_relaxed()
    }

    #[inline(always)]
    fn read_relaxed(&self) -> u64 {
        let count;
        // SAFETY: it only reads a register that is not privileged.
        unsafe { asm!("mfspr {}, 268", out(reg) count, options(nomem, nostack, preserves_flags)) };
        count
    }

    fn properties(&self) -> Properties {
        Properties::all()
    }

    fn name(&self) -> &'static str {
        "timebase"
    }
}
