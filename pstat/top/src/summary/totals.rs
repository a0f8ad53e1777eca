//! Adding samples up.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::time::Duration;

use super::jobs::{Exact, Job, Jobs, Kind, Row};
use super::report::Report;
use super::series::Plots;
use super::svg;
use crate::record::{Record, Sample, silence_ms};
use crate::system::Usage;
use crate::text;

/// The latest rows of a rank or a program on a node, among which a process is looked for.
const RECENT: usize = 1024;

#[derive(PartialEq, Eq, Hash)]
enum Role {
    Rank(Kind, u32),
    Program(String),
}

impl Role {
    fn of(record: &Record) -> Self {
        record.rank.map_or_else(
            || Self::Program(record.command.clone()),
            |rank| Self::Rank(Kind::of(record), rank),
        )
    }
}

#[derive(Default)]
struct Node {
    /// The rows of each rank and program. The newest is last.
    rows: HashMap<Role, Vec<usize>>,
}

pub struct Summary {
    jobs: Jobs,
    rows: Vec<Row>,
    nodes: HashMap<Rc<str>, Node>,
    plots: Option<BTreeMap<Kind, Plots>>,
}

/// Whether the record is of the process that the row last had.
fn is_same(row: &Row, record: &Record, source: u64) -> bool {
    match record.start_ms {
        Some(_) => row.start_ms == record.start_ms && row.pid == record.pid,
        None => row.source == source && row.pid == record.pid,
    }
}

/// The threads that have work. The first release logged only how many there are in all.
fn working_threads(record: &Record) -> u32 {
    let from_use = || {
        ((record.cpu_percent.unwrap_or(0.0) / 100.0 - 0.2).ceil() as u32)
            .min(record.threads.unwrap_or(u32::MAX))
    };
    record.active_threads.unwrap_or_else(from_use).max(record.rank.is_some().into())
}

impl Summary {
    /// `is_single` says that all samples will be of one command.
    pub fn new(wants_plots: bool, is_single: bool) -> Self {
        Self {
            jobs: Jobs::new(is_single),
            rows: Vec::new(),
            nodes: HashMap::new(),
            plots: wants_plots.then(BTreeMap::new),
        }
    }

    pub fn add(&mut self, sample: &Sample) {
        let known =
            self.nodes.get_key_value(sample.source.node.as_str()).map(|(name, _)| name.clone());
        let name = known.unwrap_or_else(|| sample.source.node.as_str().into());
        let (mut jobs, mut newcomers) =
            (Vec::new(), BTreeMap::<&Option<String>, Vec<&Record>>::new());
        let node = self.nodes.entry(name.clone()).or_default();
        let mut found = Vec::with_capacity(sample.records.len());
        for record in &sample.records {
            let rows = node.rows.get(&Role::of(record)).map_or(&[][..], Vec::as_slice);
            match rows
                .iter()
                .rev()
                .take(RECENT)
                .find(|&&row| is_same(&self.rows[row], record, sample.source.id))
            {
                Some(&row) => found.push((row, record)),
                None => newcomers.entry(&record.job).or_default().push(record),
            }
        }
        for (row, record) in found {
            jobs.push(self.rows[row].job);
            self.advance(row, record, sample);
        }
        // Last, so that the rows that are left over are those whose processes have gone.
        for records in newcomers.into_values() {
            let job = self.jobs.find(&name, sample.source.id, &records, sample.interval_ms);
            records.into_iter().for_each(|record| self.admit(job, &name, record, sample));
            jobs.push(job);
        }
        jobs.sort_unstable();
        jobs.dedup();
        jobs.into_iter().for_each(|job| self.total_node(job, &name, sample));
    }

