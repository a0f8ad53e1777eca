//! Which processors share a core, a cache, a NUMA node or a socket.
//!
//! The numbers of nodes may have gaps, and those of cores repeat from socket to socket. So nodes come
//! from the kernel's list, and any other set of processors is named after the first of them.

use super::sysfs::{list, numbers};
use crate::Processor;

const CPU: &str = "/sys/devices/system/cpu/cpu";
const NODES: &str = "/sys/devices/system/node";

/// Describes the processor with this number. `root` goes before every path.
pub(super) fn describe(root: &str, id: u32) -> Processor {
    let first = |file: core::fmt::Arguments<'_>| {
        let mut first = None;
        list(format_args!("{root}{CPU}{id}/{file}"), &mut |range| {
            _ = first.get_or_insert(*range.start())
        });
        first
    };
    // The second of each pair is the name before Linux 5.3.
    let of =
        |names: [&str; 2]| names.iter().find_map(|name| first(format_args!("topology/{name}")));
    let socket = of(["package_cpus_list", "core_siblings_list"]).unwrap_or(0);
    let levels = (0..).map_while(|index: u32| {
        Some((numbers(format_args!("{root}{CPU}{id}/cache/index{index}/level"))[0]?, index))
    });
    let last_level = levels.max().map(|(_, index)| index);
    let cache =
        last_level.and_then(|index| first(format_args!("cache/index{index}/shared_cpu_list")));
    Processor {
        id,
        core: of(["core_cpus_list", "thread_siblings_list"]).unwrap_or(id),
        cache: cache.unwrap_or(socket),
        node: node(root, id).unwrap_or(0),
        socket,
    }
}

fn node(root: &str, id: u32) -> Option<u32> {
    let has_processor = |node: &u32| {
        let mut has = false;
        list(format_args!("{root}{NODES}/node{node}/cpulist"), &mut |range| {
            has |= range.contains(&id)
        });
        has
    };
    let mut found = None;
    list(format_args!("{root}{NODES}/online"), &mut |mut nodes| {
        found = found.or_else(|| nodes.find(has_processor));
    });
    found
}

#[cfg(test)]
mod tests {
    use super::super::sysfs::fixture;
    use super::*;

    #[test]
    fn nodes_may_have_any_numbers_and_no_processors() {
        let every_other: std::vec::Vec<_> =
            (8..4000).step_by(2).map(|n| std::format!("{n}")).collect();
        let every_other = every_other.join(",") + "\n";
        let root = fixture([
            ("sys/devices/system/node/online", "0-1,8,252-255\n"),
            ("sys/devices/system/node/node0/cpulist", "0-1\n"),
            ("sys/devices/system/node/node1/cpulist", "\n"),
            ("sys/devices/system/node/node8/cpulist", "2,4-5\n"),
            ("sys/devices/system/node/node254/cpulist", &every_other),
        ]);
        let nodes = [1, 2, 5, 3998].map(|id| describe(root.path().to_str().unwrap(), id).node);
        assert_eq!(nodes, [0, 8, 8, 254]);
    }

    #[test]
    fn the_last_cache_is_that_of_the_highest_level_and_files_have_two_names() {
        let root = fixture([
            ("sys/devices/system/cpu/cpu7/topology/core_cpus_list", "3,7\n"),
            ("sys/devices/system/cpu/cpu7/topology/core_siblings_list", "1-7\n"),
            ("sys/devices/system/cpu/cpu7/cache/index0/level", "1\n"),
            ("sys/devices/system/cpu/cpu7/cache/index0/shared_cpu_list", "3,7\n"),
            ("sys/devices/system/cpu/cpu7/cache/index1/level", "2\n"),
            ("sys/devices/system/cpu/cpu7/cache/index1/shared_cpu_list", "2-3,6-7\n"),
        ]);
        let root = root.path().to_str().unwrap();
        assert_eq!(describe(root, 7), Processor { id: 7, core: 3, cache: 2, node: 0, socket: 1 });
        assert_eq!(describe(root, 9), Processor::new(9));
    }
}
