#![doc = include_str!("../README.md")]
#![no_std]
#![allow(missing_debug_implementations, reason = "only hidden items lack it")]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(any(feature = "std", test))]
extern crate std;

// Layer 5. Each layer uses only those after it.
mod api;

// Layer 4.
mod constructs;
mod install;

// Layer 3.
mod region;

// Layer 2, whose parts do not know each other.
#[forbid(unsafe_code)]
mod barrier;
mod tasking;
mod worksharing;

// Layer 1.
mod attachment;
#[forbid(unsafe_code)]
mod console;
#[forbid(unsafe_code)]
mod controls;
#[forbid(unsafe_code)]
mod dependences;
mod events;
mod locks;
#[forbid(unsafe_code)]
mod members;
mod memory;
#[forbid(unsafe_code)]
mod native_thread;
mod runtime;
mod settings;
#[forbid(unsafe_code)]
mod sleepers;
#[forbid(unsafe_code)]
mod topology;

#[cfg(all(test, loom))]
mod models;

pub use api::{
    Data, Graph, Parallel, Scope, Shared, Thread, critical, current_num_threads, graph, iter, join,
    prelude, scope,
};
pub use bomp_backend as backend;
pub use bomp_backend::{Schedule, ScheduleKind};
pub use constructs::warm_up::warm_up;
pub use install::{
    InstallError, forked, install, install_without_settings, shutdown, state, thread_deleted,
    thread_ended,
};

/// What the compilers' entry points translate to. It may change in any release, so their crates pin this
/// one exactly.
#[doc(hidden)]
pub mod __private {
    pub use crate::console::{fatal, say, warn};
    pub use crate::constructs::{
        cancel, locks, loops, observe, parallel, reduction, routines, task, teams,
    };
    pub use crate::controls::Controls;
    pub use crate::dependences::{Access, Declared, Dependences};
    pub use crate::install::{
        attach_unless_starting, attached_thread, current, install_bare, installed, runtime,
        thread_at,
    };
    pub use crate::locks::{BoxedNestLock, NestLock};
    pub use crate::memory::{
        AllocatorTrait, Allocators, DEFAULT_ALLOCATOR, PinnedHeap, Registry, or_abort,
    };
    pub use crate::region::{FirstLoop, League, Member, Region, ThreadRecord};
    pub use crate::runtime::Runtime;
    pub use crate::settings::{block_time_of_policy, policy_of_block_time};
    pub use crate::tasking::{
        Body, Clauses, Closure, Grain, NewTask, ReductionOps, Reductions, split,
    };
    pub use crate::worksharing::{Chunk, Loop, Order, Posts, SharedMemory, Space};

    pub mod events {
        pub use crate::events::*;
    }
}
