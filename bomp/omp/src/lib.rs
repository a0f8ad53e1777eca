#![doc = include_str!("../README.md")]
#![no_std]
#![allow(clippy::too_many_arguments, reason = "the signatures are the specification's")]

#[macro_use]
mod entry;
#[macro_use]
mod variadic;
#[macro_use]
mod located;

mod affinity;
mod device;
mod fortran;
mod interop;
mod locks;
mod memory;
#[cfg(all(feature = "linux", target_os = "linux"))]
mod pinned;
mod queries;
mod tasks;
mod time;
mod tool;

/// What the compilers' crates share. It may change in any release, so they pin this one exactly.
#[doc(hidden)]
pub mod __private {
    pub use bomp::__private::events::{IS_OBSERVED, is_observed};
    pub use cfg_if::cfg_if;

    pub use crate::device::{DEFAULT_DEVICE, INITIAL_DEVICE, check_device};
    pub use crate::entry::{
        array, c_string, enter_critical, enter_observed_critical, here, known_thread,
        leave_critical, leave_observed_critical, locking_thread, runtime, state,
    };
    pub use crate::located::*;
    pub use crate::locks::init_small_nest_lock;
    pub use crate::memory::{allocate_variable, free};
    pub use crate::queries::has_set_schedule;
    pub use crate::tasks::{DependObject, empty_task};
    pub use crate::variadic::{Arguments, unsupported};
}
