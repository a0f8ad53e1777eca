#![doc = include_str!("../README.md")]
#![no_std]
#![allow(missing_debug_implementations, reason = "only hidden items lack it")]

#[cfg(any(feature = "std", test))]
extern crate std;

mod affinity;
mod allocator;
mod api;
mod barrier;
mod buffer;
mod cancel;
mod console;
mod install;
mod league;
mod member;
#[cfg(all(test, loom))]
mod model;
mod nest_lock;
mod placement;
mod reference;
mod region;
mod registry;
mod runtime;
mod settings;
mod share;
mod sleep;
mod task;
mod team;
mod topology;

pub use api::{Parallel, Scope, Shared, Thread, critical, join, scope};
pub use bomp_backend as backend;
use bomp_backend::__private::sync;
pub use bomp_backend::{Schedule, ScheduleKind};
pub use install::{
    InstallError, forked, install, install_without_settings, shutdown, state, thread_ended,
};

/// What `bomp-gomp` translates to. It may change in any release, so that crate pins this exactly.
#[doc(hidden)]
pub mod __private {
    pub use crate::allocator::{AllocatorTrait, DEFAULT_ALLOCATOR, PinnedHeap};
    pub use crate::cancel::Construct;
    pub use crate::console::{fatal, say, warn};
    pub use crate::install::{active, current, install_bare, runtime};
    pub use crate::league::League;
    pub use crate::member::Member;
    pub use crate::nest_lock::NestLock;
    pub use crate::reference::Ref;
    pub use crate::region::{Body, Region};
    pub use crate::runtime::Runtime;
    pub use crate::share::{Loop, Order, Space};
    pub use crate::task::{Access, Clauses, Dependences, Grain, Reductions, fulfil};
    pub use crate::team::Controls;
}
