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

mod cgroup;
mod command_line;
mod cores;
mod counters;
mod cpu_set;
mod error;
mod launch;
mod module;
mod name;
mod node;
mod process;
mod records;
mod thread;
mod units;

pub use cgroup::{Cgroup, CgroupUsage, Limit, Throttling};
pub use command_line::CommandLine;
pub use cores::{Core, CoreTimes};
pub use counters::{Faults, Io, RunTimes, Switches};
pub use cpu_set::CpuSet;
pub use error::{Error, Malformed};
pub use launch::{Launch, Launcher};
pub use module::{Detail, Module, Query, Sample};
pub use name::Name;
pub use node::{Device, Disk, Interface, LoadAverage, Memory, Node, Traffic, Transfers};
pub use process::{Pid, Process, State};
pub use thread::Thread;
pub use units::{Bytes, Load, Percent};
