use core::fmt;
use core::time::Duration;

use crate::{Bytes, CpuSet, Faults, Io, Launch, Name, Percent, Switches};

/// A process identifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Pid(pub u32);

impl fmt::Display for Pid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What a process is doing. It displays as the letter that `ps` uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum State {
    /// `R`: running, or ready to.
    Running,
    /// `S`: waiting for an event.
    Sleeping,
    /// `D`: waiting, usually for a device, and deaf to signals.
    Uninterruptible,
    /// `T`: stopped by a signal.
    Stopped,
    /// `t`: stopped by a debugger.
    Traced,
    /// `Z`: ended, but not yet reaped.
    Zombie,
    /// `X`: being removed.
    Dead,
    /// `I`: a kernel thread with no work.
    Idle,
    /// `P`: a kernel thread whose processor is offline.
    Parked,
    /// `?`: none of the above.
    #[default]
    Unknown,
}

impl State {
    /// The state that `ps` shows as `letter`.
    pub const fn from_letter(letter: char) -> Self {
        match letter {
            'R' => Self::Running,
            'S' => Self::Sleeping,
            'D' => Self::Uninterruptible,
            'T' => Self::Stopped,
            't' => Self::Traced,
            'Z' => Self::Zombie,
            'X' | 'x' => Self::Dead,
            'I' => Self::Idle,
            'P' => Self::Parked,
            _ => Self::Unknown,
        }
    }

    /// The letter that `ps` shows.
    pub const fn letter(self) -> char {
        match self {
            Self::Running => 'R',
            Self::Sleeping => 'S',
            Self::Uninterruptible => 'D',
            Self::Stopped => 'T',
            Self::Traced => 't',
            Self::Zombie => 'Z',
            Self::Dead => 'X',
            Self::Idle => 'I',
            Self::Parked => 'P',
            Self::Unknown => '?',
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.letter().fmt(f)
    }
}

/// One sample of a process. `None` means "not available", which is never written as zero.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Process {
    /// The name of the node it runs on.
    pub node: Name,
    /// Its rank in a parallel job. See [`Detail::RANK`](crate::Detail::RANK).
    pub rank: Option<u32>,
    /// What gave it that rank, and in which job.
    pub launch: Option<Launch>,
    /// Its identifier.
    pub pid: Pid,
    /// Its parent's identifier.
    pub parent: Option<Pid>,
    /// Its name. Linux keeps the first 15 bytes of a program's.
    pub command: Name,
    /// What it is doing.
    pub state: State,
    /// Processor time in user and system mode, over all its threads, without its children.
    pub cpu_time: Duration,
    /// The part of `cpu_time` that was in system mode.
    pub system_time: Option<Duration>,
    /// The processor time of the descendants that have ended and been waited for.
    pub children_time: Option<Duration>,
    /// The scheduler's priority. On Linux this is `top`'s `PR`: 20 plus the nice value, or negative if real-time.
    pub priority: Option<i32>,
    /// How many threads it has.
    pub threads: Option<u32>,
    /// The size of its address space.
    pub virtual_size: Option<Bytes>,
    /// The largest its address space has been.
    pub peak_virtual_size: Option<Bytes>,
    /// Resident set size: its pages that are in memory.
    pub rss: Option<Bytes>,
    /// The largest its resident set has been.
    pub peak_rss: Option<Bytes>,
    /// Proportional set size: as `rss`, with each shared page split among its users.
    /// See [`Detail::PSS`](crate::Detail::PSS).
    pub pss: Option<Bytes>,
    /// The processor it last ran on.
    pub processor: Option<u32>,
    /// The cores that its first thread may run on. See [`Detail::AFFINITY`](crate::Detail::AFFINITY).
    pub affinity: Option<CpuSet>,
    /// The page faults of all its threads. See [`Detail::FAULTS`](crate::Detail::FAULTS).
    pub faults: Option<Faults>,
    /// The context switches of the threads that it has now. See [`Detail::SWITCHES`](crate::Detail::SWITCHES).
    pub switches: Option<Switches>,
    /// Its input and output. On Linux that of the children it has waited for is included.
    /// See [`Detail::IO`](crate::Detail::IO).
    pub io: Option<Io>,
    /// When it started, since the node booted. This tells it from a later process with the same `pid`.
    pub start_time: Duration,
    /// When this sample was taken, since the node booted.
    pub sample_time: Duration,
}

impl Process {
    /// A sample with nothing known, for a [`Module`](crate::Module) to fill in.
    pub fn new(pid: Pid) -> Self {
        Self {
            node: Name::default(),
            rank: None,
            launch: None,
            pid,
            parent: None,
            command: Name::default(),
            state: State::Unknown,
            cpu_time: Duration::ZERO,
            system_time: None,
            children_time: None,
            priority: None,
            threads: None,
            virtual_size: None,
            peak_virtual_size: None,
            rss: None,
            peak_rss: None,
            pss: None,
            processor: None,
            affinity: None,
            faults: None,
            switches: None,
            io: None,
            start_time: Duration::ZERO,
            sample_time: Duration::ZERO,
        }
    }

    /// Whether both samples are of one process, and not merely of one pid.
    pub fn is_same_process(&self, other: &Self) -> bool {
        self.pid == other.pid && self.start_time == other.start_time && self.node == other.node
    }

    /// How much of a processor it used between `earlier` and this sample.
    ///
    /// `None` if `earlier` is of another process, or is not earlier.
    pub fn cpu_percent_since(&self, earlier: &Self) -> Option<Percent> {
        if !self.is_same_process(earlier) {
            return None;
        }
        Percent::of(
            self.cpu_time.saturating_sub(earlier.cpu_time),
            self.sample_time.checked_sub(earlier.sample_time)?,
        )
    }
}
