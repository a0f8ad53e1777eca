//! One pass over the node, and the sample that it gives.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use anyhow::{Context, Result};
use pstat::linux::Linux;
use pstat::{Bytes, Core, CpuSet, Launcher, Limit, Module, Name, Node, Percent, Pid, Process};

use super::diagnosis::{BUSY, BusyThread, Diagnosis, IDLE, Observation, WAITING};
use super::files::Allowance;
use super::processes::{Followed, Processes, Subject};
use super::quotas::Quotas;
use super::ranks::{self, Family, Tree};
use super::threads::Thread;
use crate::record::{FORMAT, Host, LOCAL_JOB, Record, Sample, Source, ThreadRecord};
use crate::{system, text};

/// Threads, cores and quotas are measured over at least this long, however often samples are taken.
const SHORTEST_WINDOW: Duration = Duration::from_millis(190);
/// Processes whose peak sizes are read in each pass. More take turns.
const PEAKS_IN_TURN: usize = 32;
/// Likewise for measuring threads, unless they are shown. Their shares are then of a longer time.
const THREADS_IN_TURN: usize = 128;
/// Nothing waits longer than this for its turn.
const LONGEST_TURN: Duration = Duration::from_secs(8);
/// A thread that wants a core for this share of the time does part of the job's work. MPI's own stay below it.
const ACTIVE: f64 = 5.0;

/// A row of the table, from one pass to the next.
struct Row {
    family: Family,
    start_time: Duration,
    job: Option<String>,
    cpu_time: Duration,
    cpu_percent: Option<f64>,
    /// The time of members that have ended, which their parents have not yet been credited with.
    uncredited: Duration,
}

impl Row {
    /// Adds what the members have used. When a child is waited for, all its time appears in its
    /// parent's, in this pass or the next, and what was counted while it lived must not count again.
    fn account(&mut self, all: &BTreeMap<Pid, Box<Followed>>, ended: Duration) {
        let used = || self.family.members.iter().filter_map(|pid| all[pid].used);
        let credit =
            used().map(|used| used.children).sum::<Duration>().saturating_sub(self.uncredited);
        let time = used().map(|used| used.own).sum::<Duration>() + credit.saturating_sub(ended);
        self.uncredited = ended.saturating_sub(credit);
        self.cpu_time += time;
        self.cpu_percent =
            all[&self.family.head].used.and_then(|head| Percent::of(time, head.elapsed)).map(share);
    }
}

pub struct Sampler {
    linux: Linux,
    files: Allowance,
    wants_pss: bool,
    interval: Duration,
    id: u32,
    processes: Processes,
    has_ranks: bool,
    /// In the order of their heads.
    rows: Vec<Row>,
    node: Node,
    time_unix_ms: u64,
    passes: usize,
    windows: usize,
    /// When the threads, cores and quotas were last measured.
    last_window: Option<Duration>,
    cores: Vec<(Core, Option<f64>)>,
    available: CpuSet,
    quotas: Quotas,
    diagnosis: Diagnosis,
}

fn share(percent: Percent) -> f64 {
    f64::from(percent.hundredths()) / 100.0
}

fn rounded(share: f64) -> f64 {
    (share * 10.0).round() / 10.0
}

fn lossy(name: &Name) -> String {
    String::from_utf8_lossy(name.as_bytes()).into_owned()
}

fn total_time(process: &Process) -> Duration {
    process.cpu_time + process.children_time.unwrap_or_default()
}

fn at<T>(limit: Option<Limit<T>>) -> Option<T> {
    match limit? {
        Limit::At(value) => Some(value),
        Limit::Unlimited => None,
    }
}

impl Sampler {
    pub fn new(subject: Subject, wants_pss: bool, interval: Duration) -> Result<Self> {
        Ok(Self {
            linux: Linux::new(),
            files: Allowance::new(system::raise_file_limit()),
            wants_pss,
            interval,
            id: RandomState::new().hash_one(()) as u32,
            processes: Processes::new(subject),
            has_ranks: false,
            rows: Vec::new(),
            node: Node::default(),
            time_unix_ms: 0,
            passes: 0,
            windows: 0,
            last_window: None,
            cores: Vec::new(),
            available: CpuSet::new(),
            quotas: Quotas::default(),
            diagnosis: Diagnosis::default(),
        })
    }

