//! Statistics for your own kernel: the scheduler reports what it does, and queries answer as on Linux.
//!
//! The kernel lends two tables and a clock, and names cores and tasks by their index in those tables. A task
//! is a thread; tasks with the same [`Pid`] are one process.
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

mod latch;
mod query;
mod tables;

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

use core::fmt;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;

use crate::{Bytes, Device, Pid, State};
use latch::Latch;
pub use query::Core;
pub use tables::{CoreSlot, TaskSlot};
use tables::{Identity, Meter, NO_PRIORITY, pack_size};

type ListDevices = fn(&mut dyn FnMut(Device<'_>));

/// What a [`Kernel`] is made from.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Config<'a> {
    cores: &'a [CoreSlot],
    tasks: &'a [TaskSlot],
    clock: fn() -> Duration,
    node_name: &'a str,
    devices: ListDevices,
}

impl<'a> Config<'a> {
    /// `clock` gives the time since boot, and must be the same on every core.
    pub const fn new(
        cores: &'a [CoreSlot],
        tasks: &'a [TaskSlot],
        clock: fn() -> Duration,
    ) -> Self {
        Self { cores, tasks, clock, node_name: "", devices: |_| {} }
    }

    /// Names the node. By default the name is empty.
    pub const fn node_name(mut self, name: &'a str) -> Self {
        self.node_name = name;
        self
    }

    /// Gives a function that passes each of the kernel's devices to its argument. By default there are none.
    pub const fn devices(mut self, list: ListDevices) -> Self {
        self.devices = list;
        self
    }
}

/// The [`Module`](crate::Module) that a kernel reports to. See the [module's documentation](self).
#[derive(Debug)]
pub struct Kernel<'a> {
    config: Config<'a>,
    /// Total and free.
    memory: Latch<2>,
    /// Whether there has been a sample, then the three averages in units of [`LOAD_ONE`].
    load: Latch<4>,
}

/// A load of one task, in fixed point.
const LOAD_ONE: u64 = 1 << 16;

/// What each average keeps from one sample to the next: `exp(-5 s / period)` in units of [`LOAD_ONE`].
const LOAD_DECAY: [u64; 3] = [60_296, 64_453, 65_173];

impl<'a> Kernel<'a> {
    /// How often to call [`report_load`](Self::report_load).
    pub const LOAD_PERIOD: Duration = Duration::from_secs(5);

    /// [`Module::init`](crate::Module::init) for a `static`.
    pub const fn new(config: Config<'a>) -> Self {
        Self { config, memory: Latch::zeroed(), load: Latch::zeroed() }
    }

    /// Reports a new task of process `pid`, ready to run, in place of whatever slot `task` held.
    ///
    /// The process takes its name and start time from its oldest task. The first 24 bytes of `name` are kept.
    ///
    /// # Errors
    ///
    /// Here and in every report: if the table has no such slot. Nothing is recorded then.
    pub fn spawn(&self, task: usize, pid: Pid, name: impl AsRef<[u8]>) -> Result<(), NoSlot> {
        let slot = self.task_slot(task)?;
        // Emptied first, so that no query takes the new task's figures for the old one's.
        slot.identity.write(Identity::default().0);
        Meter::default().store(&slot.meter);
        slot.memory.write([0; 3]);
        slot.state.store(State::Running.letter().into(), Relaxed);
        slot.priority.store(NO_PRIORITY, Relaxed);
        slot.identity.write(Identity::new(pid, name.as_ref(), self.now()).0);
        Ok(())
    }

    /// Forgets a task, which must not be on a core, and with it the time it used.
    ///
    /// To keep an ended thread's time in its process's total, make it a [`State::Zombie`] until the process ends.
    pub fn reap(&self, task: usize) -> Result<(), NoSlot> {
        self.task_slot(task)?.identity.write(Identity::default().0);
        Ok(())
    }

    /// Reports that `core` runs task `next` from now on, or with `None` that it is idle.
    ///
    /// The task need not have been spawned if only the cores' figures are wanted.
    pub fn switch(&self, core: usize, next: Option<usize>) -> Result<(), NoSlot> {
        let core_slot = self.core_slot(core)?;
        let incoming = next.map(|task| self.task_slot(task)).transpose()?;
        let now = self.now();
        let meter = Meter::load(&core_slot.meter);
        let previous = meter.partner.filter(|_| meter.is_running());
        if let Some(slot) = previous.and_then(|task| self.config.tasks.get(task)) {
            Meter::load(&slot.meter).switched(now, None).store(&slot.meter);
        }
        if let Some(slot) = incoming {
            Meter::load(&slot.meter).switched(now, Some(core)).store(&slot.meter);
        }
        meter.switched(now, next).store(&core_slot.meter);
        Ok(())
    }

    /// Reports what a task does while it is off the cores. On a core it is always [`State::Running`].
    pub fn set_state(&self, task: usize, state: State) -> Result<(), NoSlot> {
        self.task_slot(task)?.state.store(state.letter().into(), Relaxed);
        Ok(())
    }

    /// Reports a task's priority, on any scale. `i32::MIN` means "not available".
    pub fn set_priority(&self, task: usize, priority: i32) -> Result<(), NoSlot> {
        self.task_slot(task)?.priority.store(priority, Relaxed);
        Ok(())
    }

    /// Reports a task's memory. A process has the sum of its tasks', so report what they share for only one.
    pub fn set_task_memory(
        &self,
        task: usize,
        virtual_size: Bytes,
        resident: Bytes,
    ) -> Result<(), NoSlot> {
        let memory = &self.task_slot(task)?.memory;
        let [_, peak, _] = memory.read();
        let size = pack_size(virtual_size);
        memory.write([size, peak.max(size), pack_size(resident)]);
        Ok(())
    }

    /// Reports the node's memory.
    pub fn set_node_memory(&self, total: Bytes, free: Bytes) {
        self.memory.write([pack_size(total), pack_size(free)]);
    }

    /// Reports how many tasks are running or ready to. Call it every [`LOAD_PERIOD`](Self::LOAD_PERIOD) to
    /// have load averages.
    pub fn report_load(&self, runnable: u16) {
        let target = u64::from(runnable) * LOAD_ONE;
        let mut words = self.load.read();
        words[0] = 1;
        for (average, decay) in words[1..].iter_mut().zip(LOAD_DECAY) {
            // Rounded towards the target, or a steady load would never be reached.
            let round = if target > *average { LOAD_ONE - 1 } else { 0 };
            *average = (*average * decay + target * (LOAD_ONE - decay) + round) / LOAD_ONE;
        }
        self.load.write(words);
    }

    fn now(&self) -> u64 {
        (self.config.clock)().as_nanos().try_into().unwrap_or(u64::MAX)
    }

    fn core_slot(&self, core: usize) -> Result<&CoreSlot, NoSlot> {
        self.config.cores.get(core).ok_or(NoSlot::Core(core))
    }

    fn task_slot(&self, task: usize) -> Result<&TaskSlot, NoSlot> {
        self.config.tasks.get(task).ok_or(NoSlot::Task(task))
    }
}

/// An index past the end of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum NoSlot {
    /// In the table of cores.
    Core(usize),
    /// In the table of tasks.
    Task(usize),
}

impl fmt::Display for NoSlot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Core(index) => write!(f, "the table of cores has no slot {index}"),
            Self::Task(index) => write!(f, "the table of tasks has no slot {index}"),
        }
    }
}

impl core::error::Error for NoSlot {}
