//! `libbomp.a`: the runtime on a table of C functions. `bomp.h` has the contracts.

#![no_std]

use core::ffi::{c_int, c_void};

use bomp_gomp as _;
use bomp_kmp as _;

mod failure;
mod install;
// The manifest has the same condition.
#[cfg(all(
    target_has_atomic = "32",
    any(target_os = "none", target_os = "linux"),
    any(
        target_arch = "x86_64",
        target_arch = "aarch64",
        target_arch = "riscv32",
        target_arch = "riscv64",
        target_arch = "arm"
    )
))]
mod smp;
mod table;
#[cfg(feature = "tools")]
mod tools;

#[unsafe(no_mangle)]
unsafe extern "C" fn bomp_shutdown() {
    // SAFETY: the contract in `bomp.h`.
    unsafe { bomp::shutdown() };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bomp_thread_ended() {
    // SAFETY: the contract in `bomp.h`.
    unsafe { bomp::thread_ended() };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bomp_thread_deleted(pointer: *mut c_void) -> c_int {
    // SAFETY: the contract in `bomp.h`.
    (!unsafe { bomp::thread_deleted(pointer) }).into()
}

#[unsafe(no_mangle)]
extern "C" fn bomp_warm_up(threads: u32, tasks: usize, task_bytes: usize) -> c_int {
    (!bomp::warm_up(threads, tasks, task_bytes)).into()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bomp_forked() {
    // SAFETY: the contract in `bomp.h`.
    unsafe { bomp::forked() };
}