    /// Whether processes were listed, and none is left.
    pub fn has_lost_all(&self) -> bool {
        matches!(self.processes.subject, Subject::Listed(_)) && self.rows.is_empty()
    }

    fn command(&self) -> Option<Pid> {
        if let Subject::Family(pid) = self.processes.subject { Some(pid) } else { None }
    }

    /// `shows_threads` makes it measure every thread, however many there are.
    pub fn measure(&mut self, shows_threads: bool) -> Result<()> {
        (self.node, self.time_unix_ms) =
            (self.linux.node().context("cannot read /proc")?, text::now_unix_ms());
        let now = self.node.sample_time;
        self.processes.update(&self.linux, &self.files, now)?;
        self.update_rows();
        let shown = || self.processes.all.values().filter(|followed| followed.head.is_some());
        let turns = |count: usize, each: usize, step: Duration| {
            count.div_ceil(each).min(LONGEST_TURN.div_duration_f64(step) as usize).max(1)
        };
        let peak_turns = turns(shown().count(), PEAKS_IN_TURN, self.interval);
        let threads =
            if shows_threads { 0 } else { shown().map(|followed| followed.threads.0.len()).sum() };
        let thread_turns = turns(threads, THREADS_IN_TURN, self.interval.max(SHORTEST_WINDOW));
        let is_window = self.last_window.is_none_or(|then| now >= then + SHORTEST_WINDOW);
        for (index, followed) in
            self.processes.all.values_mut().filter(|followed| followed.head.is_some()).enumerate()
        {
            followed.add_sizes(
                &self.linux,
                &self.files,
                (index + self.passes).is_multiple_of(peak_turns),
                self.wants_pss,
            );
            let is_turn = (index + self.windows).is_multiple_of(thread_turns);
            if is_window && (is_turn || !followed.threads.are_known(&followed.process)) {
                followed.measure_threads(&self.linux, &self.files, self.last_window);
            }
        }
        if is_window {
            self.measure_cores();
            let rows: Vec<_> =
                self.rows.iter().map(|row| (row.family.head, row.job.as_deref())).collect();
            self.quotas.update(&self.linux, &rows, self.command());
            self.diagnose();
            (self.last_window, self.windows) = (Some(now), self.windows + 1);
        }
        self.passes += 1;
        Ok(())
    }

    /// The rows, and whether they are ranks.
    fn families(&self) -> (Vec<Family>, bool) {
        let all = &self.processes.all;
        let tree: Tree<'_> = all.iter().map(|(pid, followed)| (*pid, &followed.process)).collect();
        if matches!(self.processes.subject, Subject::Listed(_)) {
            return (tree.into_keys().map(Family::alone).collect(), false);
        }
        let ranks = ranks::families(&tree, |pid| all[&pid].head, self.command());
        if self.command().is_none() || !ranks.is_empty() {
            return (ranks, true);
        }
        let processes =
            tree.values().filter(|process| !ranks::is_watcher(&tree, process, self.command()));
        (processes.map(|process| Family::alone(process.pid)).collect(), false)
    }

    fn update_rows(&mut self) {
        let (mut families, has_ranks) = self.families();
        families.sort_unstable_by_key(|family| family.head);
        let mut ended = BTreeMap::<Option<Pid>, Duration>::new();
        for followed in self.processes.ended.drain(..) {
            *ended.entry(followed.head).or_default() += total_time(&followed.process);
        }
        if std::mem::replace(&mut self.has_ranks, has_ranks) != has_ranks {
            self.rows.clear();
        }
        let mut earlier = std::mem::take(&mut self.rows).into_iter().peekable();
        let (command, all) = (self.command(), &mut self.processes.all);
        all.values_mut().for_each(|followed| followed.head = None);
        for family in families {
            for pid in &family.members {
                all.get_mut(pid).expect("a member is followed").head = Some(family.head);
            }
            let head = &all[&family.head].process;
            while earlier.next_if(|row| row.family.head < head.pid).is_some() {}
            let old = earlier
                .next_if(|row| row.family.head == head.pid && row.start_time == head.start_time);
            let (job, cpu_time, uncredited) = old.map_or((None, None, Duration::ZERO), |row| {
                (row.job, Some(row.cpu_time), row.uncredited)
            });
            let job = job.or_else(|| match &head.launch {
                Some(launch) => launch
                    .job
                    .as_ref()
                    .map(lossy)
                    .or(head.parent.map(|pid| format!("{LOCAL_JOB}{pid}"))),
                None => command.map(|pid| format!("{LOCAL_JOB}{pid}")),
            });
            let mut row = Row {
                family,
                start_time: head.start_time,
                job,
                cpu_time: cpu_time.unwrap_or_default(),
                cpu_percent: None,
                uncredited,
            };
            if !has_ranks {
                // Its children have rows of their own, or were not asked for.
                row.cpu_time = head.cpu_time;
                row.cpu_percent = all[&head.pid]
                    .used
                    .and_then(|used| Percent::of(used.own, used.elapsed))
                    .map(share);
            } else {
                row.account(all, ended.get(&Some(head.pid)).copied().unwrap_or_default());
                if cpu_time.is_none() {
                    row.cpu_time =
                        row.family.members.iter().map(|pid| total_time(&all[pid].process)).sum();
                }
            }
            self.rows.push(row);
        }
    }

