//! OpenMP's internal control variables, and a thread's place among nested teams.

/// The most threads that one team can have.
pub const MAX_TEAM: u32 = 32_768;

/// How long a waiting thread keeps its processor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum WaitPolicy {
    /// Spin briefly, and be asleep within three milliseconds.
    #[default]
    Balanced,
    /// Sleep at once.
    Passive,
    /// Spin for a minute or so.
    Active,
    /// Look this many times, and then sleep.
    Spins(u32),
}

/// The control variables of which the machine has one copy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct DeviceControls {
    /// *stacksize-var*, in bytes; zero leaves it to the port.
    pub stack_size: usize,
    /// *wait-policy-var*.
    pub wait_policy: WaitPolicy,
    /// *cancel-var*: whether `cancel` constructs take effect.
    pub cancellation: bool,
    /// *max-task-priority-var*.
    pub max_task_priority: u32,
    /// *nteams-var*; zero if not set.
    pub teams: u32,
    /// *teams-thread-limit-var*; zero if not set.
    pub teams_thread_limit: u32,
}

/// The control variables that each task inherits from the task that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct TaskControls {
    /// *nthreads-var*: the size of the next team.
    pub threads: u32,
    /// *thread-limit-var*: the most threads in all nested teams together.
    pub thread_limit: u32,
    /// *run-sched-var*.
    pub schedule: Schedule,
    /// *default-device-var*.
    pub default_device: i32,
    /// *max-active-levels-var*: how deep teams of two or more may nest.
    pub max_active_levels: u8,
    /// *dyn-var*: whether a team may be cut to the processors that are free.
    pub dynamic: bool,
    /// *bind-var*, for the next team.
    pub bind: Bind,
}

impl Default for TaskControls {
    fn default() -> Self {
        Self {
            threads: 1,
            thread_limit: Self::NO_LIMIT,
            schedule: Schedule::new(ScheduleKind::Dynamic, 1),
            default_device: 0,
            max_active_levels: 1,
            dynamic: false,
            bind: Bind::False,
        }
    }
}

impl TaskControls {
    /// The [`thread_limit`](Self::thread_limit) that limits nothing.
    pub const NO_LIMIT: u32 = i32::MAX as u32;

    /// Whether a region inside another may have a team of its own.
    pub const fn nested(&self) -> bool {
        self.max_active_levels > 1
    }

    /// The size of a team started at `outer`. A request for zero threads takes the default.
    #[inline]
    pub fn team_size(&self, requested: u32, outer: Position, processors: u32) -> u32 {
        if outer.active_level >= u32::from(self.max_active_levels) {
            return 1;
        }
        let wanted = if requested == 0 { self.threads } else { requested };
        let room = if self.dynamic { processors / outer.size.max(1) } else { MAX_TEAM };
        wanted.min(room).min(self.thread_limit).clamp(1, MAX_TEAM)
    }
}

/// How a loop's iterations are shared out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Schedule {
    /// The method.
    pub kind: ScheduleKind,
    /// Whether each thread must get its chunks in increasing order.
    pub monotonic: bool,
    /// Iterations in a chunk; zero takes the method's default.
    pub chunk: u32,
}

impl Schedule {
    /// A schedule that need not be monotonic.
    pub const fn new(kind: ScheduleKind, chunk: u32) -> Self {
        Self { kind, monotonic: false, chunk }
    }
}

/// The methods of sharing out a loop, with the values of `omp_sched_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum ScheduleKind {
    /// Chunks are dealt out in turn; by default, one to each thread.
    Static = 1,
    /// Each chunk goes to a thread that is free.
    Dynamic = 2,
    /// As `Dynamic`, with chunks that shrink as the loop goes on.
    Guided = 3,
    /// The runtime chooses.
    Auto = 4,
}

/// Where the threads of a team are put, with the values of `omp_proc_bind_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Bind {
    /// Anywhere.
    False = 0,
    /// Each on one place, of the runtime's choice.
    True = 1,
    /// With the thread that started the team.
    Primary = 2,
    /// On the places next to it.
    Close = 3,
    /// As far apart as they can be.
    Spread = 4,
}

/// Where a thread stands among nested teams.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Position {
    /// Its number in the innermost team, where the thread that started the team is 0.
    pub index: u32,
    /// The size of that team.
    pub size: u32,
    /// How many regions enclose it.
    pub level: u32,
    /// How many of those have two or more threads.
    pub active_level: u32,
}

impl Position {
    /// Outside every region.
    pub const OUTSIDE: Self = Self { index: 0, size: 1, level: 0, active_level: 0 };

    /// The position of thread `index` in a team of `size` started from here.
    #[inline]
    #[must_use]
    pub const fn inner(self, index: u32, size: u32) -> Self {
        Self {
            index,
            size,
            level: self.level.saturating_add(1),
            active_level: self.active_level.saturating_add((size > 1) as u32),
        }
    }
}
