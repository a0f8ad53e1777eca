//! Timer interrupts, with which the drivers for Embassy and RTIC wake their tasks.

mod interface;
#[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
mod riscv;

pub use interface::{Alarm, Periodic};
#[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
pub use riscv::Mtimecmp;
