//! The CPU quota of the process's control group.
//!
//! `/proc/self/cgroup` gives the group's path within each hierarchy. `/proc/self/mountinfo` says where
//! the hierarchy is mounted, and which group is at the top there: in a container, often its own.

use core::fmt::{self, Write};

use super::sysfs::{exists, numbers, pieces};

#[derive(Clone, Copy, PartialEq)]
enum Version {
    One,
    Two,
}

fn has_cpu(controllers: &str) -> bool {
    controllers.split(',').any(|name| name == "cpu")
}

/// The processors that the tightest quota of the group and its ancestors comes to, rounded up.
/// `root` goes before every path.
pub(super) fn processors(root: &str) -> Option<u32> {
    let (mut least, mut is_in_version_one) = (None, false);
    pieces(format_args!("{root}/proc/self/cgroup"), b'\n', &mut |line| {
        let mut fields = line.splitn(3, ':').skip(1);
        let quota = match fields.next().zip(fields.next()) {
            // A controller is in one hierarchy only.
            Some(("", group)) if !is_in_version_one => of_group(root, Version::Two, group),
            Some((controllers, group)) if has_cpu(controllers) => {
                is_in_version_one = true;
                of_group(root, Version::One, group)
            }
            _ => None,
        };
        least = least.into_iter().chain(quota).min();
    });
    least.map(|count| count.clamp(1, u32::MAX.into()) as u32)
}

fn of_group(root: &str, version: Version, group: &str) -> Option<u64> {
    // A group outside the process's namespace is below none of the groups that it can see.
    if group.split('/').any(|name| name == "..") {
        return None;
    }
    // The list of mounts can take a millisecond to read, and the first region waits for this.
    let usual = if version == Version::One { "/sys/fs/cgroup/cpu" } else { "/sys/fs/cgroup" };
    if exists(format_args!("{root}{usual}{group}/cgroup.procs")) {
        return tightest(root, Escaped(usual), version, group);
    }
    let (mut least, mut is_mounted) = (None, false);
    pieces(format_args!("{root}/proc/self/mountinfo"), b'\n', &mut |line| {
        let Some((top, directory)) = mount(line, version) else { return };
        let below = top.chars().try_fold(group, |rest, next| rest.strip_prefix(next));
        if let Some(below) = below.filter(|below| below.is_empty() || below.starts_with('/')) {
            least = least.into_iter().chain(tightest(root, directory, version, below)).min();
            is_mounted = true;
        }
    });
    // Some sandboxes list no mounts. Walking up from the usual place reaches whichever group is on top.
    if is_mounted { least } else { tightest(root, Escaped(usual), version, group) }
}

/// The top group and the directory of a mount, if it is of the hierarchy.
fn mount(line: &str, version: Version) -> Option<(Escaped<'_>, Escaped<'_>)> {
    let mut fields = line.split(' ');
    let (top, directory) = (fields.nth(3)?, fields.next()?);
    let mut fields = fields.skip_while(|&field| field != "-").skip(1);
    let is_wanted = match (version, fields.next()?) {
        (Version::One, "cgroup") => has_cpu(fields.nth(1)?),
        (Version::Two, "cgroup2") => true,
        _ => false,
    };
    is_wanted.then(|| (Escaped(top.trim_end_matches('/')), Escaped(directory)))
}

/// A path in which a space, a tab, a newline or a backslash is `\` and three octal digits.
#[derive(Clone, Copy)]
struct Escaped<'a>(&'a str);

impl Escaped<'_> {
    fn chars(self) -> impl Iterator<Item = char> {
        let mut chars = self.0.chars();
        core::iter::from_fn(move || match chars.next()? {
            '\\' => char::from_u32(
                (0..3).try_fold(0, |code, _| Some(code * 8 + chars.next()?.to_digit(8)?))?,
            ),
            plain => Some(plain),
        })
    }
}

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.chars().try_for_each(|next| f.write_char(next))
    }
}

