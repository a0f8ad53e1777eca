#![doc = include_str!("../README.md")]
#![no_std]

#[cfg(any(feature = "std", test, loom))]
extern crate std;

mod backend;
mod bell;
mod check;
mod config;
mod controls;
mod crew;
#[cfg(all(feature = "libc", target_os = "linux"))]
pub mod linux;
#[cfg(all(any(feature = "libc", feature = "std"), target_os = "linux"))]
#[cfg_attr(miri, allow(dead_code))]
mod linux_stack;
mod lock;
mod memory;
#[cfg(loom)]
mod model;
mod parking;
mod pool;
mod roster;
mod serial;
#[cfg(all(feature = "smp", not(loom)))]
pub mod smp;
mod spin;
mod state;
#[cfg(feature = "std")]
mod std_threads;
mod sync;
mod table;
mod tree;

pub use backend::{
    Backend, Entry, Fact, Futex, Gang, Hooks, Kind, Park, Processor, Refusal, Sleep, TeamEntry,
    TeamId, Teams, ThreadId,
};
pub use check::{Violation, check};
pub use config::Config;
pub use controls::{
    Bind, DeviceControls, Position, Schedule, ScheduleKind, TaskControls, WaitPolicy,
};
pub use lock::{Lock, LockGuard};
pub use pool::Pool;
pub use serial::Serial;
pub use state::State;
#[cfg(feature = "std")]
pub use std_threads::Std;
pub use table::{Table, TableError};

/// The most threads that one team can have.
pub const MAX_TEAM: u32 = 32_768;

/// The parts that `bomp` builds on. They may change in any release, so it pins this crate exactly.
#[doc(hidden)]
pub mod __private {
    pub use crate::backend::trap;
    pub use crate::bell::Bell;
    pub use crate::crew::{Crew, Message, Work};
    #[cfg(loom)]
    pub use crate::model::{Plain, model};
    pub use crate::roster::Roster;
    pub use crate::spin::Spinner;
    pub use crate::tree::Tree;

    pub mod sync {
        pub use crate::sync::*;
    }
}
