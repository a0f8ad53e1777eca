//! Building and running OpenMP programs inside kernels that others wrote, on the ports of `ports/`.

mod arceos;
mod freertos;
pub mod linux;

use std::sync::Arc;

use anyhow::Result;
pub use arceos::environment as arceos_environment;
use clap::ValueEnum;

use crate::board::{Guest, Toolchain};
use crate::dist::Build;
use crate::setup;

/// The cores that a program gets unless it asks for others.
const DEFAULT_CORES: usize = 4;

/// A kernel that has a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Kernel {
    /// Debian's Linux on x86-64; the program is a module, and has no floating point
    Linux,
    /// FreeRTOS on a Cortex-M4
    Freertos,
    /// ArceOS on RISC-V
    Arceos,
}

impl Kernel {
    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        ["linux", "freertos", "arceos"][self as usize]
    }

    /// Fetches the kernel and its tools, and builds it with its port. ArceOS is built for one number
    /// of cores.
    pub fn prepare(self, cores: Option<usize>) -> Result<Toolchain> {
        self.prepare_build(cores, Build::Plain)
    }

    /// The same, with either build of the runtime.
    pub fn prepare_build(self, cores: Option<usize>, build: Build) -> Result<Toolchain> {
        setup::ensure(&format!("kernel-{}", self.name()))?;
        let cores = cores.unwrap_or(DEFAULT_CORES);
        let guest: Arc<dyn Guest> = match self {
            Self::Linux => Arc::new(linux::Linux::build(cores, build)?),
            Self::Freertos => Arc::new(freertos::FreeRtos::build(build)?),
            Self::Arceos => Arc::new(arceos::ArceOs::build(cores, build)?),
        };
        Ok(Toolchain::inside(self.name(), guest))
    }
}
