#![doc = include_str!("../README.md")]
#![no_std]
#![deny(unsafe_code)]

#[cfg(feature = "critical-section")]
pub mod active;
pub mod kernel;
#[cfg(all(feature = "libc", target_os = "linux"))]
pub mod linux;
#[cfg(feature = "mca")]
pub mod mca;
pub mod parse;

mod error;
mod module;
mod name;
mod node;
mod process;
mod units;

pub use error::{Error, Malformed};
pub use module::{Detail, Module, Query, Sample};
pub use name::Name;
pub use node::{
    Cgroup, Device, Disk, Interface, Limit, LoadAverage, Memory, Node, Traffic, Transfers,
};
pub use process::{Pid, Process, State};
pub use units::{Bytes, Load, Percent};