/// The least quota from `group`, below the mount at `directory`, up to the top of that mount.
fn tightest(root: &str, directory: Escaped<'_>, version: Version, group: &str) -> Option<u64> {
    // With no limit, the time is `max` or `-1`.
    let quota = |group: &str| match version {
        Version::Two => numbers(format_args!("{root}{directory}{group}/cpu.max")),
        Version::One => {
            let read =
                |file| numbers(format_args!("{root}{directory}{group}/cpu.cfs_{file}_us"))[0];
            let time = read("quota");
            [time, time.and_then(|_| read("period"))]
        }
    };
    let ancestors = core::iter::successors(Some(group.trim_end_matches('/')), |group| {
        Some(group.rsplit_once('/')?.0)
    });
    let pairs = ancestors.map(quota).filter_map(|[time, period]| time.zip(period));
    pairs.filter(|pair| pair.1 != 0).map(|(time, period)| time.div_ceil(period)).min()
}

#[cfg(test)]
mod tests {
    fn quota(groups: &str, files: &[(&str, &str)]) -> Option<u32> {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in [("../../../proc/self/cgroup", groups)].iter().chain(files) {
            let path = root.path().join("sys/fs/cgroup").join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        super::processors(root.path().to_str().unwrap())
    }

    #[test]
    fn the_tightest_ancestor_counts_and_is_rounded_up() {
        let files = [
            ("a/b/cpu.max", "max 100000\n"),
            ("a/cpu.max", "250000 100000\n"),
            ("a/b/cgroup.procs", ""),
            ("cpu.max", "800000 100000\n"),
        ];
        assert_eq!(quota("0::/a/b\n", &files), Some(3));
        assert_eq!(quota("0::/elsewhere\n", &files), Some(8));
        assert_eq!(quota("0::/\n", &[("cpu.max", "1000 100000\n")]), Some(1));
        assert_eq!(quota("0::/\n", &[("cpu.max", "max 100000\n")]), None);
    }

    #[test]
    fn version_one_is_read_too() {
        let groups = "5:cpuset:/x\n4:cpu,cpuacct:/docker/1f\n";
        let with = |time| {
            quota(groups, &[("cpu/cpu.cfs_quota_us", time), ("cpu/cpu.cfs_period_us", "100000\n")])
        };
        assert_eq!((with("150000\n"), with("-1\n")), (Some(2), None));
    }

    fn mounted(group: &str, top: &str) -> Option<u32> {
        let mounts = std::format!(
            "1 0 0:1 / / rw - overlay overlay rw,lowerdir={}\n\
             2 1 0:2 / /cg/cpuset rw shared:1 - cgroup cgroup rw,cpuset\n\
             3 1 0:3 {top} /cg/cpu\\040acct rw shared:2 master:3 - cgroup cgroup rw,cpuacct,cpu\n",
            "/layer:".repeat(1000)
        );
        let root = super::super::sysfs::fixture([
            ("proc/self/cgroup", &*std::format!("2:cpuset:/\n3:cpuacct,cpu:{group}\n0::/\n")),
            ("proc/self/mountinfo", &mounts),
            ("cg/cpu acct/cpu.cfs_quota_us", "600000\n"),
            ("cg/cpu acct/cpu.cfs_period_us", "100000\n"),
            ("cg/cpu acct/job/cpu.cfs_quota_us", "100000\n"),
            ("cg/cpu acct/job/cpu.cfs_period_us", "50000\n"),
        ]);
        super::processors(root.path().to_str().unwrap())
    }

    #[test]
    fn a_hierarchy_may_be_mounted_anywhere_and_from_any_group() {
        assert_eq!(mounted("/job/step", "/"), Some(2));
        assert_eq!(mounted("/docker/1f", "/docker/1f"), Some(6));
        assert_eq!(mounted("/docker/1f/job", "/docker/1f"), Some(2));
        assert_eq!(mounted("/a\\x2db/job", "/a\\134x2db"), Some(2));
    }

    #[test]
    fn the_quota_of_a_group_that_is_no_ancestor_does_not_count() {
        assert_eq!(mounted("/docker/1f0", "/docker/1f"), None);
        assert_eq!(mounted("/../other", "/"), None);
    }
}
