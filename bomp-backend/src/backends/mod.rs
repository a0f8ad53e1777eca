//! The stock backends.

#[cfg(all(feature = "libc", target_os = "linux"))]
pub mod linux;
#[cfg(all(any(feature = "libc", feature = "std"), target_os = "linux"))]
#[cfg_attr(miri, allow(dead_code))]
mod linux_stack;
#[cfg(loom)]
pub(crate) mod model;
mod serial;
#[cfg(all(feature = "smp", not(loom)))]
pub mod smp;
#[cfg(feature = "std")]
mod std_threads;

pub use serial::Serial;
#[cfg(feature = "std")]
pub use std_threads::Std;
