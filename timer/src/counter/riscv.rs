use core::arch::asm;

use super::{Counter, Properties};

/// Reads a control register.
macro_rules! csr {
    ($name:literal) => {{
        let word: usize;
        // SAFETY: it only reads a register; where that is forbidden, the processor traps.
        unsafe {
            asm!(concat!("csrr {}, ", $name), out(reg) word, options(nomem, nostack, preserves_flags))
        };
        word
    }};
}

/// A count of 64 bits. On RV32 it is two words, and a carry may fall between their reads.
macro_rules! count {
    ($low:expr, $high:expr) => {{
        #[cfg(target_arch = "riscv64")]
        let count = $low as u64;
        #[cfg(target_arch = "riscv32")]
        let count = loop {
            let (high, low) = ($high, $low);
            if high == $high {
                break (high as u64) << 32 | low as u64;
            }
        };
        count
    }};
}

#[inline(always)]
fn after_loads() {
    // SAFETY: a fence has no effect but to order. Reading a counter counts as input.
    unsafe { asm!("fence r, i", options(nostack, preserves_flags)) };
}

/// RISC-V's `time` register. Its rate is the device tree's `timebase-frequency`.
///
/// Many cores leave it to the firmware to emulate. In machine mode, take [`Mtime`].
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct RiscvTime;

impl Counter for RiscvTime {
    #[inline(always)]
    fn read(&self) -> u64 {
        after_loads();
        self.read_relaxed()
    }

    #[inline(always)]
    fn read_relaxed(&self) -> u64 {
        count!(csr!("time"), csr!("timeh"))
    }

    fn properties(&self) -> Properties {
        Properties::all()
    }

    fn name(&self) -> &'static str {
        "time"
    }
}

/// RISC-V's memory-mapped `mtime` register, for machine mode. Its rate is that of [`RiscvTime`].
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Mtime {
    address: usize,
}

impl Mtime {
    /// The register at `address`. In a CLINT it is 0xbff8 from the base.
    ///
    /// # Safety
    ///
    /// The register is at that address, and may be read, for as long as this is used.
    pub const unsafe fn at(address: usize) -> Self {
        Self { address }
    }

    #[inline(always)]
    fn word(&self, index: usize) -> usize {
        // SAFETY: the register has 64 bits at this address, as `at` demands, and only RV32 asks for
        // a second word.
        unsafe {
            core::ptr::with_exposed_provenance::<usize>(self.address).add(index).read_volatile()
        }
    }
}

impl Counter for Mtime {
    #[inline(always)]
    fn read(&self) -> u64 {
        after_loads();
        self.read_relaxed()
    }

    #[inline(always)]
    fn read_relaxed(&self) -> u64 {
        count!(self.word(0), self.word(1))
    }

    fn properties(&self) -> Properties {
        Properties::all()
    }

    fn name(&self) -> &'static str {
        "mtime"
    }
}

/// A RISC-V hart's `mcycle` register, for machine mode.
///
/// It counts the hart's own cycles, so it tells the time only while their rate is steady. It stands
/// still while bit 0 of `mcountinhibit` is set, and on some cores during `wfi`.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Mcycle;

impl Counter for Mcycle {
    #[inline(always)]
    fn read(&self) -> u64 {
        after_loads();
        self.read_relaxed()
    }

    #[inline(always)]
    fn read_relaxed(&self) -> u64 {
        count!(csr!("mcycle"), csr!("mcycleh"))
    }

    fn properties(&self) -> Properties {
        Properties::PER_CORE
    }

    fn name(&self) -> &'static str {
        "mcycle"
    }
}
