//! Why threads wait. All shares are in percent of one core.

use std::collections::{BTreeMap, BTreeSet};

use pstat::CpuSet;

use crate::record::Warning;
use crate::text;

/// A thread that wants a core for this much of the time is busy.
pub const BUSY: f64 = 40.0;
/// Less waiting than this is ordinary.
pub const WAITING: f64 = 25.0;
/// A core that is busy for less than this is idle.
pub const IDLE: f64 = 25.0;
/// The share of a quota's periods that must be cut short to matter.
const THROTTLED: f64 = 10.0;
/// The mean wait of busy threads that shows that other processes take their cores.
const CONTENDED: f64 = 35.0;
/// The most characters of a list of cores or ranks.
const LONGEST_LIST: usize = 32;

#[derive(Clone, Copy)]
pub struct BusyThread {
    pub rank: Option<u32>,
    pub pid: u32,
    pub run: f64,
    pub wait: f64,
    pub core: Option<u32>,
    pub affinity: CpuSet,
}

#[derive(Default)]
pub struct Observation {
    pub threads: Vec<BusyThread>,
    /// The cores that the threads could be bound to.
    pub available: CpuSet,
    pub idle: CpuSet,
    /// A quota, and the share of its periods in which it stopped the job.
    pub quota: Option<(f64, f64)>,
}

#[derive(Default)]
pub struct Diagnosis {
    pub warnings: Vec<Warning>,
    was_contended: bool,
}

impl Diagnosis {
    pub fn update(&mut self, seen: &Observation) {
        let throttled = throttled(seen);
        // A throttled thread waits too, with idle cores all around.
        let shared =
            bound_together(seen).or_else(|| placed_together(seen).filter(|_| throttled.is_none()));
        let found = [
            ("shared-core", shared),
            ("oversubscribed", oversubscribed(seen)),
            ("throttled", throttled),
        ];
        self.warnings = found
            .into_iter()
            .filter_map(|(kind, text)| Some(Warning { kind: kind.into(), text: text? }))
            .collect();
        // Others' work comes in bursts, as when a job starts, so this takes two passes.
        let contended = contended(seen).filter(|_| self.warnings.is_empty());
        if std::mem::replace(&mut self.was_contended, contended.is_some()) {
            self.warnings.extend(contended.map(|text| Warning { kind: "contended".into(), text }));
        }
    }
}

fn shortened(mut list: String) -> String {
    text::shorten(&mut list, LONGEST_LIST);
    list
}

fn cores(set: &CpuSet) -> String {
    format!("{} {}", if set.len() == 1 { "core" } else { "cores" }, shortened(set.to_string()))
}

fn owners(threads: &[&BusyThread]) -> String {
    let ranks: Option<BTreeSet<u32>> = threads.iter().map(|thread| thread.rank).collect();
    let nouns = if ranks.is_some() { ["rank", "ranks"] } else { ["process", "processes"] };
    let numbers = ranks.unwrap_or_else(|| threads.iter().map(|thread| thread.pid).collect());
    let list: Vec<String> = numbers.iter().take(LONGEST_LIST).map(u32::to_string).collect();
    format!("{} {}", nouns[usize::from(numbers.len() > 1)], shortened(list.join(",")))
}

/// Whether these threads want clearly more than `cores` can give.
fn exceed<'a>(threads: impl IntoIterator<Item = &'a BusyThread>, cores: u32) -> bool {
    threads.into_iter().map(|thread| thread.run + thread.wait).sum::<f64>()
        >= 100.0 * f64::from(cores) + WAITING
}

fn sharing(threads: &[&BusyThread], shared: &CpuSet, spare: &CpuSet, state: &str) -> String {
    let verb = if spare.len() == 1 { "is" } else { "are" };
    format!(
        "{} busy threads of {} share {} while {} {verb} {state}",
        threads.len(),
        owners(threads),
        cores(shared),
        cores(spare)
    )
}

/// Threads whose masks leave them too few cores, though there are more.
fn bound_together(seen: &Observation) -> Option<String> {
    let mut demands = BTreeMap::<&CpuSet, (f64, f64)>::new();
    for thread in &seen.threads {
        let (demand, wait) = demands.entry(&thread.affinity).or_default();
        (*demand, *wait) = (*demand + thread.run + thread.wait, *wait + thread.wait);
    }
    let crowded = demands.iter().filter(|(mask, (_, wait))| {
        let within = || {
            demands
                .iter()
                .filter(|(other, _)| other.is_subset(mask))
                .map(|(_, (demand, _))| demand)
                .sum::<f64>()
        };
        *wait >= WAITING && within() >= 100.0 * f64::from(mask.len()) + WAITING
    });
    let shared = crowded.fold(CpuSet::new(), |all, (mask, _)| all.union(mask));
    let (piled, others): (Vec<&BusyThread>, Vec<_>) =
        seen.threads.iter().partition(|thread| thread.affinity.is_subset(&shared));
    if piled.is_empty() {
        return None;
    }
    let rest = seen.available.difference(&shared);
    let idle = rest.difference(&rest.difference(&seen.idle));
    // Whether or not somebody else has found work for those cores, the binding is at fault.
    let unused = others.iter().fold(rest, |rest, thread| rest.difference(&thread.affinity));
    let (spare, state) =
        if idle.is_empty() { (unused, "hardly used by the job") } else { (idle, "idle") };
    (!spare.is_empty()).then(|| {
        sharing(&piled, &shared, &spare, state)
            + ": check the binding (mpiexec --bind-to, OMP_PLACES)"
    })
}

