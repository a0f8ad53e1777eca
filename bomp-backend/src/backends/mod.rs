//! The stock backends.

#[cfg(all(feature = "libc", target_os = "linux", not(loom)))]
pub mod linux;
#[cfg(all(any(feature = "libc", feature = "std"), target_os = "linux"))]
#[cfg_attr(miri, allow(dead_code))]
mod linux_migration;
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

/// The backend that needs no setting up, if a feature supplies one, and how to configure it.
#[allow(clippy::type_complexity, reason = "it has one caller")]
pub fn default_backend() -> Option<(&'static dyn crate::Backend, fn() -> crate::Config)> {
    cfg_if::cfg_if! {
        if #[cfg(feature = "std")] {
            Some((&Std, Std::config))
        } else if #[cfg(all(feature = "libc", target_os = "linux", not(loom)))] {
            Some((&linux::Linux, linux::Linux::config))
        } else {
            None
        }
    }
}
