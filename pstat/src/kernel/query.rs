//! Answers from what the kernel has reported.

use core::sync::atomic::Ordering::{Acquire, Relaxed};
use core::time::Duration;

use super::config::Config;
use super::report::{Kernel, NoSlot};
use super::sync::fence;
use super::tables::{Identity, Meter, NO_PRIORITY, TaskSlot, unpack_size};
use crate::{
    Bytes, CgroupUsage, CommandLine, Core, CpuSet, Detail, Device, Error, Faults, Io, Module, Name,
    Node, Pid, Process, State, Switches, Thread,
};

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
        is_still_in(slot, identity).then_some(task)
    }

    fn priority(&self) -> Option<i32> {
        (self.priority != NO_PRIORITY).then_some(self.priority)
    }

    fn processor(&self) -> Option<u32> {
        self.meter.partner.and_then(|core| core.try_into().ok())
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
            id: core as u32,
            times: None,
            busy_time: Duration::from_nanos(meter.total_at(now)),
            task: meter.partner.filter(|_| meter.is_running()),
            sample_time: Duration::from_nanos(now),
        })
    }

    fn has_process(&self, pid: Pid) -> Result<(), Error> {
        self.config
            .tasks
            .iter()
            .any(|slot| pid_in(slot) == Some(pid))
            .then_some(())
            .ok_or(Error::Gone)
    }

    fn affinity(&self, task: usize, detail: Detail) -> Option<CpuSet> {
        (self.config.lookups.filter(|_| detail.contains(Detail::AFFINITY))?.affinity)(task)
    }

    /// Samples the task in slot `index`, if it is of process `pid`.
    fn thread(&self, index: usize, pid: Pid, detail: Detail) -> Option<Thread> {
        let slot = self.config.tasks.get(index)?;
        let (task, now) = (Task::read(slot, pid)?, self.now());
        let counters = self.config.counters.get(index);
        let is_waiting = task.state == State::Running && !task.meter.is_running();
        let thread = Thread {
            pid,
            id: index as u32,
            name: task.identity.name(),
            state: task.state,
            cpu_time: Duration::from_nanos(task.meter.total_at(now)),
            wait_time: counters.map(|counters| counters.wait_time(is_waiting.then_some(now))),
            priority: task.priority(),
            processor: task.processor(),
            affinity: self.affinity(index, detail),
            faults: counters.and_then(|counters| counters.faults()),
            switches: counters.map(|counters| counters.switches()),
            io: counters.and_then(|counters| counters.io()),
            start_time: Duration::from_nanos(task.identity.started()),
            sample_time: Duration::from_nanos(now),
        };
        is_still_in(slot, task.identity).then_some(thread)
    }

    /// Adds what the counters and the lookups know.
    fn add_details(&self, process: &mut Process, detail: Detail) {
        let mut oldest = Duration::MAX;
        for index in 0..self.config.tasks.len() {
            let Some(thread) = self.thread(index, process.pid, detail) else { continue };
            process.faults = process.faults.into_iter().chain(thread.faults).reduce(Faults::plus);
            process.switches =
                process.switches.into_iter().chain(thread.switches).reduce(Switches::plus);
            process.io = process.io.into_iter().chain(thread.io).reduce(Io::plus);
            if thread.start_time < oldest {
                (oldest, process.affinity) = (thread.start_time, thread.affinity);
            }
        }
    }
}

fn pid_in(slot: &TaskSlot) -> Option<Pid> {
    Identity(slot.identity.read()).pid()
}

/// Whether all that has been read of a slot is of the task that had this identity.
fn is_still_in(slot: &TaskSlot, identity: Identity) -> bool {
    // Pairs with the fence in the writes with which `spawn` resets the slot: if anything that was
    // read is a new task's, the identity is seen to have changed.
    fence(Acquire);
    Identity(slot.identity.read()) == identity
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

    fn process(&self, pid: Pid, detail: Detail) -> Result<Process, Error> {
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
        process.priority = oldest.priority();
        process.threads = Some(threads);
        process.processor = oldest.processor();
        process.start_time = Duration::from_nanos(oldest.identity.started());
        process.sample_time = Duration::from_nanos(now);
        if detail.intersects(Detail::FAULTS | Detail::SWITCHES | Detail::IO | Detail::AFFINITY) {
            self.add_details(&mut process, detail);
        }
        Ok(process)
    }

    /// With no room to note what it has seen, this compares each task with those before it.
    fn pids(&self, visit: &mut dyn FnMut(Pid)) -> Result<(), Error> {
        let tasks = self.config.tasks;
        for (index, slot) in tasks.iter().enumerate() {
            let is_first =
                |pid: &Pid| tasks[..index].iter().rev().all(|slot| pid_in(slot) != Some(*pid));
            if let Some(pid) = pid_in(slot).filter(is_first) {
                visit(pid);
            }
        }
        Ok(())
    }

    fn threads(
        &self,
        pid: Pid,
        detail: Detail,
        visit: &mut dyn FnMut(&Thread),
    ) -> Result<(), Error> {
        let threads =
            (0..self.config.tasks.len()).filter_map(|index| self.thread(index, pid, detail));
        let count = threads.inspect(|thread| visit(thread)).count();
        if count == 0 { Err(Error::Gone) } else { Ok(()) }
    }

    fn command_line<'b>(&self, pid: Pid, buffer: &'b mut [u8]) -> Result<CommandLine<'b>, Error> {
        self.has_process(pid)?;
        self.config
            .lookups
            .and_then(|lookups| (lookups.command_line)(pid, buffer))
            .ok_or(Error::Unsupported)
    }

    fn cgroup(&self, pid: Pid) -> Result<CgroupUsage, Error> {
        self.has_process(pid)?;
        let usage = self
            .config
            .lookups
            .and_then(|lookups| (lookups.cgroup)(pid))
            .ok_or(Error::Unsupported)?;
        Ok(CgroupUsage { sample_time: Duration::from_nanos(self.now()), ..usage })
    }

    fn cores(&self, visit: &mut dyn FnMut(&Core)) -> Result<(), Error> {
        (0..self.config.cores.len()).flat_map(|core| self.core(core)).for_each(|core| visit(&core));
        Ok(())
    }

    fn node(&self) -> Result<Node, Error> {
        let mut node = Node {
            name: Name::new(self.config.node_name),
            load: self.load_average(),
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