/// Threads that the scheduler leaves on one core though they may move, as it does on isolated cores.
fn placed_together(seen: &Observation) -> Option<String> {
    let mut by_core = BTreeMap::<u32, Vec<&BusyThread>>::new();
    for thread in seen.threads.iter().filter(|thread| thread.wait >= WAITING) {
        thread.core.into_iter().for_each(|core| by_core.entry(core).or_default().push(thread));
    }
    by_core
        .retain(|&core, threads| !seen.idle.contains(core) && exceed(threads.iter().copied(), 1));
    let piled: Vec<&BusyThread> = by_core.values().flatten().copied().collect();
    let spare: CpuSet = seen.idle.iter().filter(|&core| seen.available.contains(core)).collect();
    (!piled.is_empty() && !spare.is_empty())
        .then(|| sharing(&piled, &by_core.into_keys().collect(), &spare, "idle"))
}

fn oversubscribed(seen: &Observation) -> Option<String> {
    let count = seen.available.len();
    (count > 0 && exceed(&seen.threads, count)).then(|| {
        let cores = text::counted(count as usize, "core");
        format!(
            "oversubscribed: {} busy threads have {cores}; use fewer ranks or threads",
            seen.threads.len()
        )
    })
}

fn throttled(seen: &Observation) -> Option<String> {
    let (quota, share) = seen.quota.filter(|(_, share)| *share >= THROTTLED)?;
    Some(format!(
        "a quota of {quota:.0}% of a core throttled the job in {share:.0}% of its periods"
    ))
}

fn contended(seen: &Observation) -> Option<String> {
    let wait =
        seen.threads.iter().map(|thread| thread.wait).sum::<f64>() / seen.threads.len() as f64;
    (wait >= CONTENDED).then(|| {
        format!(
            "other processes take the job's cores: its busy threads wait {wait:.0}% of the time"
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(list: &str) -> CpuSet {
        pstat::parse::cpu_list(list.as_bytes()).unwrap()
    }

    /// Each thread is always ready, and has its mask, its core and its wait. There are four cores.
    fn warnings(
        threads: &[(&str, u32, f64)],
        idle: &str,
        quota: Option<(f64, f64)>,
    ) -> Vec<Warning> {
        let thread = |(rank, &(mask, core, wait)): (u32, &(&str, u32, f64))| BusyThread {
            rank: Some(rank / 2),
            pid: 1,
            run: 100.0 - wait,
            wait,
            core: Some(core),
            affinity: set(mask),
        };
        let seen = Observation {
            threads: (0..).zip(threads).map(thread).collect(),
            available: set("0-3"),
            idle: set(idle),
            quota,
        };
        let mut diagnosis = Diagnosis::default();
        (0..2).for_each(|_| diagnosis.update(&seen));
        diagnosis.warnings
    }

    fn kinds(threads: &[(&str, u32, f64)], idle: &str, quota: Option<(f64, f64)>) -> Vec<String> {
        warnings(threads, idle, quota).into_iter().map(|warning| warning.kind).collect()
    }

    #[test]
    fn each_cause_of_waiting_has_its_own_warning() {
        assert_eq!(kinds(&[("0", 0, 50.0); 2], "1-3", None), ["shared-core"]);
        assert_eq!(kinds(&[("0", 0, 50.0); 2], "", None), ["shared-core"]);
        assert_eq!(kinds(&[("0-3", 2, 50.0); 2], "0", None), ["shared-core"]);
        assert_eq!(kinds(&[("0-3", 0, 50.0); 8], "", None), ["oversubscribed"]);
        assert_eq!(kinds(&[("0", 0, 87.0); 8], "1-3", None), ["shared-core", "oversubscribed"]);
        assert_eq!(kinds(&[("0-3", 0, 75.0); 2], "1-3", Some((50.0, 100.0))), ["throttled"]);
        assert_eq!(kinds(&[("0", 0, 50.0), ("1", 1, 50.0)], "", None), ["contended"]);
    }

    #[test]
    fn a_job_that_is_bound_well_has_none() {
        assert!(kinds(&[("0", 0, 1.0), ("1", 1, 9.0)], "2-3", Some((400.0, 2.0))).is_empty());
        assert!(kinds(&[("0-3", 1, 2.0); 4], "", None).is_empty());
        assert!(kinds(&[], "0-3", None).is_empty());
    }

    #[test]
    fn a_warning_names_the_ranks_and_the_cores() {
        let threads = [("0", 0, 30.0), ("0-1", 1, 35.0), ("0-1", 1, 35.0), ("2", 2, 0.0)];
        let text = &warnings(&threads, "3", None)[0].text;
        assert!(
            text.starts_with("3 busy threads of ranks 0,1 share cores 0-1 while core 3 is idle"),
            "{text}"
        );
    }
}
