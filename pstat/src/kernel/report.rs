//! What the kernel reports.

use core::fmt;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;

use super::config::Config;
use super::counters::{CounterSlot, Event};
use super::latch::Latch;
use super::tables::{CoreSlot, Identity, Meter, NO_PRIORITY, TaskSlot, pack_size};
use crate::{Bytes, Faults, Io, Load, LoadAverage, Pid, State};

/// The [`Module`](crate::Module) that a kernel reports to. See the [module's documentation](crate::kernel).
#[derive(Debug)]
pub struct Kernel<'a> {
    pub(super) config: Config<'a>,
    /// Total and free.
    pub(super) memory: Latch<2>,
    /// In halves of words: the three averages in units of [`LOAD_ONE`], and whether there has been a sample.
    load: Latch<2>,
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
        let now = self.now();
        self.count(task, Event::Spawned, now);
        slot.identity.write(Identity::new(pid, name.as_ref(), now).0);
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
    /// The task need not have been spawned if only the cores' figures are wanted. The outgoing task's
    /// switch counts as voluntary if [`set_state`](Self::set_state) has said by now that it waits.
    pub fn switch(&self, core: usize, next: Option<usize>) -> Result<(), NoSlot> {
        let core_slot = self.core_slot(core)?;
        let incoming = next.map(|task| self.task_slot(task)).transpose()?;
        let now = self.now();
        let meter = Meter::load(&core_slot.meter);
        let previous = meter.partner.filter(|_| meter.is_running());
        if next == previous {
            return Ok(());
        }
        if let Some((task, slot)) =
            previous.and_then(|task| Some((task, self.config.tasks.get(task)?)))
        {
            Meter::switch(&slot.meter, now, None);
            self.count(task, if slot.is_ready() { Event::Preempted } else { Event::Blocked }, now);
        }
        if let Some((task, slot)) = next.zip(incoming) {
            Meter::switch(&slot.meter, now, Some(core));
            self.count(task, Event::SwitchedIn, now);
        }
        Meter::switch(&core_slot.meter, now, next);
        Ok(())
    }

    /// Reports what a task does while it is off the cores. On a core it is always [`State::Running`].
    pub fn set_state(&self, task: usize, state: State) -> Result<(), NoSlot> {
        let slot = self.task_slot(task)?;
        if self.config.count.is_some() && state == State::Running && !slot.is_ready() {
            self.count(task, Event::Woken, self.now());
        }
        slot.state.store(state.letter().into(), Relaxed);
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

    /// Adds to a task's page faults. They are "not available" until the first report, which may be of none.
    pub fn count_faults(&self, task: usize, minor: u64, major: u64) -> Result<(), NoSlot> {
        self.counter_slot(task)?.add_faults(Faults { minor, major });
        Ok(())
    }

    /// Adds to a task's input and output, likewise.
    pub fn count_io(&self, task: usize, more: Io) -> Result<(), NoSlot> {
        self.counter_slot(task)?.add_io(more);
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
        let mut averages = self.averages().unwrap_or_default();
        for (average, decay) in averages.iter_mut().zip(LOAD_DECAY) {
            // Rounded towards the target, or a steady load would never be reached.
            let round = if target > *average { LOAD_ONE - 1 } else { 0 };
            *average = (*average * decay + target * (LOAD_ONE - decay) + round) / LOAD_ONE;
        }
        let [one, five, fifteen] = averages;
        self.load.write([one << 32 | five, fifteen << 32 | 1]);
    }

    fn averages(&self) -> Option<[u64; 3]> {
        let [first, second] = self.load.read();
        (second != 0).then_some([first >> 32, first & u64::from(u32::MAX), second >> 32])
    }

    pub(super) fn load_average(&self) -> Option<LoadAverage> {
        let [one, five, fifteen] = self.averages()?.map(|average| {
            Load::from_hundredths(((average * 100 + LOAD_ONE / 2) / LOAD_ONE) as u32)
        });
        Some(LoadAverage { one, five, fifteen })
    }

    #[inline(never)]
    fn count(&self, task: usize, event: Event, now: u64) {
        if let (Some(count), Some(slot)) = (self.config.count, self.config.counters.get(task)) {
            count(slot, event, now);
        }
    }

    #[inline(never)]
    pub(super) fn now(&self) -> u64 {
        let time = (self.config.clock)();
        time.as_secs().saturating_mul(1_000_000_000).saturating_add(time.subsec_nanos().into())
    }

    pub(super) fn core_slot(&self, core: usize) -> Result<&CoreSlot, NoSlot> {
        self.config.cores.get(core).ok_or(NoSlot::Core(core))
    }

    fn counter_slot(&self, task: usize) -> Result<&CounterSlot, NoSlot> {
        self.config.counters.get(task).ok_or(NoSlot::Counters(task))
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
    /// In the table of counters.
    Counters(usize),
}

impl fmt::Display for NoSlot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Core(index) => write!(f, "the table of cores has no slot {index}"),
            Self::Task(index) => write!(f, "the table of tasks has no slot {index}"),
            Self::Counters(index) => write!(f, "the table of counters has no slot {index}"),
        }
    }
}

impl core::error::Error for NoSlot {}
