//! What a kernel lends.

use core::time::Duration;

use super::counters::{CounterSlot, Event};
use super::tables::{CoreSlot, TaskSlot};
use crate::{CgroupUsage, CommandLine, CpuSet, Device, Pid};

type ListDevices = fn(&mut dyn FnMut(Device<'_>));

/// What a [`Kernel`](crate::kernel::Kernel) is made from.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Config<'a> {
    pub(super) cores: &'a [CoreSlot],
    pub(super) tasks: &'a [TaskSlot],
    pub(super) clock: fn() -> Duration,
    pub(super) node_name: &'a str,
    pub(super) devices: ListDevices,
    pub(super) counters: &'a [CounterSlot],
    /// Behind a pointer, so that a kernel without counters links none of their code.
    pub(super) count: Option<fn(&CounterSlot, Event, u64)>,
    pub(super) lookups: Option<&'a Lookups>,
}

impl<'a> Config<'a> {
    /// `clock` gives the time since boot, and must be the same on every core.
    pub const fn new(
        cores: &'a [CoreSlot],
        tasks: &'a [TaskSlot],
        clock: fn() -> Duration,
    ) -> Self {
        Self {
            cores,
            tasks,
            clock,
            node_name: "",
            devices: |_| {},
            counters: &[],
            count: None,
            lookups: None,
        }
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

    /// Lends a table of counters, with a slot for each slot of the tasks' table.
    pub const fn counters(mut self, counters: &'a [CounterSlot]) -> Self {
        self.counters = counters;
        self.count = Some(CounterSlot::count);
        self
    }

    /// Gives the functions that look up what the kernel keeps for itself.
    pub const fn lookups(mut self, lookups: &'a Lookups) -> Self {
        self.lookups = Some(lookups);
        self
    }
}

type ReadCommandLine = fn(Pid, &mut [u8]) -> Option<CommandLine<'_>>;

/// Functions through which queries ask the kernel for what it already keeps. They run wherever a
/// query does, and answer `None` for "not available".
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Lookups {
    pub(super) affinity: fn(usize) -> Option<CpuSet>,
    pub(super) command_line: ReadCommandLine,
    pub(super) cgroup: fn(Pid) -> Option<CgroupUsage>,
}

impl Lookups {
    /// Nothing is available.
    pub const fn new() -> Self {
        Self { affinity: |_| None, command_line: |_, _| None, cgroup: |_| None }
    }

    /// The cores that the task in a slot may run on.
    pub const fn affinity(mut self, look_up: fn(usize) -> Option<CpuSet>) -> Self {
        self.affinity = look_up;
        self
    }

    /// A process's arguments, which [`CommandLine::copy`] puts in the buffer.
    pub const fn command_line(mut self, look_up: ReadCommandLine) -> Self {
        self.command_line = look_up;
        self
    }

    /// The limits and usage of whatever group the kernel gives quotas to.
    pub const fn cgroup(mut self, look_up: fn(Pid) -> Option<CgroupUsage>) -> Self {
        self.cgroup = look_up;
        self
    }
}

impl Default for Lookups {
    fn default() -> Self {
        Self::new()
    }
}
