use core::time::Duration;

use crate::Percent;
use crate::records::records;

records! {
    /// One sample of a core.
    #[derive(Copy)]
    pub struct Core {
        /// Its number, as in a [`CpuSet`](crate::CpuSet).
        pub id: u32,
        /// How long it has run tasks and interrupts.
        pub busy_time: Duration,
        /// What its time went to, if the system tells.
        pub times: Option<CoreTimes>,
        /// The task it runs now, in a [`Kernel`](crate::kernel::Kernel).
        pub task: Option<usize>,
        /// When this sample was taken, since boot.
        pub sample_time: Duration,
    }

    /// A core's time since boot, in parts that do not overlap.
    #[derive(Copy)]
    pub struct CoreTimes {
        /// In user mode, at any priority.
        pub user: Duration,
        /// In the kernel, for a task.
        pub system: Duration,
        /// In hard and soft interrupts.
        pub interrupts: Duration,
        /// With nothing to do.
        pub idle: Duration,
        /// Idle, while one of its tasks waited for storage.
        pub io_wait: Duration,
        /// Taken by the hypervisor.
        pub stolen: Duration,
    }
}

impl Core {
    /// How busy the core was since `earlier`; `Core::default()` stands for boot. `None` if no time has passed.
    pub fn busy_percent_since(&self, earlier: &Self) -> Option<Percent> {
        let elapsed = self.counted_time().checked_sub(earlier.counted_time())?;
        let busy = self.busy_time.saturating_sub(earlier.busy_time);
        Percent::of(busy.min(elapsed), elapsed)
    }

    /// Times that are counted in ticks are compared with their own sum, which the clock drifts from.
    fn counted_time(&self) -> Duration {
        self.times.map_or(self.sample_time, |times| {
            [times.idle, times.io_wait, times.stolen]
                .into_iter()
                .fold(self.busy_time, Duration::saturating_add)
        })
    }
}
