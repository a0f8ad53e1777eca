use core::time::Duration;

use crate::records::records;
use crate::{Bytes, CpuSet, Percent};

records! {
    /// The limits on a control group: the tightest of its own and its visible ancestors'.
    #[derive(Copy)]
    pub struct Cgroup {
        /// The most memory it may use.
        pub memory_limit: Option<Limit<Bytes>>,
        /// The most processor time it may use; 200% is two processors.
        pub cpu_limit: Option<Limit<Percent>>,
    }

    /// One sample of a control group. `None` means "not available", which is never written as zero.
    pub struct CgroupUsage {
        /// What it may use.
        pub limits: Cgroup,
        /// The cores that its threads may be bound to.
        pub cpus: Option<CpuSet>,
        /// The processor time that it has used.
        pub cpu_time: Option<Duration>,
        /// The memory charged to it, which includes the cache of its files.
        pub memory: Option<Bytes>,
        /// The most memory that has been charged to it.
        pub peak_memory: Option<Bytes>,
        /// How many of its processes were killed for lack of memory.
        pub oom_kills: Option<u64>,
        /// How quotas have held it back: the sum over itself and those visible ancestors that have one.
        pub throttling: Option<Throttling>,
        /// When this sample was taken, since the node booted.
        pub sample_time: Duration,
    }

    /// The effect of a quota of processor time, which is handed out anew in each period.
    #[derive(Copy)]
    pub struct Throttling {
        /// Periods in which the group wanted to run.
        pub periods: u64,
        /// Periods in which it used up its quota and was stopped.
        pub throttled_periods: u64,
        /// How long it was stopped, summed over the cores.
        pub throttled_time: Duration,
    }
}

impl Throttling {
    /// The share of the periods since `earlier` in which it was stopped. `None` if there were none.
    pub fn percent_since(&self, earlier: &Self) -> Option<Percent> {
        let throttled = self.throttled_periods.checked_sub(earlier.throttled_periods)?;
        let periods = self.periods.checked_sub(earlier.periods)?;
        Percent::of(Duration::from_secs(throttled.min(periods)), Duration::from_secs(periods))
    }
}

/// A limit that may be lifted. The tighter of two is the lesser.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Limit<T> {
    /// No more than this.
    At(T),
    /// Known to have no limit.
    Unlimited,
}
