//! A query of a process and its node, beside the bare reads and other crates.

mod interleave;

use std::fs::File;
use std::hint::black_box;
use std::os::unix::fs::FileExt;

use procfs::Current;
use pstat::{Detail, Module, Pid, Query};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

fn main() {
    let pid = std::process::id();
    let module = pstat::linux::Linux::new();
    let files = ["self/stat", "self/status", "loadavg", "meminfo"]
        .map(|name| File::open(format!("/proc/{name}")).unwrap());
    let (process, mut system, mut buffer) =
        (procfs::process::Process::myself().unwrap(), System::new(), [0; 8192]);
    let mut ours = |n| {
        (0..n).for_each(|_| {
            _ = black_box(
                module.query(Query::new().process(Pid(pid), Detail::empty()).node()).unwrap(),
            )
        })
    };
    let mut bare =
        |n| (0..n).flat_map(|_| &files).for_each(|file| _ = file.read_at(&mut buffer, 0).unwrap());
    let mut procfs = |n| {
        for _ in 0..n {
            black_box((process.stat().unwrap(), process.status().unwrap()));
            black_box((
                procfs::LoadAverage::current().unwrap(),
                procfs::Meminfo::current().unwrap(),
            ));
        }
    };
    let mut sysinfo = |n| {
        let (pids, wanted) =
            ([sysinfo::Pid::from_u32(pid)], ProcessRefreshKind::nothing().with_cpu().with_memory());
        for _ in 0..n {
            system.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), false, wanted);
            system.refresh_memory();
            black_box(System::load_average());
        }
    };
    interleave::compare(
        "A process and its node",
        &mut [
            ("pstat", &mut ours),
            ("the four reads alone", &mut bare),
            ("procfs", &mut procfs),
            ("sysinfo", &mut sysinfo),
        ],
    );
}
