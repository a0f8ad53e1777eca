use core::time::Duration;

use crate::{CpuSet, Faults, Io, Name, Percent, Pid, State, Switches};

/// One sample of a thread. `None` means "not available", which is never written as zero.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Thread {
    /// Its process.
    pub pid: Pid,
    /// Its identifier: Linux's TID, or its slot in a [`Kernel`](crate::kernel::Kernel).
    pub id: u32,
    /// Its name.
    pub name: Name,
    /// What it is doing.
    pub state: State,
    /// Processor time in user and system mode.
    pub cpu_time: Duration,
    /// How long it has been ready to run, but waiting for a core.
    pub wait_time: Option<Duration>,
    /// The scheduler's priority, as [`Process::priority`](crate::Process::priority).
    pub priority: Option<i32>,
    /// The processor it last ran on.
    pub processor: Option<u32>,
    /// The cores it may run on. See [`Detail::AFFINITY`](crate::Detail::AFFINITY).
    pub affinity: Option<CpuSet>,
    /// Its page faults. See [`Detail::FAULTS`](crate::Detail::FAULTS).
    pub faults: Option<Faults>,
    /// Its context switches. See [`Detail::SWITCHES`](crate::Detail::SWITCHES).
    pub switches: Option<Switches>,
    /// Its input and output. See [`Detail::IO`](crate::Detail::IO).
    pub io: Option<Io>,
    /// When it started, since the node booted. This tells it from a later thread with the same `id`.
    pub start_time: Duration,
    /// When this sample was taken, since the node booted.
    pub sample_time: Duration,
}

impl Thread {
    /// A sample with nothing known, for a [`Module`](crate::Module) to fill in.
    pub fn new(pid: Pid, id: u32) -> Self {
        Self {
            pid,
            id,
            name: Name::default(),
            state: State::Unknown,
            cpu_time: Duration::ZERO,
            wait_time: None,
            priority: None,
            processor: None,
            affinity: None,
            faults: None,
            switches: None,
            io: None,
            start_time: Duration::ZERO,
            sample_time: Duration::ZERO,
        }
    }

    /// How much of a processor it used between `earlier` and this sample.
    ///
    /// `None` if `earlier` is of another thread, or is not earlier.
    pub fn cpu_percent_since(&self, earlier: &Self) -> Option<Percent> {
        Percent::of(self.cpu_time.saturating_sub(earlier.cpu_time), self.time_since(earlier)?)
    }

    /// Likewise, for how much of the time it waited for a core.
    pub fn wait_percent_since(&self, earlier: &Self) -> Option<Percent> {
        Percent::of(self.wait_time?.saturating_sub(earlier.wait_time?), self.time_since(earlier)?)
    }

    fn time_since(&self, earlier: &Self) -> Option<Duration> {
        let identity = |thread: &Self| (thread.pid, thread.id, thread.start_time);
        self.sample_time
            .checked_sub(earlier.sample_time)
            .filter(|_| identity(self) == identity(earlier))
    }
}