    /// Without the cores' figures there is still a table of ranks.
    fn measure_cores(&mut self) {
        let earlier = std::mem::take(&mut self.cores);
        let _ = self.linux.cores(&mut |core| {
            let then = earlier.binary_search_by_key(&core.id, |(then, _)| then.id).ok();
            self.cores.push((
                *core,
                then.and_then(|at| core.busy_percent_since(&earlier[at].0)).map(share),
            ));
        });
    }

    fn threads<'a>(&'a self, row: &'a Row) -> impl Iterator<Item = (u32, &'a Thread)> {
        let threads = row.family.members.iter().flat_map(|pid| &self.processes.all[pid].threads.0);
        threads.map(|(id, thread)| (*id, &**thread))
    }

    fn locate_threads(&mut self, least_wait: f64) {
        for followed in self.processes.all.values_mut().filter(|followed| followed.head.is_some()) {
            followed.locate_threads(&self.linux, &self.files, least_wait);
        }
    }

    fn diagnose(&mut self) {
        let is_idle = |(core, busy): &(Core, Option<f64>)| {
            busy.is_some_and(|busy| busy < IDLE).then_some(core.id)
        };
        let mut seen = Observation {
            idle: self.cores.iter().filter_map(is_idle).collect(),
            ..Observation::default()
        };
        if !seen.idle.is_empty() {
            self.locate_threads(WAITING);
        }
        let cpusets = self
            .quotas
            .groups
            .values()
            .filter_map(|quota| quota.usage.cpus)
            .reduce(|all, set| all.union(&set));
        seen.available =
            cpusets.unwrap_or_else(|| self.cores.iter().map(|(core, _)| core.id).collect());
        for row in &self.rows {
            let (rank, pid) =
                (self.processes.all[&row.family.head].process.rank, row.family.busiest.0);
            for (_, thread) in self.threads(row) {
                let Some(affinity) = thread.affinity else { continue };
                seen.available = seen.available.union(&affinity);
                if let Some((run, wait)) = thread
                    .run
                    .zip(thread.wait)
                    .filter(|_| thread.demand() >= BUSY && !affinity.is_cut())
                {
                    seen.threads.push(BusyThread {
                        rank,
                        pid,
                        run,
                        wait,
                        core: thread.core,
                        affinity,
                    });
                }
            }
        }
        seen.quota = self
            .quotas
            .worst()
            .and_then(|quota| at(quota.usage.limits.cpu_limit).map(share).zip(quota.throttled));
        self.diagnosis.update(&seen);
        self.available = seen.available;
    }

    /// The sample of the last pass.
    pub fn report(&mut self, with_threads: bool) -> Sample {
        if with_threads {
            self.locate_threads(0.0);
        }
        let mut records: Vec<Record> =
            self.rows.iter().map(|row| self.record(row, with_threads)).collect();
        records.sort_by_cached_key(|record| (record.rank, record.pid));
        Sample {
            source: Source { node: lossy(&self.node.name), id: self.id.into() },
            time_unix_ms: self.time_unix_ms,
            interval_ms: Some(self.interval.as_millis() as u64),
            is_partial: false,
            host: Some(Box::new(self.host(with_threads))),
            records,
        }
    }

    fn host(&self, with_cores: bool) -> Host {
        let busy: Option<f64> = self.cores.iter().map(|(_, busy)| *busy).sum();
        let quota = self.quotas.worst();
        let limits = quota.map(|quota| quota.usage.limits).unwrap_or_default();
        Host {
            cores: Some(self.available.len()).filter(|&count| count > 0),
            busy_percent: busy
                .filter(|_| !self.cores.is_empty())
                .map(|sum| rounded(sum / self.cores.len() as f64)),
            load: self.node.load.map(|load| f64::from(load.one.hundredths()) / 100.0),
            memory_bytes: self.node.memory.total.map(|size| size.0),
            available_bytes: self.node.memory.available.map(|size| size.0),
            cpu_limit_percent: at(limits.cpu_limit).map(share),
            throttled_percent: quota.and_then(|quota| quota.throttled),
            memory_limit_bytes: at(limits.memory_limit).map(|size| size.0),
            warnings: self.diagnosis.warnings.clone(),
            core_list: self
                .cores
                .iter()
                .filter(|_| with_cores)
                .map(|(core, busy)| (core.id, *busy))
                .collect(),
        }
    }

    fn record(&self, row: &Row, with_threads: bool) -> Record {
        let process = |pid: &Pid| &self.processes.all[pid].process;
        let (head, busiest) = (process(&row.family.head), process(&row.family.busiest));
        let members = || row.family.members.iter().map(process);
        let sizes =
            |size: fn(&Process) -> Option<Bytes>| members().filter_map(size).map(|size| size.0);
        let sum = |size| sizes(size).reduce(u64::saturating_add);
        let threads = || self.threads(row).map(|(_, thread)| thread);
        let active = threads().filter(|thread| thread.demand() >= ACTIVE).count() as u32;
        let mut thread_list = Vec::new();
        if with_threads {
            thread_list.extend(self.threads(row).map(|(tid, thread)| ThreadRecord {
                tid,
                name: lossy(&thread.name),
                cpu_percent: thread.run.map(rounded),
                wait_percent: thread.wait.map(rounded),
                core: thread.core,
                affinity: thread.affinity.map(|set| set.to_string()),
            }));
            thread_list.sort_by(|a, b| {
                b.cpu_percent.unwrap_or(0.0).total_cmp(&a.cpu_percent.unwrap_or(0.0))
            });
        }
        Record {
            format: FORMAT,
            time_unix_ms: self.time_unix_ms,
            node: lossy(&self.node.name),
            pid: busiest.pid.0,
            rank: head.rank,
            command: lossy(&busiest.command),
            state: busiest.state.letter(),
            cpu_time_ms: row.cpu_time.as_millis() as u64,
            cpu_percent: row.cpu_percent,
            priority: busiest.priority,
            threads: members().filter_map(|member| member.threads).reduce(u32::saturating_add),
            processor: busiest.processor,
            virtual_bytes: sum(|member| member.virtual_size),
            peak_virtual_bytes: sum(|member| member.peak_virtual_size),
            rss_bytes: sum(|member| member.rss),
            pss_bytes: sum(|member| member.pss),
            // The members' peaks need not have come at one time.
            peak_rss_bytes: sizes(|member| member.peak_rss).max().max(sum(|member| member.rss)),
            job: row.job.clone(),
            processes: Some(row.family.members.len() as u32),
            active_threads: threads().any(|thread| thread.run.is_some()).then_some(active),
            wait_percent: threads()
                .filter_map(|thread| thread.wait)
                .reduce(|sum, wait| sum + wait)
                .map(rounded),
            affinity: threads()
                .filter_map(|thread| thread.affinity)
                .reduce(|all, set| all.union(&set))
                .map(|set| set.to_string()),
            start_ms: Some(head.start_time.as_millis() as u64),
            elapsed_ms: Some(head.sample_time.saturating_sub(head.start_time).as_millis() as u64),
            watcher: Some(self.id),
            interval_ms: Some(self.interval.as_millis() as u64),
            batch: head
                .launch
                .as_ref()
                .is_some_and(|launch| launch.launcher == Launcher::SlurmBatch),
            thread_list,
            ..Record::default()
        }
    }
}
