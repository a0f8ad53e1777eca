//! A small kernel for QEMU, which runs one program's `main` on the `smp` backend.
//!
//! Arguments and settings come from the launcher's file `launch`, and the exit status goes to its file
//! `status`.

#![no_std]

// Each module uses only those after it in this order: start, program, device_tree, port, threads, stacks,
// launch, libc, console, machine, host, cpu, linker.
mod console;
#[cfg_attr(target_arch = "riscv64", path = "cpu/riscv64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "cpu/aarch64/mod.rs")]
#[cfg_attr(target_arch = "arm", path = "cpu/cortex_m/mod.rs")]
#[cfg_attr(target_arch = "x86_64", path = "cpu/x86_64/mod.rs")]
mod cpu;
#[cfg(any(target_arch = "riscv64", target_arch = "aarch64"))]
mod device_tree;
#[cfg_attr(target_arch = "x86_64", path = "host/pc.rs")]
#[cfg_attr(not(target_arch = "x86_64"), path = "host/semihosting.rs")]
mod host;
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
#[cfg_attr(target_arch = "x86_64", path = "start/x86_64/mod.rs")]
mod start;
mod threads;

#[doc(hidden)]
pub use console::write_line;
pub use launch::command_line;
pub use machine::{clock, cores};
pub use port::STATISTICS;
