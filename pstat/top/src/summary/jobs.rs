//! What is known of each job so far, and which job a rank is of.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use crate::record::{LOCAL_JOB, Record, silence_ms};

/// The latest jobs, among which ranks without a job's name look for theirs.
const RECENT: usize = 1024;

/// What a row is. Where a job has rows of a later kind, those of earlier ones were its launchers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Process,
    Batch,
    Rank,
}

impl Kind {
    pub fn of(record: &Record) -> Self {
        match record.rank {
            None => Self::Process,
            Some(_) if record.batch => Self::Batch,
            Some(_) => Self::Rank,
        }
    }
}

/// A rank, or a program, over all the processes that were it in turn.
pub struct Row {
    pub job: usize,
    pub kind: Kind,
    pub rank: Option<u32>,
    pub node: Rc<str>,
    pub command: Box<str>,
    pub first_time: u64,
    pub last_time: u64,
    pub cpu_ms: u64,
    pub wait_ms: Option<f64>,
    pub peak_bytes: Option<u64>,
    /// The most threads that have had work at once.
    pub threads: u32,
    /// Of its last record.
    pub source: u64,
    pub pid: u32,
    pub start_ms: Option<u64>,
    pub last_cpu_ms: u64,
    pub last_bytes: Option<u64>,
    /// Whether it is among its placement's live rows.
    pub is_live: bool,
}

/// A job on one node.
#[derive(Default)]
pub struct Placement {
    /// The rows that may still be running.
    pub live: Vec<usize>,
    pub cores: Option<u32>,
    pub peak_threads: u32,
    pub peak_bytes: Option<u64>,
    pub samples: u64,
    /// For each kind of warning, in how many samples it was, and its last text.
    pub warnings: BTreeMap<String, (u64, String)>,
}

/// What the system counted for a command that has ended.
pub struct Exact {
    pub cpu_ms: u64,
    pub largest_bytes: Option<u64>,
}

#[derive(Default)]
pub struct Job {
    pub name: Option<String>,
    pub first_time: u64,
    pub last_time: u64,
    pub rows: Vec<usize>,
    pub ranks: HashSet<u32>,
    pub nodes: HashMap<Rc<str>, Placement>,
    pub exact: Option<Exact>,
}

impl Job {
    pub fn is_near(&self, time: u64, slack: u64) -> bool {
        (self.first_time.saturating_sub(slack)..=self.last_time.saturating_add(slack))
            .contains(&time)
    }
}

#[derive(Default)]
pub struct Jobs {
    pub all: Vec<Job>,
    /// Whether all that is seen is one command's.
    is_single: bool,
    by_name: HashMap<String, usize>,
    /// By the node, the source and the name there.
    by_source: HashMap<(Rc<str>, u64, Option<String>), usize>,
}

impl Jobs {
    pub fn new(is_single: bool) -> Self {
        Self { is_single, ..Self::default() }
    }

    /// The job of `records`, which are those of one sample that have one job's name, or none.
    pub fn find(
        &mut self,
        node: &Rc<str>,
        source: u64,
        records: &[&Record],
        interval_ms: Option<u64>,
    ) -> usize {
        let Record { job: name, time_unix_ms: time, .. } = records[0];
        let global = name.as_ref().filter(|name| !name.starts_with(LOCAL_JOB));
        let local = (node.clone(), source, name.clone());
        let known = match global {
            _ if self.is_single => Some(0).filter(|_| !self.all.is_empty()),
            Some(name) => self.by_name.get(name).copied(),
            None => self
                .by_source
                .get(&local)
                .copied()
                .or_else(|| self.fitting(node, records, interval_ms)),
        };
        let index = known.unwrap_or_else(|| {
            self.all.push(Job { first_time: *time, last_time: *time, ..Job::default() });
            self.all.len() - 1
        });
        if let Some(name) = global {
            self.by_name.insert(name.clone(), index);
            self.all[index].name.get_or_insert_with(|| name.clone());
        } else {
            self.by_source.insert(local, index);
        }
        index
    }

    /// Not every launcher names its job. Ranks then belong with those that run at the same time and
    /// have other numbers.
    fn fitting(&self, node: &str, records: &[&Record], interval_ms: Option<u64>) -> Option<usize> {
        let ranks: Vec<u32> = records.iter().filter_map(|record| record.rank).collect();
        let slack = silence_ms(interval_ms).max(silence_ms(None));
        let fits = |job: &Job| {
            let complements = match ranks[..] {
                [] => job.ranks.is_empty() && !job.nodes.contains_key(node),
                _ => !job.ranks.is_empty() && ranks.iter().all(|rank| !job.ranks.contains(rank)),
            };
            job.name.is_none() && job.is_near(records[0].time_unix_ms, slack) && complements
        };
        (0..self.all.len()).rev().take(RECENT).find(|&index| fits(&self.all[index]))
    }
}
