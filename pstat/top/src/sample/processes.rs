//! Choosing the processes to follow, and following them.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use anyhow::{Context, Result};
use pstat::linux::{Linux, Watch};
use pstat::{Bytes, Detail, Error, Module, Pid, Process};

use super::files::{Allowance, Kept};
use super::threads::Threads;
use crate::warnings::warn;

/// A process that is of no interest is looked at again when it has been known twice as long, and at
/// least this often: it may change its user, or end and leave its pid to another.
const LONGEST_NEGLECT: Duration = Duration::from_secs(16);

pub enum Subject {
    /// The user's ranks.
    Ranks,
    Listed(BTreeSet<Pid>),
    /// A process and its descendants, or their ranks if they have any.
    Family(Pid),
}

/// What a process has used since the last pass.
#[derive(Clone, Copy)]
pub struct Used {
    pub elapsed: Duration,
    pub own: Duration,
    /// The whole time of the children that it has waited for since then.
    pub children: Duration,
}

pub struct Followed {
    pub process: Process,
    /// `None` if it ran for an unknown part of the time.
    pub used: Option<Used>,
    /// The first process of the row that it was last part of.
    pub head: Option<Pid>,
    pub threads: Threads,
    watch: Kept<Watch, 3>,
    /// How far the resident size in `stat` was below the exact one when that was last read.
    rss_error: Option<i64>,
}

impl Followed {
    fn open(
        linux: &Linux,
        files: &Allowance,
        pid: Pid,
        last_pass: Option<Duration>,
    ) -> Result<Box<Self>, Error> {
        let mut watch = Kept::new();
        let process = watch.with(files, || linux.watch(pid), sample)?;
        // Start times are rounded down to a tick.
        let is_new =
            last_pass.is_some_and(|then| process.start_time + Duration::from_millis(20) >= then);
        let used = is_new.then(|| Used {
            elapsed: process.sample_time.saturating_sub(process.start_time),
            own: process.cpu_time,
            children: process.children_time.unwrap_or_default(),
        });
        Ok(Box::new(Self {
            process,
            used,
            head: None,
            threads: Threads::default(),
            watch,
            rss_error: None,
        }))
    }

    fn update(&mut self, linux: &Linux, files: &Allowance) -> Result<(), Error> {
        let then = &mut self.process;
        let mut now = self.watch.with(files, || linux.watch(then.pid), sample)?;
        if !now.is_same_process(then) {
            return Err(Error::Gone);
        }
        let children = |process: &Process| process.children_time.unwrap_or_default();
        self.used = Some(Used {
            elapsed: now.sample_time.saturating_sub(then.sample_time),
            own: now.cpu_time.saturating_sub(then.cpu_time),
            children: children(&now).saturating_sub(children(then)),
        });
        // A first thread that ends before the others takes the environment out of sight.
        if now.virtual_size.is_none() && now.threads > Some(1) {
            (now.rank, now.launch) = (then.rank, then.launch.take());
        }
        // An `exec` starts the sizes anew.
        if now.command != then.command || now.virtual_size.is_none() {
            self.rss_error = None;
        }
        if self.rss_error.is_some() {
            (now.peak_rss, now.peak_virtual_size) =
                (then.peak_rss, then.peak_virtual_size.max(now.virtual_size));
        }
        *then = now;
        Ok(())
    }

    /// Reads the peaks and the exact resident size if that `is_due`, as it costs more than all the
    /// rest. Otherwise they follow the sizes in `stat`, and a peak between passes shows at the next turn.
    pub fn add_sizes(&mut self, linux: &Linux, files: &Allowance, is_due: bool, wants_pss: bool) {
        let (pid, process) = (self.process.pid, &mut self.process);
        let (rough, known_error) = (process.rss, self.rss_error.filter(|_| !is_due));
        let mut detail = Detail::empty();
        detail.set(Detail::PEAKS, known_error.is_none());
        detail.set(Detail::PSS, wants_pss);
        if !detail.is_empty() {
            // What is hidden or gone stays unknown.
            let _ = self.watch.with(files, || linux.watch(pid), |watch| watch.add(detail, process));
        }
        if let Some(error) = known_error {
            process.rss = rough.map(|size| Bytes(size.0.saturating_add_signed(error)));
            process.peak_rss = process.peak_rss.max(process.rss);
        } else {
            self.rss_error =
                process.rss.zip(rough).map(|(exact, rough)| exact.0.wrapping_sub(rough.0) as i64);
        }
    }

    pub fn measure_threads(
        &mut self,
        linux: &Linux,
        files: &Allowance,
        last_pass: Option<Duration>,
    ) {
        let (process, threads) = (&self.process, &mut self.threads);
        let measure = |watch: &mut Watch| threads.measure(watch, files, process, last_pass);
        if self.watch.with(files, || linux.watch(process.pid), measure).is_err() {
            self.threads = Threads::default();
        }
    }

