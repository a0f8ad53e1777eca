//! Statistics for your own kernel: the scheduler reports what it does, and queries answer as on Linux.
//!
//! The kernel lends two tables and a clock, and names cores and tasks by their index in those tables. A task
//! is a thread; tasks with the same [`Pid`](crate::Pid) are one process.
//!
//! ```
//! use core::time::Duration;
//! use pstat::kernel::{Config, CoreSlot, Kernel, TaskSlot};
//! use pstat::{Bytes, Detail, Module, Pid};
//! # use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
//! # static MILLIS: AtomicU32 = AtomicU32::new(0);
//! # fn uptime() -> Duration { Duration::from_millis(MILLIS.load(Relaxed).into()) }
//! # fn work_for_millis(n: u32) { MILLIS.fetch_add(n, Relaxed); }
//!
//! static CORES: [CoreSlot; 2] = [const { CoreSlot::new() }; 2];
//! static TASKS: [TaskSlot; 8] = [const { TaskSlot::new() }; 8];
//! static STATS: Kernel = Kernel::new(Config::new(&CORES, &TASKS, uptime).node_name("board"));
//!
//! STATS.spawn(0, Pid(1), "solver")?;
//! STATS.set_task_memory(0, Bytes(65536), Bytes(4096))?;
//! let before = STATS.core(1)?;
//!
//! STATS.switch(1, Some(0))?; // core 1 runs task 0
//! work_for_millis(30);
//! STATS.switch(1, None)?; // core 1 goes idle
//! work_for_millis(10);
//!
//! let busy = STATS.core(1)?.busy_percent_since(&before).unwrap();
//! assert_eq!(busy.to_string(), "75.0");
//! assert_eq!(STATS.process(Pid(1), Detail::empty())?.cpu_time, Duration::from_millis(30));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Listing processes, threads and cores needs nothing more. The rest costs only those who ask for it:
//!
//! | For | Give | And report |
//! |---|---|---|
//! | context switches, time spent waiting for a core | [`Config::counters`] | nothing more |
//! | page faults, input and output | the same | [`Kernel::count_faults`], [`Kernel::count_io`] |
//! | affinity masks, command lines, control groups | [`Config::lookups`] | nothing: your functions are asked |
//!
//! # Concurrency
//!
//! Nothing here takes a lock or needs compare-and-swap, and a query may run on any core at any time, even in
//! an interrupt. In return, reports of one kind about one core or task must not overlap, which the locks of a
//! scheduler or an allocator already ensure: report a task's switch out before another core can switch it in,
//! and its [`spawn`](Kernel::spawn) before anything else about it. Overlapping reports give wrong figures, never
//! undefined behaviour.
//!
//! A query that races with a switch counts the moments until the switch is reported to the outgoing task.

#![forbid(unsafe_code)]

mod config;
mod counters;
mod latch;
mod query;
mod report;
mod tables;

pub use config::{Config, Lookups};
pub use counters::CounterSlot;
pub use report::{Kernel, NoSlot};
pub use tables::{CoreSlot, TaskSlot};

pub use crate::Core;

/// The atomics that the loom model replaces.
mod sync {
    pub(super) use core::sync::atomic::{AtomicU32, fence};
}

/// A second copy of the latch's own code, over loom's atomics.
#[cfg(all(test, loom))]
#[path = "."]
mod loom_model {
    #[allow(clippy::duplicate_mod, reason = "it takes other atomics here")]
    mod latch;

    mod sync {
        pub(super) use loom::sync::atomic::{AtomicU32, fence};
    }

    #[test]
    fn a_reader_never_sees_half_a_write() {
        loom::model(|| {
            let (version, copies) = Default::default();
            let latch = loom::sync::Arc::new(latch::Latch::<1> { version, copies });
            let writer = latch.clone();
            loom::thread::spawn(move || (1..3).for_each(|step| writer.write([step << 32 | step])));
            let [word] = latch.read();
            assert_eq!(word >> 32, word & 0xffff_ffff);
        });
    }
}
