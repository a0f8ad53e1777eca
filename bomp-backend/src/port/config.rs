//! What a port says once, beside its backend.

use core::mem::MaybeUninit;

use crate::{DeviceControls, TaskControls, WaitPolicy};

/// The machine, and the defaults for programs on it. Settings override the defaults.
#[derive(Debug)]
#[must_use]
pub struct Config {
    pub(crate) processors: u32,
    pub(crate) device: DeviceControls,
    pub(crate) task: TaskControls,
    pub(crate) arena: Option<&'static mut [MaybeUninit<u8>]>,
    pub(crate) settings: &'static str,
}

impl Config {
    /// A machine with this many processors (zero counts as one), and a thread for each by default.
    pub fn new(processors: u32) -> Self {
        let processors = processors.max(1);
        Self {
            processors,
            device: DeviceControls::default(),
            task: TaskControls { threads: processors, ..TaskControls::default() },
            arena: None,
            settings: "",
        }
    }

    /// The default team size, where fewer processors may be used than exist.
    pub fn threads(mut self, threads: u32) -> Self {
        self.task.threads = threads.max(1);
        self
    }

    /// Bytes of stack for each new thread. The default, zero, leaves it to the port.
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.device.stack_size = bytes;
        self
    }

    /// How threads wait.
    pub fn wait_policy(mut self, policy: WaitPolicy) -> Self {
        self.device.wait_policy = policy;
        self
    }

    /// Memory to allocate from, for a backend with no [`heap`](crate::Backend::heap).
    pub fn arena(mut self, memory: &'static mut [MaybeUninit<u8>]) -> Self {
        self.arena = Some(memory);
        self
    }

    /// Settings in the form of a kernel command line: `OMP_NUM_THREADS=4 OMP_SCHEDULE=guided`.
    /// The backend's own [`setting`](crate::Backend::setting)s override them.
    pub fn settings(mut self, line: &'static str) -> Self {
        self.settings = line;
        self
    }
}
