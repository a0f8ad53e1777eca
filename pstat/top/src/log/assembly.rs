//! From records to samples, each with its source.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::record::{Record, Sample, Source, silence_ms};

/// Samples of one source that can be arriving at once.
const OVERLAP: usize = 16;

/// The lines of a sample so far.
struct Partial {
    time: u64,
    records: Vec<Record>,
    /// Where each pid and rank is among them, so that a line that comes twice counts once.
    places: HashMap<(u32, Option<u32>), usize>,
}

/// A source whose lines do not name it, as those of the first release do not.
struct Unnamed {
    id: u64,
    time: u64,
    interval: Option<u64>,
    /// The rank, pid and processor time of each process in its last sample, sorted.
    processes: Vec<(Option<u32>, u32, u64)>,
}

impl Unnamed {
    /// Whether the sample has one of its processes. In containers pids repeat, but time used never falls.
    fn shares_process(&self, sample: &Sample) -> bool {
        sample.records.iter().any(|record| {
            let place = self
                .processes
                .binary_search_by_key(&(record.rank, record.pid), |&(rank, pid, _)| (rank, pid));
            place.is_ok_and(|at| {
                self.processes[at].2 <= record.cpu_time_ms || sample.time_unix_ms < self.time
            })
        })
    }

    /// Whether the sample is the one that was due, with other processes in one of its ranks.
    fn is_continued_by(&self, sample: &Sample) -> bool {
        let due = self.interval.unwrap_or(0) / 2 + 1..=silence_ms(self.interval);
        let has_rank =
            |rank| self.processes.binary_search_by_key(&rank, |process| process.0).is_ok();
        due.contains(&sample.time_unix_ms.saturating_sub(self.time))
            && sample.records.iter().any(|record| has_rank(record.rank))
    }
}

#[derive(Default)]
struct Node {
    /// By the source's own name for itself. The newest is last.
    partials: HashMap<Option<u32>, VecDeque<Partial>>,
    unnamed: Vec<Unnamed>,
}

impl Node {
    fn complete(&mut self, mut records: Vec<Record>, is_partial: bool) -> Sample {
        if !records.is_sorted_by_key(|record| (record.rank, record.pid)) {
            records.sort_by_cached_key(|record| (record.rank, record.pid));
        }
        let host = records.iter_mut().filter_map(|record| record.host.take()).last();
        let Record { ref node, watcher, time_unix_ms, interval_ms, .. } = records[0];
        let source = Source { node: node.clone(), id: watcher.unwrap_or(0).into() };
        let mut sample = Sample { source, time_unix_ms, interval_ms, is_partial, host, records };
        if watcher.is_none() {
            self.identify(&mut sample);
        }
        sample
    }

    /// Finds the source of a sample by the processes in it.
    fn identify(&mut self, sample: &mut Sample) {
        let time = sample.time_unix_ms;
        let known = self.unnamed.iter().rposition(|source| source.shares_process(sample));
        let known = known
            .or_else(|| self.unnamed.iter().rposition(|source| source.is_continued_by(sample)));
        let index = known.unwrap_or_else(|| {
            if self.unnamed.len() >= OVERLAP {
                self.unnamed.retain(|source| {
                    time.abs_diff(source.time) / 10 <= silence_ms(source.interval)
                });
            }
            // Above the numbers that sources give themselves, and the same whichever thread reads it.
            let first = &sample.records[0];
            let id = BuildHasherDefault::<DefaultHasher>::new()
                .hash_one((time, first.pid, first.rank))
                | 1 << 63;
            self.unnamed.push(Unnamed { id, time, interval: None, processes: Vec::new() });
            self.unnamed.len() - 1
        });
        let source = &mut self.unnamed[index];
        if time > source.time {
            source.interval = Some(time - source.time);
        }
        source.time = time;
        source.processes.clear();
        source.processes.extend(
            sample.records.iter().map(|record| (record.rank, record.pid, record.cpu_time_ms)),
        );
        (sample.source.id, sample.interval_ms) = (source.id, source.interval);
    }
}

#[derive(Default)]
pub struct Assembly {
    nodes: HashMap<String, Node>,
}

impl Assembly {
    /// Gives `take` the sample that `record` completes, and those that can no longer be completed.
    pub fn add(&mut self, record: Record, take: &mut impl FnMut(Sample)) {
        let node = match self.nodes.get_mut(&record.node) {
            Some(node) => node,
            None => self.nodes.entry(record.node.clone()).or_default(),
        };
        let (time, size, watcher) = (record.time_unix_ms, record.sample_size, record.watcher);
        let partials = node.partials.entry(watcher).or_default();
        let index =
            partials.iter().rposition(|partial| partial.time == time).unwrap_or_else(|| {
                let room = size.min(256);
                partials.push_back(Partial {
                    time,
                    records: Vec::with_capacity(room),
                    places: HashMap::with_capacity(room),
                });
                partials.len() - 1
            });
        let Partial { records, places, .. } = &mut partials[index];
        match *places.entry((record.pid, record.rank)).or_insert(records.len()) {
            place if place < records.len() => records[place] = record,
            _ => records.push(record),
        }

        let (mut abandoned, mut whole) = (Vec::new(), None);
        if records.len() >= size {
            let complete = partials.remove(index).expect("it was just found");
            // An earlier sample of the same processes has lost its other lines.
            let is_overtaken = |other: &Partial| {
                other.time < time
                    && other.places.keys().any(|key| complete.places.contains_key(key))
            };
            while let Some(at) = partials.iter().position(is_overtaken) {
                abandoned.extend(partials.remove(at));
            }
            whole = Some(complete);
        } else if partials.len() > OVERLAP {
            abandoned.extend(partials.pop_front());
        }
        if partials.is_empty() {
            node.partials.remove(&watcher);
        }
        abandoned.into_iter().for_each(|partial| take(node.complete(partial.records, true)));
        whole.into_iter().for_each(|whole| take(node.complete(whole.records, false)));
    }

    /// Gives `take` the samples whose other lines never came.
    pub fn finish(mut self, take: &mut impl FnMut(Sample)) {
        let mut samples = Vec::new();
        for node in self.nodes.values_mut() {
            for partial in std::mem::take(&mut node.partials).into_values().flatten() {
                samples.push(node.complete(partial.records, true));
            }
        }
        samples.sort_by(|a, b| (a.time_unix_ms, &a.source).cmp(&(b.time_unix_ms, &b.source)));
        samples.into_iter().for_each(take);
    }
}
