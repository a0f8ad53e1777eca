//! The counters. Each exists only on the targets that have it.

#[cfg(any(target_os = "aix", test))]
mod aix;
#[cfg(target_arch = "aarch64")]
mod arm64;
#[cfg(all(target_arch = "arm", target_os = "none"))]
mod cortex_m;
pub(crate) mod detected;
mod extended;
mod interface;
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
pub use interface::{Counter, Properties};
pub use manual::Manual;
#[cfg(any(feature = "std", all(feature = "libc", unix)))]
pub use monotonic::Monotonic;
#[cfg(all(target_arch = "powerpc64", not(target_os = "aix")))]
pub use power::TimeBase;
#[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
pub use riscv::{Mcycle, Mtime, RiscvTime};
#[cfg(any(target_arch = "x86_64", all(target_arch = "x86", target_feature = "sse2")))]
pub use x86::Tsc;
