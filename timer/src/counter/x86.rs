#[cfg(target_arch = "x86")]
use core::arch::x86 as arch;
#[cfg(target_arch = "x86_64")]
use core::arch::x86_64 as arch;

use super::{Counter, Properties};
use crate::Frequency;

/// The time-stamp counter of x86.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Tsc {
    is_shared: bool,
}

/// A leaf of `cpuid`, if the processor has it.
#[allow(unused_unsafe, reason = "older compilers need it")]
fn leaf(number: u32) -> Option<arch::CpuidResult> {
    // SAFETY: every processor that Rust supports has the instruction.
    unsafe { (arch::__cpuid(number & 0x8000_0000).eax >= number).then(|| arch::__cpuid(number)) }
}

impl Tsc {
    /// The counter, if the processor says that its rate is the same in every power state.
    pub fn new() -> Option<Self> {
        (leaf(0x8000_0007)?.edx & 1 << 8 != 0).then_some(Self { is_shared: false })
    }

    /// The counter, for a caller who knows that it is steady and the same on every core. If it is
    /// not, times are wrong.
    pub const fn synchronized() -> Self {
        Self { is_shared: true }
    }
}

impl Counter for Tsc {
    #[inline(always)]
    fn read(&self) -> u64 {
        // SAFETY: a fence has no effect but to order.
        unsafe { core::arch::asm!("lfence", options(nostack, preserves_flags)) };
        self.read_relaxed()
    }

    #[inline(always)]
    fn read_relaxed(&self) -> u64 {
        // SAFETY: it only reads a register; where that is forbidden, the processor traps.
        unsafe { arch::_rdtsc() }
    }

    /// From the crystal's rate in leaf 0x15. Leaf 0x16 is only nominal, and is not used.
    fn frequency(&self) -> Option<Frequency> {
        let arch::CpuidResult { eax: divisor, ebx: factor, ecx: crystal, .. } = leaf(0x15)?;
        let hz = (u64::from(crystal) * u64::from(factor)).checked_div(divisor.into())?;
        Frequency::from_hz(hz).ok()
    }

    fn properties(&self) -> Properties {
        if self.is_shared { Properties::all() } else { Properties::PER_CORE }
    }

    fn name(&self) -> &'static str {
        "tsc"
    }
}
