//! The CPU quota of the process's control group.

use super::sysfs::{numbers, read};

/// The processors that the tightest quota of the group and its ancestors comes to, rounded up.
///
/// A container may be shown its group's path on the host and yet have that group mounted as the
/// top, which the walk upward also reaches. `root` goes before every path.
pub(super) fn processors(root: &str) -> Option<u32> {
    let mut buffer = [0; 4096];
    let groups = read(format_args!("{root}/proc/self/cgroup"), &mut buffer).split(|&b| b == b'\n');
    let quotas = groups.filter_map(|line| {
        let mut fields = line.splitn(3, |&byte| byte == b':').skip(1).map(str::from_utf8);
        let (controllers, path) = (fields.next()?.ok()?, fields.next()?.ok()?);
        let quota = |path: &str| match controllers {
            "" => numbers(format_args!("{root}/sys/fs/cgroup{path}/cpu.max")),
            _ if !controllers.split(',').any(|name| name == "cpu") => [None; 2],
            _ => ["quota", "period"].map(|file| {
                numbers(format_args!("{root}/sys/fs/cgroup/cpu{path}/cpu.cfs_{file}_us"))[0]
            }),
        };
        let ancestors = core::iter::successors(Some(path), |path| Some(path.rsplit_once('/')?.0));
        let pairs = ancestors.map(quota).filter_map(|[time, period]| time.zip(period));
        pairs.filter(|pair| pair.1 != 0).map(|(time, period)| time.div_ceil(period)).min()
    });
    quotas.min().map(|count| count.clamp(1, u32::MAX.into()) as u32)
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
}
