//! The control groups of the jobs.

use std::collections::BTreeMap;

use pstat::linux::Linux;
use pstat::{CgroupUsage, Module, Pid};

/// Groups that are read in each pass besides each job's first. Slurm gives every task a group, and
/// one takes dozens of files.
const IN_TURN: usize = 1;
const MOST_JOBS: usize = 8;

pub struct Quota {
    pub usage: CgroupUsage,
    /// The share of the periods between its last two samples in which it was throttled.
    pub throttled: Option<f64>,
}

/// The last sample of the group of each row that has had its turn, by the row's first process.
#[derive(Default)]
pub struct Quotas {
    pub groups: BTreeMap<Pid, Quota>,
    /// The group of the command, from before it had ranks.
    inherited: Option<CgroupUsage>,
    turn: usize,
}

impl Quotas {
    /// `rows` has each row's first process and its job, in the order of the pids.
    pub fn update(&mut self, linux: &Linux, rows: &[(Pid, Option<&str>)], command: Option<Pid>) {
        self.groups.retain(|pid, _| rows.binary_search_by_key(pid, |row| row.0).is_ok());
        let mut jobs = BTreeMap::new();
        for (pid, job) in rows {
            jobs.entry(job).or_insert(*pid);
        }
        let mut due: Vec<Pid> = jobs.into_values().take(MOST_JOBS).collect();
        due.extend(
            (0..IN_TURN)
                .filter_map(|step| Some(rows[(self.turn + step).checked_rem(rows.len())?].0)),
        );
        // A warning must end as soon as its cause does.
        due.extend(
            self.groups
                .iter()
                .filter(|(_, quota)| quota.throttled > Some(0.0))
                .map(|(pid, _)| pid)
                .take(IN_TURN),
        );
        due.sort_unstable();
        due.dedup();
        self.turn += IN_TURN;
        // The others are in doubt until their next turn.
        self.groups.values_mut().for_each(|quota| quota.throttled = None);

        let inherited = self.inherited.take();
        for pid in due {
            let Ok(usage) = linux.cgroup(pid) else { continue };
            let same_limits = inherited.as_ref().filter(|group| group.limits == usage.limits);
            let earlier = self.groups.get(&pid).map(|quota| &quota.usage).or(same_limits);
            let share =
                earlier.and_then(|earlier| usage.throttling?.percent_since(&earlier.throttling?));
            self.groups.insert(
                pid,
                Quota {
                    usage,
                    throttled: share.map(|share| f64::from(share.hundredths()) / 100.0),
                },
            );
        }
        if self.turn == IN_TURN {
            self.inherited = command.and_then(|pid| linux.cgroup(pid).ok());
        }
    }

    /// The group that is throttled most, or else the one with the tightest limits.
    pub fn worst(&self) -> Option<&Quota> {
        let tightness = |quota: &Quota| {
            let limits = quota.usage.limits;
            (limits.cpu_limit.map(std::cmp::Reverse), limits.memory_limit.map(std::cmp::Reverse))
        };
        let throttled = |quota: &Quota| quota.throttled.unwrap_or(-1.0);
        self.groups.values().max_by(|a, b| {
            throttled(a).total_cmp(&throttled(b)).then(tightness(a).cmp(&tightness(b)))
        })
    }
}
