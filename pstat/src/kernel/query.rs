//! Answers from what the kernel has reported.

use core::sync::atomic::Ordering::{Acquire, Relaxed};
use core::time::Duration;

use super::sync::fence;
use super::tables::{Identity, Meter, NO_PRIORITY, TaskSlot, unpack_size};
use super::{Config, Kernel, LOAD_ONE, NoSlot};
use crate::{
    Bytes, Detail, Device, Error, Load, LoadAverage, Module, Name, Node, Percent, Pid, Process,
    State,
};

/// One sample of a core.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Core {
    /// How long it has run tasks.
    pub busy_time: Duration,
    /// The task it runs now.
    pub task: Option<usize>,
    /// When this sample was taken, since boot.
    pub sample_time: Duration,
}

impl Core {
    /// How busy the core was since `earlier`; `Core::default()` stands for boot. `None` if no time has passed.
    pub fn busy_percent_since(&self, earlier: &Self) -> Option<Percent> {
        let elapsed = self.sample_time.checked_sub(earlier.sample_time)?;
        let busy = self.busy_time.saturating_sub(earlier.busy_time);
        Percent::of(busy.min(elapsed), elapsed)
    }
}

/// All that one slot says of one task.
struct Task {
    identity: Identity,
    meter: Meter,
    memory: [Option<Bytes>; 3],
    state: State,
    priority: i32,
}

impl Task {
    fn read(slot: &TaskSlot, pid: Pid) -> Option<Self> {
        let identity = Identity(slot.identity.read());
        if identity.pid() != Some(pid) {
            return None;
        }
        let meter = Meter::load(&slot.meter);
        let task = Self {
            identity,
            meter,
            memory: slot.memory.read().map(unpack_size),
            state: if meter.is_running() {
                State::Running
            } else {
                State::from_letter(char::from(slot.state.load(Relaxed) as u8))
            },
            priority: slot.priority.load(Relaxed),
        };
        // Pairs with the fence in the writes with which `spawn` resets the slot: if anything above is a new
        // task's, the identity is seen to have changed.
        fence(Acquire);
        (Identity(slot.identity.read()) == identity).then_some(task)
    }
}

impl Kernel<'_> {
    /// Samples a core.
    ///
    /// # Errors
    ///
    /// If the table has no such core.
    pub fn core(&self, core: usize) -> Result<Core, NoSlot> {
        let meter = Meter::load(&self.core_slot(core)?.meter);
        let now = self.now();
        Ok(Core {
            busy_time: Duration::from_nanos(meter.total_at(now)),
            task: meter.partner.filter(|_| meter.is_running()),
            sample_time: Duration::from_nanos(now),
        })
    }
}

fn add(sum: &mut Option<Bytes>, part: Option<Bytes>) {
    if let Some(Bytes(part)) = part {
        *sum = Some(Bytes(sum.unwrap_or_default().0.saturating_add(part)));
    }
}

/// A process is in the state of its liveliest task.
fn liveliness(state: State) -> u8 {
    match state {
        State::Running => 3,
        State::Uninterruptible => 2,
        State::Zombie | State::Dead => 0,
        _ => 1,
    }
}

impl<'a> Module for Kernel<'a> {
    type Config = Config<'a>;

    fn init(config: Config<'a>) -> Result<Self, Error> {
        Ok(Self::new(config))
    }

    fn process(&self, pid: Pid, _: Detail) -> Result<Process, Error> {
        let now = self.now();
        let mut process = Process::new(pid);
        let mut oldest: Option<Task> = None;
        let (mut nanos, mut threads) = (0_u64, 0_u32);
        for task in self.config.tasks.iter().filter_map(|slot| Task::read(slot, pid)) {
            nanos = nanos.saturating_add(task.meter.total_at(now));
            threads = threads.saturating_add(u32::from(liveliness(task.state) > 0));
            let [size, peak, resident] = task.memory;
            add(&mut process.virtual_size, size);
            add(&mut process.peak_virtual_size, peak);
            add(&mut process.rss, resident);
            if oldest.is_none() || liveliness(task.state) > liveliness(process.state) {
                process.state = task.state;
            }
            if oldest.as_ref().is_none_or(|old| task.identity.started() < old.identity.started()) {
                oldest = Some(task);
            }
        }
        let oldest = oldest.ok_or(Error::Gone)?;
        process.node = Name::new(self.config.node_name);
        process.command = oldest.identity.name();
        process.cpu_time = Duration::from_nanos(nanos);
        process.priority = (oldest.priority != NO_PRIORITY).then_some(oldest.priority);
        process.threads = Some(threads);
        process.processor = oldest.meter.partner.and_then(|core| core.try_into().ok());
        process.start_time = Duration::from_nanos(oldest.identity.started());
        process.sample_time = Duration::from_nanos(now);
        Ok(process)
    }

    fn node(&self) -> Result<Node, Error> {
        let [sampled, averages @ ..] = self.load.read();
        let [one, five, fifteen] = averages.map(|average| {
            Load::from_hundredths(((average * 100 + LOAD_ONE / 2) / LOAD_ONE) as u32)
        });
        let mut node = Node {
            name: Name::new(self.config.node_name),
            load: (sampled != 0).then_some(LoadAverage { one, five, fifteen }),
            sample_time: Duration::from_nanos(self.now()),
            ..Node::default()
        };
        [node.memory.total, node.memory.free] = self.memory.read().map(unpack_size);
        Ok(node)
    }

    fn devices(&self, visit: &mut dyn FnMut(Device<'_>)) -> Result<(), Error> {
        (self.config.devices)(visit);
        Ok(())
    }
}
