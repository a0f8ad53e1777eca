//! Which processes make up each rank.
//!
//! Children inherit a rank's variables, and so does all that a batch script starts, `mpiexec`
//! included. So a process with descendants of another rank is a launcher, and no rank itself. A rank
//! is a topmost process that has the variables and is no launcher, with its descendants.

use std::collections::{BTreeMap, BTreeSet};

use pstat::{Launch, Launcher, Pid, Process};

use crate::job::IDLE_PROGRAM;

/// Programs that start ranks, and may have none on this node.
const LAUNCHERS: [&str; 8] =
    ["mpiexec", "mpirun", "orterun", "orted", "prterun", "prted", "hydra_pmi_proxy", "srun"];
/// Programs that do nothing but wait while they run `pstat-top`.
const WRAPPERS: [&str; 9] =
    ["sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "timeout", "slurm_script"];

pub type Tree<'a> = BTreeMap<Pid, &'a Process>;

/// The processes of one row.
pub struct Family {
    pub head: Pid,
    /// The one that has used the most processor time, and lends the row its name.
    pub busiest: Pid,
    pub members: Vec<Pid>,
}

impl Family {
    pub fn alone(pid: Pid) -> Self {
        Self { head: pid, busiest: pid, members: vec![pid] }
    }
}

fn ancestors<'a>(all: &Tree<'a>, process: &'a Process) -> impl Iterator<Item = &'a Process> {
    // Pids that were reused during the scan could make a circle.
    std::iter::successors(Some(process), |process| all.get(&process.parent?).copied())
        .take(all.len())
}

/// Whether the program has one of these names, perhaps with a suffix as in `mpiexec.mpich`.
fn is_named(process: &Process, names: &[&str]) -> bool {
    let stem = process.command.as_bytes().split(|&byte| byte == b'.').next();
    names.iter().any(|name| stem == Some(name.as_bytes()))
}

/// Whether it is a `pstat-top`, or the idle process that one keeps.
pub fn is_watcher(all: &Tree<'_>, process: &Process, job: Option<Pid>) -> bool {
    let is_top = |pid: Pid| {
        pid.0 == std::process::id()
            || all.get(&pid).is_some_and(|top| is_named(top, &["pstat-top"]))
    };
    Some(process.pid) != job
        && (is_named(process, &["pstat-top"])
            || is_named(process, &[IDLE_PROGRAM]) && process.parent.is_some_and(is_top))
}

/// A batch script's variables are those of a task of `srun`, without a step.
fn kind(launch: &Launch) -> (Launcher, Option<u32>) {
    (launch.launcher.min(Launcher::Slurm), launch.step)
}

/// Each launcher, and whether all its ranks differ from it only in their numbers.
fn launchers(all: &Tree<'_>) -> BTreeMap<Pid, bool> {
    let mut launchers = BTreeMap::new();
    for process in all.values() {
        let Some(own) = &process.launch else { continue };
        for ancestor in ancestors(all, process).skip(1) {
            // A child with only some of a rank's variables has lost the others, and was not launched.
            if let Some(other) = ancestor
                .launch
                .as_ref()
                .filter(|other| own != *other && kind(own).0 <= kind(other).0)
            {
                *launchers.entry(ancestor.pid).or_insert(true) &= kind(own) == kind(other);
            }
        }
    }
    launchers
}

/// Joins processes that lost their parent before they were first seen to the one rank that has their variables.
fn adopt_orphans(all: &Tree<'_>, members: &mut BTreeMap<Pid, Vec<&Process>>, job: Option<Pid>) {
    let own = Pid(std::process::id());
    let is_orphan = |pid: &Pid| {
        let Process { parent, launch, .. } = all[pid];
        let is_adopted = *parent == Some(Pid(1))
            || parent
                .and_then(|pid| all.get(&pid))
                .is_some_and(|parent| is_named(parent, &["systemd"]));
        // Outside a command of this program's, only a job's name shows that it is the same job.
        let is_named_job = launch.as_ref().is_some_and(|launch| launch.job.is_some());
        Some(*pid) != job && (*parent == Some(own) || is_adopted && is_named_job)
    };
    let (orphans, heads): (Vec<Pid>, Vec<Pid>) = members.keys().copied().partition(is_orphan);
    for orphan in orphans {
        let is_origin = |head: &&Pid| {
            all[head].launch == all[&orphan].launch
                && all[head].start_time <= all[&orphan].start_time
        };
        if let [head] = heads.iter().filter(is_origin).collect::<Vec<_>>()[..] {
            let family = members.remove(&orphan).unwrap_or_default();
            members.entry(*head).or_default().extend(family);
        }
    }
}

/// The ranks among `all`. `last_head` tells which rank a process was part of, as it may since have
/// lost its parent. `job` is the command that this program has started.
pub fn families(
    all: &Tree<'_>,
    last_head: impl Fn(Pid) -> Option<Pid>,
    job: Option<Pid>,
) -> Vec<Family> {
    let launchers = launchers(all);
    let top = |process| {
        let line =
            ancestors(all, process).take_while(|ancestor| !launchers.contains_key(&ancestor.pid));
        line.filter(|ancestor| ancestor.launch.is_some()).last()
    };
    let (mut members, mut waiting) = (BTreeMap::<Pid, Vec<&Process>>::new(), BTreeSet::new());
    for &process in all.values() {
        if is_watcher(all, process, job) {
            waiting.extend(
                ancestors(all, process)
                    .filter(|ancestor| is_named(ancestor, &WRAPPERS))
                    .map(|ancestor| ancestor.pid),
            );
        } else if let Some(head) = top(process) {
            let last = last_head(head.pid)
                .and_then(|pid| top(all.get(&pid)?))
                .filter(|last| last.launch == head.launch);
            members.entry(last.unwrap_or(head).pid).or_default().push(process);
        }
    }

    adopt_orphans(all, &mut members, job);

    let weight = |process: &Process| (process.cpu_time, ancestors(all, process).count());
    let (mut families, mut inherited) = (Vec::new(), BTreeMap::<Pid, Family>::new());
    for (head, members) in members {
        let working = members.iter().filter(|member| !waiting.contains(&member.pid));
        let Some(busiest) =
            working.max_by_key(|member| (member.virtual_size.is_some(), weight(member)))
        else {
            continue;
        };
        if is_named(busiest, &LAUNCHERS) {
            continue;
        }
        let family = Family {
            head,
            busiest: busiest.pid,
            members: members.iter().map(|member| member.pid).collect(),
        };
        let has_same_rank = |ancestor: &&Process| {
            launchers.contains_key(&ancestor.pid) && ancestor.launch == all[&head].launch
        };
        match ancestors(all, all[&head]).find(has_same_rank) {
            None => families.push(family),
            // A script that numbers its ranks itself gives one of them the number that it has.
            Some(script) if launchers[&script.pid] => {
                if inherited
                    .get(&script.pid)
                    .is_none_or(|other| weight(all[&other.busiest]) < weight(busiest))
                {
                    inherited.insert(script.pid, family);
                }
            }
            Some(_) => {}
        }
    }
    families.extend(inherited.into_values());

    // The tasks of `srun` do not descend from the batch script, so only their job connects them.
    let launch = |family: &Family| all[&family.head].launch.as_ref().expect("a head has a rank");
    let launched =
        families.iter().map(launch).filter(|launch| kind(launch) != (Launcher::Slurm, None));
    let jobs: BTreeSet<_> = launched.filter_map(|launch| launch.job.as_ref()).collect();
    families.retain(|family| {
        let launch = launch(family);
        launch.launcher != Launcher::SlurmBatch
            || launch.job.as_ref().is_none_or(|job| !jobs.contains(job))
    });
    families
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Takes `pid parent command variables...` for each process, and gives `rank=command/members`.
    fn ranks(processes: &[&str], last_head: impl Fn(Pid) -> Option<Pid>) -> String {
        let process = |line: &&str| {
            let words: Vec<&str> = line.split(' ').collect();
            let mut process = Process::new(Pid(words[0].parse().unwrap()));
            (process.parent, process.command) =
                (words[1].parse().ok().map(Pid), pstat::Name::new(words[2]));
            let variables =
                words[3..].join("\0").replace("BATCH", "SLURM_JOB_ID=7\0SLURM_PROCID=0");
            process.launch = pstat::parse::launch(variables.as_bytes());
            process
        };
        let processes: Vec<Process> = processes.iter().map(process).collect();
        let all: Tree<'_> = processes.iter().map(|process| (process.pid, process)).collect();
        let describe = |family: &Family| {
            let rank = all[&family.head].launch.as_ref().unwrap().rank;
            format!("{rank}={}/{}", all[&family.busiest].command, family.members.len())
        };
        let mut ranks: Vec<String> = families(&all, last_head, None).iter().map(describe).collect();
        ranks.sort();
        ranks.join(" ")
    }

    #[test]
    fn a_batch_script_is_a_rank_only_while_it_has_none() {
        let cases: [(&[&str], &str); 7] = [
            (&["2 1 solver BATCH"], "0=solver/2"),
            (&["2 1 mpiexec.mpich BATCH"], ""),
            (&["2 1 pstat-top BATCH", "3 2 cat BATCH"], ""),
            (
                &[
                    "2 1 tee BATCH",
                    "3 1 run BATCH",
                    "4 3 a BATCH PMI_RANK=0",
                    "5 3 b BATCH PMI_RANK=1",
                ],
                "0=a/1 1=b/1",
            ),
            (&["2 1 tee BATCH", "4 9 a BATCH SLURM_STEP_ID=0"], "0=a/1"),
            (&["2 1 a BATCH", "3 1 b SLURM_JOB_ID=7 SLURM_PROCID=1"], "0=a/1 1=b/1"),
            (
                &["2 1 a BATCH", "4 9 b SLURM_JOB_ID=8 SLURM_PROCID=0 SLURM_STEP_ID=0"],
                "0=a/2 0=b/1",
            ),
        ];
        for (others, expected) in cases {
            assert_eq!(
                ranks(&[&["1 - bash BATCH"], others].concat(), |_| None),
                expected,
                "{others:?}"
            );
        }
    }

    #[test]
    fn a_rank_keeps_children_that_lose_variables_or_their_parent() {
        let processes =
            ["1 - a PMI_RANK=3 BATCH", "2 1 b BATCH", "3 2 c", "4 - d PMI_RANK=3 BATCH"];
        assert_eq!(ranks(&processes, |_| Some(Pid(1))), "3=c/4");
        assert_eq!(ranks(&processes, |_| None), "3=c/3 3=d/1");
        assert_eq!(ranks(&["5 4 a PMI_RANK=3 BATCH", "6 1 b PMI_RANK=3 BATCH"], |_| None), "3=b/2");
    }
}
