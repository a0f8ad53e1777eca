//! The latest sample of each source, and how old it is.
//!
//! A sample's age is how far it is behind the newest of all, or while pipes are read, how long ago it
//! arrived. Clocks differ, so a source whose samples keep coming between those of one that is ahead
//! has that lead taken off its age.

use std::collections::{BTreeMap, HashSet};
use std::time::Instant;

use crate::record::{Sample, silence_ms};

struct Held {
    sample: Sample,
    first_time: u64,
    /// Of its source's last sample, which may be a partial one that was not taken.
    last_time: u64,
    arrived: Instant,
    /// The newest time of all when it arrived.
    newest_then: u64,
    /// How many of its source's samples in a row came after that time had advanced.
    interleaved: u32,
    clock_lag: u64,
}

impl Held {
    fn silence_ms(&self) -> u64 {
        // Nodes that take one sample each do not start at one moment.
        let is_only = self.first_time == self.last_time;
        silence_ms(self.sample.interval_ms).max(if is_only { silence_ms(None) } else { 0 })
    }

    /// Whether `other` has taken its place: the next job, or a `pstat-top` that was started again.
    fn is_succeeded_by(&self, other: &Self) -> bool {
        let ranks = &other.sample.records;
        let has_rank = |rank| ranks.binary_search_by_key(&rank, |record| record.rank).is_ok();
        let gap = other.last_time.saturating_sub(self.last_time);
        // Sources that name themselves may be watching different jobs side by side, out of step.
        let has_missed_turn = self.sample.records[0].watcher.is_none()
            || gap / 2 > self.sample.interval_ms.unwrap_or(0);
        let shares_rank = || self.sample.records.iter().any(|record| has_rank(record.rank));
        other.first_time > self.last_time
            && (gap > self.silence_ms() || has_missed_turn && shares_rank())
    }
}

#[derive(Default)]
pub struct Latest {
    nodes: BTreeMap<String, BTreeMap<u64, Held>>,
    newest: u64,
    has_changed: bool,
    stale_count: usize,
}

impl Latest {
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    pub fn add(&mut self, sample: Sample) {
        let (time, id, arrived) = (sample.time_unix_ms, sample.source.id, Instant::now());
        let sources = self.nodes.entry(sample.source.node.clone()).or_default();
        let newest = self.newest.max(time);
        if let Some(held) = sources.get_mut(&id) {
            held.interleaved =
                if self.newest > held.newest_then { held.interleaved.saturating_add(1) } else { 0 };
            // A merged stream repeats the last sample of a silent source.
            if time != held.last_time {
                held.clock_lag = if held.interleaved >= 2 { newest - time } else { held.clock_lag };
                held.arrived = arrived;
            }
            // One cut sample is passed over. More mean that the log has been filtered.
            if !sample.is_partial
                || held.sample.is_partial
                || held.sample.time_unix_ms != held.last_time
            {
                held.sample = sample;
            }
            (held.last_time, held.newest_then) = (time, newest);
        } else {
            sources
                .retain(|_, held| time.saturating_sub(held.last_time) / 100 <= held.silence_ms());
            let held = Held {
                sample,
                first_time: time,
                last_time: time,
                arrived,
                newest_then: newest,
                interleaved: 0,
                clock_lag: 0,
            };
            sources.insert(id, held);
        }
        (self.newest, self.has_changed) = (newest, true);
    }

    fn age_ms(&self, held: &Held, now: Option<Instant>) -> u64 {
        let behind =
            self.newest.saturating_sub(held.sample.time_unix_ms).saturating_sub(held.clock_lag);
        match now.map(|now| now.saturating_duration_since(held.arrived).as_millis() as u64) {
            // One node's clock can be far ahead, but only in a stream that keeps coming does that show.
            Some(waited)
                if held.newest_then == self.newest || held.first_time == held.last_time =>
            {
                waited
            }
            waited => behind.max(waited.unwrap_or(0)),
        }
    }

    /// The samples with their ages, and whether any has come or gone stale since the last call.
    /// `now` is the time, if the inputs are live.
    pub fn take(&mut self, now: Option<Instant>) -> (Vec<Sample>, bool) {
        let mut samples = Vec::new();
        for sources in self.nodes.values() {
            let is_current =
                |held: &&Held| !sources.values().any(|other| held.is_succeeded_by(other));
            let mut current: Vec<&Held> = sources.values().filter(is_current).collect();
            current.sort_by_key(|held| std::cmp::Reverse(held.last_time));
            // Two sources on one node may see the same process.
            let mut seen = HashSet::new();
            for held in current {
                let (mut sample, age) = (held.sample.clone(), self.age_ms(held, now));
                sample
                    .records
                    .retain(|record| seen.insert((record.pid, record.rank, record.start_ms)));
                for record in &mut sample.records {
                    record.stale |= age > held.silence_ms();
                    record.age_ms = record.age_ms.max(Some(age));
                }
                samples.push(sample);
            }
        }
        // A batch script whose ranks are all on other nodes.
        let records = samples.iter().flat_map(|sample| &sample.records);
        let launched: HashSet<String> = records
            .filter(|record| record.rank == Some(0) && !record.batch)
            .filter_map(|record| record.job.clone())
            .collect();
        for sample in &mut samples {
            sample.records.retain(|record| {
                !(record.batch && record.job.as_ref().is_some_and(|job| launched.contains(job)))
            });
        }
        samples.retain(|sample| !sample.records.is_empty());

        let stale_count = samples.iter().filter(|sample| sample.is_stale()).count();
        let has_changed = std::mem::take(&mut self.has_changed)
            | (std::mem::replace(&mut self.stale_count, stale_count) < stale_count);
        (samples, has_changed)
    }
}
