//! A query of a process and its node, and a list of 1,000 processes, beside the bare reads and other crates.

mod interleave;

use std::fs::File;
use std::hint::black_box;
use std::os::unix::fs::FileExt;
use std::process::{Child, Command, Stdio};

use procfs::Current;
use pstat::linux::{Linux, Slot};
use pstat::{Detail, Module, Pid, Query};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

fn main() {
    query();
    listing();
}

fn query() {
    let pid = std::process::id();
    let module = Linux::new();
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

/// Each rival lists the name, state, parent, time and memory of every process, again and again, and
/// is asked for no more than that. `sysinfo` keeps files open between listings, and `procfs` has no
/// listing that does.
fn listing() {
    const PROCESSES: usize = 1000;
    // This raises the limit on open files, for all alike.
    let mut system = System::new();
    sysinfo::set_open_files_limit(2 * PROCESSES);

    let (module, mut present) = (Linux::new(), 0);
    module.pids(&mut |_| present += 1).unwrap();
    let (input, end) = std::io::pipe().unwrap();
    let start = |_| {
        Command::new("cat").stdin(input.try_clone().unwrap()).stdout(Stdio::null()).spawn().unwrap()
    };
    let mut children: Vec<Child> = (present..PROCESSES).map(start).collect();

    let mut slots: Vec<Slot> = std::iter::repeat_with(Slot::new).take(2 * PROCESSES).collect();
    let see = |process: &pstat::Process| _ = black_box(process);
    let mut kept = |n| {
        (0..n).for_each(|_| {
            module.processes_in(&mut slots, Detail::empty(), &mut see.clone()).unwrap()
        })
    };
    let mut afresh =
        |n| (0..n).for_each(|_| module.processes(Detail::empty(), &mut see.clone()).unwrap());
    let mut procfs = |n| {
        for _ in 0..n {
            procfs::process::all_processes()
                .unwrap()
                .flatten()
                .for_each(|process| _ = black_box(process.stat()));
        }
    };
    let mut sysinfo = |n| {
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_cpu().with_memory();
        (0..n).for_each(|_| {
            _ = system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted)
        });
    };
    let mut files = Vec::new();
    module.pids(&mut |pid| files.extend(File::open(format!("/proc/{pid}/stat")))).unwrap();
    let mut bare = |n| {
        for _ in 0..n {
            module.pids(&mut |_| {}).unwrap();
            files.iter().for_each(|file| _ = file.read_at(&mut [0; 1024], 0));
        }
    };
    interleave::compare(
        "A list of 1,000 processes",
        &mut [
            ("pstat, keeping files in slots", &mut kept),
            ("the reads alone, of open files", &mut bare),
            ("pstat, keeping none", &mut afresh),
            ("procfs", &mut procfs),
            ("sysinfo", &mut sysinfo),
        ],
    );

    // The same with the peak sizes, which are in a second file. sysinfo has none.
    let mut kept = |n| {
        (0..n)
            .for_each(|_| module.processes_in(&mut slots, Detail::PEAKS, &mut see.clone()).unwrap())
    };
    let mut afresh =
        |n| (0..n).for_each(|_| module.processes(Detail::PEAKS, &mut see.clone()).unwrap());
    let mut procfs = |n| {
        for _ in 0..n {
            let all = procfs::process::all_processes().unwrap().flatten();
            all.for_each(|process| _ = black_box((process.stat(), process.status())));
        }
    };
    interleave::compare(
        "A list of 1,000 processes, with their peak sizes",
        &mut [
            ("pstat, keeping files in slots", &mut kept),
            ("pstat, keeping none", &mut afresh),
            ("procfs", &mut procfs),
        ],
    );
    drop(end);
    children.iter_mut().for_each(|child| _ = child.wait());
}
