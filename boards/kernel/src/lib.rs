//! A small kernel for QEMU, which runs one program's `main` on the `smp` backend.
//!
//! It talks to `cargo xtask run` by semihosting: arguments and settings come from the file `launch`,
//! and the exit status goes to the file `status`.

#![no_std]

// Each module uses only those after it in this order: start, program, port, stacks, launch, libc,
// console, machine, cpu, linker.
mod console;
#[cfg_attr(target_arch = "riscv64", path = "cpu/riscv64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "cpu/aarch64/mod.rs")]
#[cfg_attr(target_arch = "arm", path = "cpu/cortex_m/mod.rs")]
mod cpu;
mod launch;
mod libc;
mod linker;
mod machine;
mod port;
mod program;
#[cfg_attr(not(target_arch = "arm"), path = "stacks/paged.rs")]
#[cfg_attr(target_arch = "arm", path = "stacks/protected.rs")]
mod stacks;
#[cfg_attr(target_arch = "riscv64", path = "start/riscv64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "start/aarch64.rs")]
#[cfg_attr(target_arch = "arm", path = "start/cortex_m.rs")]
mod start;

pub use launch::command_line;
pub use machine::{clock, cores};
pub use port::STATISTICS;
pub use semihosting::println;