    /// Gives a new process the row of the one that it follows, or a new row.
    fn admit(&mut self, job: usize, node: &Rc<str>, record: &Record, sample: &Sample) {
        let time = sample.time_unix_ms;
        let rows = self
            .nodes
            .get_mut(node)
            .expect("it has been added")
            .rows
            .entry(Role::of(record))
            .or_default();
        let is_vacant =
            |row: &Row| row.job == job && row.source == sample.source.id && row.last_time < time;
        if let Some(&index) =
            rows.iter().rev().take(RECENT).find(|&&row| is_vacant(&self.rows[row]))
        {
            let row = &mut self.rows[index];
            row.last_cpu_ms = match (record.start_ms, record.cpu_percent) {
                // A rank's pid is that of its busiest process, and its start time that of its first.
                (Some(_), _) if row.start_ms == record.start_ms && record.rank.is_some() => {
                    row.last_cpu_ms
                }
                // The first release showed the busiest of a rank's processes, which may be any age.
                (None, Some(share)) => record
                    .cpu_time_ms
                    .saturating_sub((share / 100.0 * (time - row.last_time) as f64) as u64),
                _ => 0,
            };
            return self.advance(index, record, sample);
        }
        // What a process did before the log began is not counted, unless it has only just started.
        let young = record
            .elapsed_ms
            .filter(|&elapsed| elapsed / 2 <= sample.interval_ms.unwrap_or(0).max(500));
        let first_time = time.saturating_sub(young.unwrap_or(0));
        rows.push(self.rows.len());
        let owner = &mut self.jobs.all[job];
        owner.rows.push(self.rows.len());
        owner.ranks.extend(record.rank);
        owner.first_time = owner.first_time.min(first_time);
        owner.nodes.entry(node.clone()).or_default().live.push(self.rows.len());
        let cpu_ms = young.map_or(0, |_| record.cpu_time_ms);
        self.rows.push(Row {
            job,
            kind: Kind::of(record),
            rank: record.rank,
            node: node.clone(),
            command: record.command.as_str().into(),
            first_time,
            last_time: first_time,
            cpu_ms,
            wait_ms: None,
            peak_bytes: None,
            threads: 0,
            source: sample.source.id,
            pid: record.pid,
            start_ms: record.start_ms,
            last_cpu_ms: record.cpu_time_ms,
            last_bytes: None,
            is_live: true,
        });
        self.advance(self.rows.len() - 1, record, sample);
    }

    fn advance(&mut self, index: usize, record: &Record, sample: &Sample) {
        let (row, time) = (&mut self.rows[index], sample.time_unix_ms);
        row.peak_bytes = row.peak_bytes.max(record.rss_bytes).max(record.peak_rss_bytes);
        row.threads = row.threads.max(working_threads(record));
        row.last_bytes = record.pss_bytes.or(record.rss_bytes);
        let job = &mut self.jobs.all[row.job];
        if time >= row.last_time {
            let wait =
                record.wait_percent.map(|share| share / 100.0 * (time - row.last_time) as f64);
            row.wait_ms = row.wait_ms.into_iter().chain(wait).reduce(|sum, wait| sum + wait);
            row.cpu_ms =
                row.cpu_ms.saturating_add(record.cpu_time_ms.saturating_sub(row.last_cpu_ms));
            row.last_cpu_ms = row.last_cpu_ms.max(record.cpu_time_ms);
            (row.last_time, row.source, row.pid, row.start_ms) =
                (time, sample.source.id, record.pid, record.start_ms);
            job.last_time = job.last_time.max(time);
            if *row.command != record.command {
                row.command = record.command.as_str().into();
            }
        } else if time < row.first_time {
            // Logs that were joined in the wrong order.
            let at_first = row.last_cpu_ms.saturating_sub(row.cpu_ms);
            row.cpu_ms = row.cpu_ms.saturating_add(at_first.saturating_sub(record.cpu_time_ms));
            (row.first_time, job.first_time) = (time, job.first_time.min(time));
        }
        if !std::mem::replace(&mut row.is_live, true) {
            job.nodes.entry(row.node.clone()).or_default().live.push(index);
        }
        if let Some(plots) = &mut self.plots {
            let plots = plots.entry(row.kind).or_default();
            let label =
                || row.rank.map_or_else(|| text::name(&row.command), |rank| format!("rank {rank}"));
            record
                .cpu_percent
                .into_iter()
                .for_each(|share| plots.cpu.add(index, label, time, share));
            record
                .rss_bytes
                .into_iter()
                .for_each(|size| plots.memory.add(index, label, time, size as f64));
        }
    }

