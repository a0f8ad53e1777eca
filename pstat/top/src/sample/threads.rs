//! How much each thread of a process runs, and waits to.

use std::collections::BTreeMap;
use std::time::Duration;

use pstat::linux::{ThreadWatch, Watch};
use pstat::{CpuSet, Detail, Error, Name, Process};

use super::files::{Allowance, Kept};

/// The scheduler counts in ticks of up to 10 ms, so a shorter time gives no usable share.
const SHORTEST_WINDOW: Duration = Duration::from_millis(100);

pub struct Thread {
    pub name: Name,
    /// The share of the time that it ran, in percent.
    pub run: Option<f64>,
    /// The share that it waited for a core.
    pub wait: Option<f64>,
    /// Where it was when it was last located.
    pub core: Option<u32>,
    pub affinity: Option<CpuSet>,
    watch: Kept<ThreadWatch, 2>,
    /// When it was last measured, and its times then.
    last: Option<(Duration, Duration, Option<Duration>)>,
}

impl Thread {
    /// The share of the time that it wanted a core.
    pub fn demand(&self) -> f64 {
        self.run.unwrap_or(0.0) + self.wait.unwrap_or(0.0)
    }

    fn open(
        id: u32,
        process: &mut Watch,
        files: &Allowance,
        last_pass: Option<Duration>,
    ) -> Result<Self, Error> {
        let mut watch = Kept::new();
        let first =
            watch.with(files, || process.thread(id), |watch| watch.sample(Detail::empty()))?;
        let is_new =
            last_pass.is_some_and(|then| first.start_time + Duration::from_millis(20) >= then);
        let last = is_new.then_some((first.start_time, Duration::ZERO, Some(Duration::ZERO)));
        Ok(Self {
            name: first.name,
            run: None,
            wait: None,
            core: first.processor,
            affinity: None,
            watch,
            last,
        })
    }

    fn measure(
        &mut self,
        id: u32,
        process: &mut Watch,
        files: &Allowance,
        now: Duration,
    ) -> Result<(), Error> {
        let read = |watch: &mut ThreadWatch| {
            let times = match watch.run_times()? {
                Some(times) => (times.running, Some(times.waiting)),
                None => (watch.sample(Detail::empty())?.cpu_time, None),
            };
            Ok((times, watch.affinity()?))
        };
        let (running, waiting);
        ((running, waiting), self.affinity) =
            self.watch.with(files, || process.thread(id), read)?;
        let last = self.last.replace((now, running, waiting));
        if let Some((then, ran, waited)) = last.filter(|last| now >= last.0 + SHORTEST_WINDOW) {
            let share = |time: Duration| 100.0 * time.div_duration_f64(now - then);
            let run = share(running.saturating_sub(ran)).min(100.0);
            // A wait is counted when it ends, so it may have begun in an earlier window.
            self.wait = waiting
                .zip(waited)
                .map(|(now, then)| share(now.saturating_sub(then)).min(100.0 - run));
            self.run = Some(run);
        }
        Ok(())
    }
}

#[derive(Default)]
pub struct Threads(pub BTreeMap<u32, Box<Thread>>);

impl Threads {
    /// Whether each of the threads that `process` has now has been measured over some time.
    pub fn are_known(&self, process: &Process) -> bool {
        process.threads == Some(self.0.len() as u32)
            && self.0.values().all(|thread| thread.run.is_some())
    }

    /// `process` is a sample of this moment, and `last_pass` when the threads were last measured.
    pub fn measure(
        &mut self,
        watch: &mut Watch,
        files: &Allowance,
        process: &Process,
        last_pass: Option<Duration>,
    ) -> Result<(), Error> {
        self.0.retain(|&id, thread| thread.measure(id, watch, files, process.sample_time).is_ok());
        if process.threads != Some(self.0.len() as u32) {
            let mut ids = Vec::new();
            watch
                .thread_ids(&mut |id| ids.extend(Some(id).filter(|id| !self.0.contains_key(id))))?;
            for id in ids {
                if let Ok(mut thread) = Thread::open(id, watch, files, last_pass)
                    && thread.measure(id, watch, files, process.sample_time).is_ok()
                {
                    self.0.insert(id, Box::new(thread));
                }
            }
        }
        Ok(())
    }

    /// Reads the core and the name of each thread that waits for at least this share of the time.
    /// That costs several times as much as measuring it.
    pub fn locate(&mut self, process: &mut Watch, files: &Allowance, least_wait: f64) {
        for (&id, thread) in
            self.0.iter_mut().filter(|(_, thread)| thread.wait.unwrap_or(0.0) >= least_wait)
        {
            if let Ok(now) = thread.watch.with(
                files,
                || process.thread(id),
                |watch| watch.sample(Detail::empty()),
            ) {
                (thread.name, thread.core) = (now.name, now.processor);
            }
        }
    }
}
