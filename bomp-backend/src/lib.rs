#![doc = include_str!("../README.md")]
#![no_std]

#[cfg(any(feature = "std", test, loom))]
extern crate std;

// Each module uses only those after it in this order: backends, pool, state, memory, sync, port.
mod backends;
mod memory;
#[cfg(all(test, loom))]
mod models;
mod pool;
mod port;
mod state;
mod sync;

pub use backends::Serial;
#[cfg(feature = "std")]
pub use backends::Std;
#[cfg(all(feature = "libc", target_os = "linux", not(loom)))]
pub use backends::linux;
#[cfg(all(feature = "smp", not(loom)))]
pub use backends::smp;
pub use pool::Pool;
pub use port::{
    Backend, Bind, Config, DeviceControls, Entry, Fact, Futex, Gang, Hooks, Kind, MAX_TEAM,
    Mutexes, Park, Position, Processor, Refusal, Schedule, ScheduleKind, Sleep, Table, TableError,
    TaskControls, TeamEntry, TeamId, Teams, ThreadId, Violation, WaitPolicy, check,
};
pub use state::State;
pub use sync::{Lock, LockGuard, WaitContext};

/// The parts that `bomp` builds on. They may change in any release, so it pins this crate exactly.
#[doc(hidden)]
pub mod __private {
    pub use crate::backends::default_backend;
    #[cfg(loom)]
    pub use crate::backends::model::{Plain, model};
    pub use crate::pool::{Ending, Message, Node, RawPool, StableVec, Work};
    pub use crate::port::{Text, trap};
    pub use crate::sync::{Activity, Inbox, Mutex, Once, Parker, Spinner, observe};

    pub mod sync {
        pub use crate::sync::atomic::*;
    }
}