    /// See [`Threads::locate`].
    pub fn locate_threads(&mut self, linux: &Linux, files: &Allowance, least_wait: f64) {
        let (pid, threads) = (self.process.pid, &mut self.threads);
        let locate = |watch: &mut Watch| {
            threads.locate(watch, files, least_wait);
            Ok(())
        };
        let _ = self.watch.with(files, || linux.watch(pid), locate);
    }
}

/// A process whose environment is hidden is still shown.
fn sample(watch: &mut Watch) -> Result<Process, Error> {
    let mut process = watch.sample(Detail::empty())?;
    match watch.add(Detail::RANK, &mut process) {
        Ok(()) | Err(Error::NotPermitted) => Ok(process),
        Err(error) => Err(error),
    }
}

pub struct Processes {
    pub subject: Subject,
    pub all: BTreeMap<Pid, Box<Followed>>,
    /// Those that ended before the last pass.
    pub ended: Vec<Followed>,
    /// When each process of no interest was first seen, and when to look at it again.
    neglected: BTreeMap<Pid, (Duration, Duration)>,
    last_pass: Option<Duration>,
    /// When the head of a family started.
    family_start: Duration,
}

impl Processes {
    pub fn new(subject: Subject) -> Self {
        let (all, neglected) = Default::default();
        Self {
            subject,
            all,
            ended: Vec::new(),
            neglected,
            last_pass: None,
            family_start: Duration::MAX,
        }
    }

    /// `now` is the time since boot.
    pub fn update(&mut self, linux: &Linux, files: &Allowance, now: Duration) -> Result<()> {
        let is_listed = matches!(self.subject, Subject::Listed(_));
        let mut ended = Vec::new();
        for (&pid, followed) in &mut self.all {
            if let Err(error) = followed.update(linux, files) {
                if is_listed && error != Error::Gone {
                    warn(format_args!("process {pid}: {error}"));
                }
                ended.push(pid);
            }
        }
        self.ended = ended.iter().filter_map(|pid| Some(*self.all.remove(pid)?)).collect();
        if let Subject::Listed(pids) = &mut self.subject {
            for pid in std::mem::take(pids) {
                match Followed::open(linux, files, pid, None) {
                    Ok(followed) => drop(self.all.insert(pid, followed)),
                    Err(error) => warn(format_args!("process {pid}: {error}")),
                }
            }
        } else {
            self.discover(linux, files, now)?;
        }
        self.last_pass = Some(now);
        Ok(())
    }

    fn discover(&mut self, linux: &Linux, files: &Allowance, now: Duration) -> Result<()> {
        let mut pids = Vec::new();
        linux.pids(&mut |pid| pids.push(pid)).context("cannot list /proc")?;
        pids.sort_unstable();
        self.neglected.retain(|pid, _| pids.binary_search(pid).is_ok());
        pids.retain(|pid| {
            !self.all.contains_key(pid)
                && self.neglected.get(pid).is_none_or(|(_, due)| *due <= now)
        });

        let user = rustix::process::getuid().as_raw();
        let is_own = |pid: &Pid| {
            std::fs::metadata(format!("/proc/{pid}")).is_ok_and(|file| file.uid() == user)
        };
        let candidates =
            pids.iter().filter(|pid| matches!(self.subject, Subject::Family(_)) || is_own(pid));
        let mut found: Vec<_> =
            candidates.flat_map(|&pid| Followed::open(linux, files, pid, self.last_pass)).collect();
        if let Subject::Family(head) = self.subject
            && self.last_pass.is_none()
            && let Some(head) = found.iter().find(|followed| followed.process.pid == head)
        {
            self.family_start = head.process.start_time;
        }
        // Pids wrap around, so a child can come before its parent.
        loop {
            let mut rest = Vec::new();
            let count = found.len();
            for followed in found {
                if self.belongs(&followed.process) {
                    self.all.insert(followed.process.pid, followed);
                } else {
                    rest.push(followed);
                }
            }
            if rest.len() == count {
                break;
            }
            found = rest;
        }
        for pid in pids {
            if self.all.contains_key(&pid) {
                self.neglected.remove(&pid);
            } else {
                let (first, due) = self.neglected.entry(pid).or_insert((now, now));
                // The pid spreads the work over the passes.
                *due = now + (now - *first).min(LONGEST_NEGLECT) * (8 + pid.0 % 8) / 16;
            }
        }
        Ok(())
    }

    fn belongs(&self, process: &Process) -> bool {
        match self.subject {
            // This process adopts the job's orphans.
            Subject::Family(_) if process.parent == Some(Pid(std::process::id())) => {
                process.start_time >= self.family_start
            }
            Subject::Family(_) => {
                process.parent.is_some_and(|parent| self.all.contains_key(&parent))
            }
            // Root also owns the kernel's threads.
            _ => process.virtual_size.is_some(),
        }
    }
}
