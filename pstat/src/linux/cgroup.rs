//! The limits of the caller's control group, in either version.

use core::time::Duration;

use super::file::{File, Form};
use crate::parse::{lines, number, words};
use crate::{Bytes, Cgroup, Limit, Percent};

/// Version 1 says "no limit" with a number near the largest.
const HUGE: u64 = 1 << 62;

/// The first two words of a file, each a number or `None` for no limit.
fn read(path: core::fmt::Arguments<'_>) -> Option<[Option<u64>; 2]> {
    let mut values = [None; 2];
    let fill = |text: &[u8]| {
        values
            .iter_mut()
            .zip(words(text))
            .for_each(|(value, word)| *value = number(word).filter(|&n| n < HUGE));
        Ok(())
    };
    File::open(path).and_then(|file| file.read(Form::Whole, fill)).ok().map(|()| values)
}

fn tighten<T: Ord + Copy>(limit: &mut Option<Limit<T>>, found: Option<Option<T>>) {
    *limit =
        limit.iter().copied().chain(found.map(|at| at.map_or(Limit::Unlimited, Limit::At))).min();
}

fn share([time, period]: [Option<u64>; 2]) -> Option<Percent> {
    Percent::of(Duration::from_micros(time?), Duration::from_micros(period?))
}

/// `root` goes before every path. A container may be shown its group's path on the host and yet
/// have that group mounted as the top, which the walk upward also reaches.
pub(super) fn limits(root: &str) -> Cgroup {
    let mut group = Cgroup::default();
    let mut visit = |controllers: &str, path: &str| {
        let file = |mount: &str, name: &str| {
            read(format_args!("{root}/sys/fs/cgroup{mount}{path}/{name}"))
        };
        let (memory, cpu) = match controllers {
            "" => (file("", "memory.max"), file("", "cpu.max")),
            "memory" => (file("/memory", "memory.limit_in_bytes"), None),
            "cpu" => (
                None,
                file("/cpu", "cpu.cfs_quota_us")
                    .zip(file("/cpu", "cpu.cfs_period_us"))
                    .map(|(a, b)| [a[0], b[0]]),
            ),
            _ => (None, None),
        };
        tighten(&mut group.memory_limit, memory.map(|[bytes, _]| bytes.map(Bytes)));
        tighten(&mut group.cpu_limit, cpu.map(share));
    };
    let each_line = |text: &[u8]| {
        for line in lines(text).filter_map(|line| str::from_utf8(line).ok()) {
            let Some((controllers, path)) =
                line.trim_end().split_once(':').and_then(|x| x.1.split_once(':'))
            else {
                continue;
            };
            for ancestor in
                core::iter::successors(Some(path), |path| Some(path.rsplit_once('/')?.0))
            {
                controllers.split(',').for_each(|controller| visit(controller, ancestor));
            }
        }
        Ok(())
    };
    let _ = File::open(format_args!("{root}/proc/self/cgroup"))
        .and_then(|file| file.read(Form::Whole, each_line));
    group
}
