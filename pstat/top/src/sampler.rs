//! Choosing the processes, and sampling them.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::time::SystemTime;

use anyhow::{Context, Result};
use pstat::linux::Linux;
use pstat::{Detail, Error, Module, Pid, Process};

use crate::output::warn;
use crate::record::Record;

type Processes = BTreeMap<Pid, Process>;

pub enum Subject {
    /// The user's ranks.
    Ranks,
    Listed(BTreeSet<Pid>),
    /// A process and its descendants, or their ranks if they have any.
    Family(Pid),
}

pub struct Sampler {
    module: Linux,
    subject: Subject,
    detail: Detail,
    earlier: Processes,
}

fn own_pids() -> Result<Vec<Pid>> {
    let user = rustix::process::getuid().as_raw();
    let entries = std::fs::read_dir("/proc").context("cannot list /proc")?.flatten();
    let own = entries.filter(|entry| entry.metadata().is_ok_and(|metadata| metadata.uid() == user));
    Ok(own.filter_map(|entry| entry.file_name().to_str()?.parse().ok().map(Pid)).collect())
}

fn ancestors<'a>(all: &'a Processes, process: &'a Process) -> impl Iterator<Item = &'a Process> {
    // Pids that were reused during the scan could make a circle.
    std::iter::successors(Some(process), |process| all.get(&process.parent?)).take(all.len())
}

/// One process for each rank. Children inherit the variables, so it is the busiest of the family;
/// and a process with descendants of other ranks is a launcher.
fn ranks(all: &Processes) -> Vec<Pid> {
    let (mut families, mut launchers) = (BTreeMap::<Pid, &Process>::new(), BTreeSet::new());
    for process in all.values().filter(|process| process.rank.is_some()) {
        let (own, others): (Vec<_>, Vec<_>) =
            ancestors(all, process).partition(|a| a.rank == process.rank);
        launchers.extend(others.iter().map(|ancestor| ancestor.pid));
        let unbroken = ancestors(all, process).zip(own).take_while(|(a, b)| a.pid == b.pid);
        let head = unbroken.last().map_or(process.pid, |(head, _)| head.pid);
        let best = families.entry(head).or_insert(process);
        *best = std::cmp::max_by_key(*best, process, |process| (process.cpu_time, process.rss));
    }
    let is_rank = |process: &&Process| {
        !launchers.contains(&process.pid) && process.command.as_bytes() != b"pstat-top"
    };
    families.into_values().filter(is_rank).map(|process| process.pid).collect()
}

impl Sampler {
    pub fn new(subject: Subject, wants_pss: bool) -> Result<Self> {
        let module = Linux::init(()).context("cannot read /proc")?;
        Ok(Self {
            module,
            subject,
            detail: if wants_pss { Detail::PSS } else { Detail::empty() },
            earlier: Processes::new(),
        })
    }

    /// A process whose details are hidden is still shown.
    fn query(&self, pid: Pid, detail: Detail) -> Result<Process, Error> {
        match self.module.process(pid, detail) {
            Err(Error::NotPermitted) => self.module.process(pid, Detail::empty()),
            other => other,
        }
    }

    fn scan(&self) -> Result<Processes> {
        Ok(own_pids()?
            .into_iter()
            .filter_map(|pid| Some((pid, self.query(pid, Detail::RANK).ok()?)))
            .collect())
    }

    fn listed(&self, pids: &BTreeSet<Pid>) -> Processes {
        let answers = pids.iter().filter_map(|&pid| {
            match (self.query(pid, Detail::RANK), self.earlier.get(&pid)) {
                (Ok(now), earlier) => {
                    earlier.is_none_or(|then| then.is_same_process(&now)).then_some((pid, now))
                }
                (Err(Error::Gone), Some(_)) => None,
                (Err(error), _) => {
                    warn(format_args!("process {pid}: {error}"));
                    None
                }
            }
        });
        answers.collect()
    }

    pub fn sample(&mut self) -> Result<Vec<Record>> {
        let (all, shown) = match &self.subject {
            Subject::Ranks => {
                self.scan().map(|all| (ranks(&all), all)).map(|(shown, all)| (all, shown))?
            }
            Subject::Listed(pids) => {
                let all = self.listed(pids);
                let shown: Vec<Pid> = all.keys().copied().collect();
                self.subject = Subject::Listed(shown.iter().copied().collect());
                (all, shown)
            }
            Subject::Family(head) => {
                // One whose parent has ended still belongs.
                let belongs = |process: &Process| {
                    process.pid == *head
                        || self
                            .earlier
                            .get(&process.pid)
                            .is_some_and(|then| then.is_same_process(process))
                };
                let scanned = self.scan()?;
                let mut all = scanned.clone();
                all.retain(|_, process| ancestors(&scanned, &scanned[&process.pid]).any(belongs));
                let shown = Some(ranks(&all)).filter(|ranks| !ranks.is_empty());
                let shown = shown.unwrap_or_else(|| all.keys().copied().collect());
                (all, shown)
            }
        };
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        let record = |pid: Pid| {
            let pss =
                (!self.detail.is_empty()).then(|| self.query(pid, self.detail).ok()?.pss).flatten();
            Record {
                pss_bytes: pss.map(|size| size.0),
                ..Record::new(&all[&pid], self.earlier.get(&pid), now)
            }
        };
        let records = shown.into_iter().map(record).collect();
        self.earlier = all;
        Ok(records)
    }
}
