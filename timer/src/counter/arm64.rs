use core::arch::asm;

use super::{Counter, Properties};

/// AArch64's virtual counter. Its rate is what the firmware has put in `CNTFRQ_EL0`.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Cntvct;

impl Counter for Cntvct {
    #[inline(always)]
    fn read(&self) -> u64 {
        // SAFETY: a barrier has no effect but to order.
        unsafe { asm!("dsb ishld", "isb", options(nostack, preserves_flags)) };
        let count = self.read_relaxed();
        // SAFETY: as above. It keeps a later store from being seen before the count is taken.
        unsafe { asm!("isb", options(nostack, preserves_flags)) };
        count
    }

    #[inline(always)]
    fn read_relaxed(&self) -> u64 {
        let count;
        // SAFETY: it only reads a register, which every system lets programs read.
        unsafe {
            asm!("mrs {}, cntvct_el0", out(reg) count, options(nomem, nostack, preserves_flags))
        };
        count
    }

    fn frequency(&self) -> Option<crate::Frequency> {
        let hz: u64;
        // SAFETY: it only reads a register, which every system lets programs read.
        unsafe {
            asm!("mrs {}, cntfrq_el0", out(reg) hz, options(nomem, nostack, preserves_flags))
        };
        crate::Frequency::from_hz(hz).ok()
    }

    fn properties(&self) -> Properties {
        Properties::all()
    }

    fn name(&self) -> &'static str {
        "cntvct"
    }
}
