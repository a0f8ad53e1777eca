#![doc = include_str!("../README.md")]
#![no_std]
#![allow(clippy::too_many_arguments, reason = "the ABI is LLVM's")]

#[macro_use]
extern crate bomp_omp;

mod abi;
mod critical;
mod depend;
mod dispatch;
mod doacross;
mod iterations;
mod memory;
mod microtask;
mod parallel;
mod record;
mod reductions;
mod static_loops;
mod synchronise;
mod task_reductions;
mod taskloop;
mod tasks;
mod teams;
mod threadprivate;
mod words;

#[cfg(all(feature = "linux", target_os = "linux"))]
mod display;
#[cfg(all(feature = "linux", target_os = "linux"))]
mod linux;
#[cfg(all(feature = "linux", target_os = "linux"))]
mod symbols;
