//! A process's control group, in either version.

use core::time::Duration;

use super::file::{File, Form};
use super::root::is_out_of_files;
use crate::parse::fields::{lines, number, value, words};
use crate::{Bytes, Cgroup, CgroupUsage, Error, Limit, Percent, parse};

/// Version 1 says "no limit" with a number near the largest.
const HUGE: u64 = 1 << 62;

/// A group's directory in one hierarchy.
struct Group(File);

impl Group {
    /// `None` if the group has no such file, or none that can be read.
    fn read<T>(
        &self,
        name: &str,
        parse: impl FnOnce(&[u8]) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        available(
            self.0
                .inner(format_args!("{name}"))
                .and_then(|file| file.parse(|text| Ok(parse(text)))),
        )
        .map(Option::flatten)
    }

    fn number(&self, name: &str) -> Result<Option<u64>, Error> {
        self.read(name, |text| number(text.trim_ascii()))
    }

    /// The first two words of a file, each a number or `None` for no limit.
    fn limit(&self, name: &str) -> Result<Option<[Option<u64>; 2]>, Error> {
        self.read(name, |text| {
            let mut values = words(text).map(|word| number(word).filter(|&value| value < HUGE));
            Some([values.next()?, values.next().flatten()])
        })
    }

    fn counter(&self, name: &str, key: &str) -> Result<Option<u64>, Error> {
        self.read(name, |text| number(value(text, key)?))
    }

    /// Applies this group's limits, and returns whether it has a quota of processor time.
    fn tighten(&self, controller: &str, limits: &mut Cgroup) -> Result<bool, Error> {
        let (memory, cpu) = match controller {
            "" => (self.limit("memory.max")?, self.limit("cpu.max")?),
            "memory" => (self.limit("memory.limit_in_bytes")?, None),
            "cpu" => {
                let both = self.limit("cpu.cfs_quota_us")?.zip(self.limit("cpu.cfs_period_us")?);
                (None, both.map(|(quota, period)| [quota[0], period[0]]))
            }
            _ => (None, None),
        };
        let quota = cpu.map(|[time, period]| {
            Percent::of(Duration::from_micros(time?), Duration::from_micros(period?))
        });
        tighten(&mut limits.memory_limit, memory.map(|[bytes, _]| bytes.map(Bytes)));
        tighten(&mut limits.cpu_limit, quota);
        Ok(quota.flatten().is_some())
    }

    /// Fills in what no group further down had.
    fn fill(&self, controller: &str, usage: &mut CgroupUsage) -> Result<(), Error> {
        let (memory, cpus) = match controller {
            "" => (
                Some(["memory.current", "memory.peak", "memory.events"]),
                Some("cpuset.cpus.effective"),
            ),
            "memory" => (
                Some(["memory.usage_in_bytes", "memory.max_usage_in_bytes", "memory.oom_control"]),
                None,
            ),
            "cpuset" => (None, Some("cpuset.effective_cpus")),
            _ => (None, None),
        };
        if let Some([current, peak, events]) = memory.filter(|_| usage.memory.is_none())
            && let Some(current) = self.number(current)?
        {
            usage.memory = Some(Bytes(current));
            usage.peak_memory = self.number(peak)?.map(Bytes);
            usage.oom_kills = self.counter(events, "oom_kill")?;
        }
        if let Some(name) = cpus.filter(|_| usage.cpus.is_none()) {
            usage.cpus = self.read(name, |text| parse::cpu_list(text).ok())?;
        }
        if usage.cpu_time.is_none() {
            usage.cpu_time = match controller {
                "" => self.counter("cpu.stat", "usage_usec")?.map(Duration::from_micros),
                "cpuacct" => self.number("cpuacct.usage")?.map(Duration::from_nanos),
                _ => None,
            };
        }
        Ok(())
    }

    fn add_throttling(&self, usage: &mut CgroupUsage) -> Result<(), Error> {
        let own = self.read("cpu.stat", |text| {
            let count = |key| number(value(text, key)?);
            let time = count("throttled_usec").map(Duration::from_micros);
            let time = time.or(count("throttled_time").map(Duration::from_nanos));
            Some((count("nr_periods")?, count("nr_throttled")?, time?))
        })?;
        if let Some((periods, throttled_periods, time)) = own {
            let sum = usage.throttling.get_or_insert_default();
            sum.periods = sum.periods.saturating_add(periods);
            sum.throttled_periods = sum.throttled_periods.saturating_add(throttled_periods);
            sum.throttled_time = sum.throttled_time.saturating_add(time);
        }
        Ok(())
    }
}

/// Only a lack of descriptors is a failure: it says nothing of the group.
fn available<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(error) if is_out_of_files(error) => Err(error),
        other => Ok(other.ok()),
    }
}

fn tighten<T: Ord + Copy>(limit: &mut Option<Limit<T>>, found: Option<Option<T>>) {
    *limit =
        limit.iter().copied().chain(found.map(|at| at.map_or(Limit::Unlimited, Limit::At))).min();
}

/// Visits each group that `membership`, a `/proc/PID/cgroup`, names, and then its ancestors. Version 2
/// has the empty controller.
///
/// A container may be shown its group's path on the host and yet have that group mounted as the top,
/// which the walk upward also reaches.
fn walk(
    root: &str,
    membership: &File,
    mut visit: impl FnMut(&str, &Group) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut each_line = |line: &str| {
        let fields =
            line.trim_end_matches('\n').split_once(':').and_then(|(_, rest)| rest.split_once(':'));
        // A group outside the reader's namespace has a path through `..`, and cannot be reached.
        let Some((controllers, path)) =
            fields.filter(|(_, path)| !path.split('/').any(|part| part == ".."))
        else {
            return Ok(());
        };
        let is_read = |name: &&str| ["", "memory", "cpu", "cpuacct", "cpuset"].contains(name);
        for controller in controllers.split(',').filter(is_read) {
            let own = Some(path.trim_end_matches('/'));
            for path in core::iter::successors(own, |path| Some(path.rsplit_once('/')?.0)) {
                let directory = File::open(format_args!("{root}/sys/fs/cgroup/{controller}{path}"));
                if let Some(directory) = available(directory)? {
                    visit(controller, &Group(directory))?;
                }
            }
        }
        Ok(())
    };
    let mut outcome = Ok(());
    membership.read(Form::Whole, |text| {
        let mut lines = lines(text).filter_map(|line| str::from_utf8(line).ok());
        outcome = outcome.and(lines.try_for_each(&mut each_line));
        Ok(())
    })?;
    outcome
}

/// The limits of the caller's own group.
pub(super) fn own_limits(root: &str) -> Result<Cgroup, Error> {
    let mut limits = Cgroup::default();
    let walked = File::open(format_args!("{root}/proc/self/cgroup")).and_then(|membership| {
        walk(root, &membership, |controller, group| {
            group.tighten(controller, &mut limits).map(drop)
        })
    });
    available(walked).map(|_| limits)
}

pub(super) fn usage(root: &str, membership: &File) -> Result<CgroupUsage, Error> {
    let mut usage = CgroupUsage::default();
    walk(root, membership, |controller, group| {
        if group.tighten(controller, &mut usage.limits)? {
            group.add_throttling(&mut usage)?;
        }
        group.fill(controller, &mut usage)
    })?;
    if usage.limits.cpu_limit == Some(Limit::Unlimited) {
        usage.throttling.get_or_insert_default();
    }
    Ok(usage)
}
