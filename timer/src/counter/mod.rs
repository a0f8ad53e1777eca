//! The counters. Each exists only on the targets that have it.

#[cfg(any(target_os = "aix", test))]
mod aix;
#[cfg(target_arch = "aarch64")]
mod arm64;
#[cfg(all(target_arch = "arm", target_os = "none"))]
mod cortex_m;
mod extended;
mod manual;
#[cfg(any(feature = "std", all(feature = "libc", unix)))]
mod monotonic;
#[cfg(all(target_arch = "powerpc64", not(target_os = "aix")))]
mod power;
#[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
mod riscv;
#[cfg(any(target_arch = "x86_64", all(target_arch = "x86", target_feature = "sse2")))]
mod x86;

#[cfg(target_os = "aix")]
pub use aix::Aix;
#[cfg(target_arch = "aarch64")]
pub use arm64::Cntvct;
#[cfg(all(target_arch = "arm", target_os = "none"))]
pub use cortex_m::{Dwt, SysTick};
pub use extended::Extended;
pub use manual::Manual;
#[cfg(any(feature = "std", all(feature = "libc", unix)))]
pub use monotonic::Monotonic;
#[cfg(all(target_arch = "powerpc64", not(target_os = "aix")))]
pub use power::TimeBase;
#[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
pub use riscv::RiscvTime;
#[cfg(any(target_arch = "x86_64", all(target_arch = "x86", target_feature = "sse2")))]
pub use x86::Tsc;

use crate::Frequency;

/// Something that counts up at a steady rate.
pub trait Counter {
    /// The count, taken after all earlier loads of this thread.
    fn read(&self) -> u64;

    /// The count, with no fence.
    #[inline]
    fn read_relaxed(&self) -> u64 {
        self.read()
    }

    /// How many bits the count has, from 1 to 64. It wraps to zero past them.
    fn bits(&self) -> u32 {
        u64::BITS
    }

    /// Its rate, if it can tell.
    fn frequency(&self) -> Option<Frequency> {
        None
    }

    /// What else is known of it.
    fn properties(&self) -> Properties {
        Properties::MONOTONIC
    }

    /// A short name in lower case.
    fn name(&self) -> &'static str {
        "custom"
    }
}

impl<C: Counter + ?Sized> Counter for &C {
    #[inline]
    fn read(&self) -> u64 {
        C::read(self)
    }

    #[inline]
    fn read_relaxed(&self) -> u64 {
        C::read_relaxed(self)
    }

    fn bits(&self) -> u32 {
        C::bits(self)
    }

    fn frequency(&self) -> Option<Frequency> {
        C::frequency(self)
    }

    fn properties(&self) -> Properties {
        C::properties(self)
    }

    fn name(&self) -> &'static str {
        C::name(self)
    }
}

bitflags::bitflags! {
    /// What is known of a counter.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Properties: u32 {
        /// It is read from the hardware, in cycles. Otherwise it is the system's, in units of time.
        const NATIVE = 1;
        /// It never goes backwards on one core.
        const MONOTONIC = 1 << 1;
        /// All cores read one counter, or counters that are kept in step.
        const SHARED = 1 << 2;
    }
}

impl Properties {
    #[allow(dead_code, reason = "not every target has such a counter")]
    const SYSTEM: Self = Self::MONOTONIC.union(Self::SHARED);
    #[allow(dead_code, reason = "not every target has such a counter")]
    const PER_CORE: Self = Self::MONOTONIC.union(Self::NATIVE);
}

#[cfg(feature = "defmt")]
impl defmt::Format for Properties {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Properties({=u32:#b})", self.bits());
    }
}