    /// Adds up what a job has on a node now.
    fn total_node(&mut self, job: usize, node: &Rc<str>, sample: &Sample) {
        let time = sample.time_unix_ms;
        let placement = self.jobs.all[job].nodes.get_mut(node).expect("a row has put it there");
        placement.live.retain(|&index| {
            let row = &mut self.rows[index];
            let is_own = row.source == sample.source.id && !sample.is_partial;
            row.is_live = time.saturating_sub(row.last_time)
                <= if is_own { 0 } else { silence_ms(sample.interval_ms) };
            row.is_live
        });
        let live = || placement.live.iter().map(|&index| &self.rows[index]);
        let bytes = live().filter_map(|row| row.last_bytes).reduce(u64::saturating_add);
        placement.peak_bytes = placement.peak_bytes.max(bytes);
        placement.peak_threads =
            placement.peak_threads.max(live().map(|row| row.threads).fold(0, u32::saturating_add));
        placement.cores = placement.cores.max(sample.host.as_ref().and_then(|host| host.cores));
        placement.samples += 1;
        for warning in sample.warnings() {
            let (count, text) = placement.warnings.entry(warning.kind.clone()).or_default();
            *count += 1;
            text.clone_from(&warning.text);
        }
        if let (Some(plots), Some(bytes), Some(kind)) =
            (&mut self.plots, bytes, live().map(|row| row.kind).max())
        {
            plots.entry(kind).or_default().node_memory.add(
                node.clone(),
                || text::name(node),
                time,
                bytes as f64,
            );
        }
    }

    /// Puts the system's own figures for a command in place of the sampled ones.
    pub fn end_job(&mut self, started_unix_ms: u64, elapsed: Duration, usage: &Usage) {
        if self.jobs.all.is_empty() {
            self.jobs.all.push(Job::default());
        }
        let job = &mut self.jobs.all[0];
        (job.first_time, job.last_time) =
            (started_unix_ms, started_unix_ms + elapsed.as_millis() as u64);
        job.exact = Some(Exact {
            cpu_ms: usage.cpu_time.as_millis() as u64,
            largest_bytes: usage.peak_rss_bytes,
        });
    }

    /// A report of each job, in the order that they were first seen.
    pub fn reports(&self) -> impl Iterator<Item = Report> {
        let slack = silence_ms(None);
        let kind = |job: &Job| job.rows.iter().map(|&row| self.rows[row].kind).max();
        // What a log has of a launcher in the moments before and after its ranks, and of a batch script around them.
        let is_launcher = move |job: &Job| {
            let own = kind(job);
            let may_launch = match own {
                Some(Kind::Process) => job.last_time - job.first_time <= slack,
                Some(Kind::Batch) => job.name.is_none(),
                _ => false,
            };
            let is_launched = |other: &Job| {
                let is_near =
                    other.is_near(job.last_time, slack) || job.is_near(other.first_time, slack);
                is_near
                    && job.nodes.keys().all(|node| other.nodes.contains_key(node))
                    && kind(other) > own
            };
            may_launch && self.jobs.all.iter().any(is_launched)
        };
        self.jobs
            .all
            .iter()
            .filter(move |job| !is_launcher(job))
            .map(|job| Report::new(job, &self.rows))
    }

    pub fn to_svg(&self) -> String {
        let plots = self.plots.as_ref().and_then(|plots| plots.last_key_value());
        let nothing = Plots::default();
        let (kind, plots) = plots.unwrap_or((&Kind::Process, &nothing));
        svg::draw(plots, if *kind == Kind::Process { "process" } else { "rank" })
    }
}
