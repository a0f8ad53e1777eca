#![doc = include_str!("../README.md")]
#![no_std]
#![feature(thread_local)]

extern crate alloc;

mod backend;
mod parker;

pub use backend::ArceOs;
pub use bomp;
use bomp::InstallError;
use bomp::backend::{Config, Violation};
#[cfg(feature = "gomp")]
use bomp_gomp as _;
#[cfg(feature = "tools")]
pub use bomp_tools as tools;

/// This machine, with a thread for each processor by default.
pub fn config() -> Config {
    Config::new(backend::processors())
}

/// Installs the runtime. `settings` is empty, or as `OMP_NUM_THREADS=4 OMP_SCHEDULE=guided`.
///
/// # Errors
///
/// If there is a runtime already.
pub fn install(settings: &'static str) -> Result<(), InstallError> {
    bomp::install(&ArceOs, config().settings(settings))
}

/// Runs the contract check.
///
/// # Errors
///
/// The first slot that does not keep its contract.
///
/// # Safety
///
/// No runtime is installed, and no other check is under way or has failed.
pub unsafe fn check() -> Result<(), Violation> {
    // SAFETY: the conditions are the same.
    unsafe { bomp::backend::check(&ArceOs, backend::processors(), &mut |_| {}) }
}
