use core::arch::asm;

use super::{Counter, Properties};

/// RISC-V's `time` register. Its rate is the device tree's `timebase-frequency`.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct RiscvTime;

impl Counter for RiscvTime {
    #[inline(always)]
    fn read(&self) -> u64 {
        // SAFETY: a fence has no effect but to order. Reading the register counts as input.
        unsafe { asm!("fence r, i", options(nostack, preserves_flags)) };
        self.read_relaxed()
    }

    #[inline(always)]
    fn read_relaxed(&self) -> u64 {
        macro_rules! read {
($instruction:literal) => {{
let word: usize;
// SAFETY: it only reads a register; where that is forbidden, the processor traps.
unsafe { asm!($instruction, out(reg) word, options(nomem, nostack, preserves_flags)) };
word as u64
}};
}
        #[cfg(target_arch = "riscv64")]
        return read!("rdtime {}");
        #[cfg(target_arch = "riscv32")]
        loop {
            let (high, low) = (read!("rdtimeh {}"), read!("rdtime {}"));
            if high == read!("rdtimeh {}") {
                return high << 32 | low;
            }
        }
    }

    fn properties(&self) -> Properties {
        Properties::all()
    }

    fn name(&self) -> &'static str {
        "time"
    }
}
