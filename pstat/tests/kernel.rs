//! The module for kernels, under a made-up scheduler and clock.

use std::cell::Cell;
use std::time::Duration;

use pstat::kernel::{Config, CoreSlot, CounterSlot, Kernel, Lookups, NoSlot, TaskSlot};
use pstat::*;

thread_local!(static MILLIS: Cell<u64> = const { Cell::new(0) });

fn clock() -> Duration {
    Duration::from_millis(MILLIS.get())
}

fn threads(kernel: &Kernel<'_>, pid: u32) -> Vec<Thread> {
    let mut threads = Vec::new();
    kernel.threads(Pid(pid), Detail::all(), &mut |thread| threads.push(thread.clone())).unwrap();
    threads
}

#[test]
fn two_threads_take_turns_on_a_core() {
    let (cores, tasks) = ([const { CoreSlot::new() }; 2], [const { TaskSlot::new() }; 2]);
    let counters = [const { CounterSlot::new() }; 2];
    let kernel = Kernel::new(Config::new(&cores, &tasks, clock).counters(&counters));
    let at = |millis| {
        MILLIS.set(millis);
        &kernel
    };
    at(0).spawn(0, Pid(9), "first").unwrap();
    at(0).spawn(1, Pid(9), "second").unwrap();
    at(0).switch(1, Some(0)).unwrap();
    at(5).switch(1, Some(0)).unwrap();
    at(10).switch(1, Some(1)).unwrap();
    at(30).set_state(1, State::Sleeping).unwrap();
    at(30).switch(1, Some(0)).unwrap();
    at(70).set_state(1, State::Running).unwrap();

    let figures = threads(at(100), 9).into_iter().map(|thread| {
        let switches = thread.switches.unwrap();
        (
            thread.cpu_time.as_millis(),
            thread.wait_time.unwrap().as_millis(),
            switches.voluntary,
            switches.involuntary,
        )
    });
    assert_eq!(figures.collect::<Vec<_>>(), [(80, 20, 0, 1), (20, 40, 1, 0)]);
    let mut busy = Vec::new();
    kernel.cores(&mut |core| busy.push((core.id, core.busy_time.as_millis(), core.task))).unwrap();
    assert_eq!(busy, [(0, 0, None), (1, 100, Some(0))]);

    assert_eq!(kernel.process(Pid(9), Detail::all()).unwrap().faults, None);
    let mut io = Io::default();
    io.read = Bytes(7);
    for task in [0, 1, 1] {
        kernel.count_faults(task, 2, 1).and(kernel.count_io(task, io)).unwrap();
    }
    let process = kernel.process(Pid(9), Detail::all()).unwrap();
    assert_eq!((process.faults.unwrap().minor, process.io.unwrap().read), (6, Bytes(21)));
    assert_eq!(process.switches.map(|all| (all.voluntary, all.involuntary)), Some((1, 1)));

    at(100).spawn(1, Pid(4), "new").unwrap();
    let new = &threads(&kernel, 4)[0];
    assert_eq!((new.wait_time, new.faults, new.io), (Some(Duration::ZERO), None, None));
}

#[test]
fn each_process_is_listed_once_and_the_kernel_is_asked_for_the_rest() {
    const LOOKUPS: Lookups = Lookups::new()
        .affinity(|task| Some([task as u32].into_iter().collect()))
        .command_line(|_, buffer| Some(CommandLine::copy(["solver", "-v"], buffer)))
        .cgroup(|_| Some(CgroupUsage::default()));
    let tasks = [const { TaskSlot::new() }; 5];
    let plain = Kernel::new(Config::new(&[], &tasks, clock));
    let kernel = Kernel::new(Config::new(&[], &tasks, clock).lookups(&LOOKUPS));
    for (task, pid) in [(4, 7), (2, 3), (1, 7)] {
        MILLIS.set(MILLIS.get() + 1);
        kernel.spawn(task, Pid(pid), "task").unwrap();
    }
    let mut listed = Vec::new();
    kernel
        .processes(Detail::AFFINITY, &mut |p| {
            listed.push((p.pid.0, p.affinity.unwrap().to_string()))
        })
        .unwrap();
    assert_eq!(listed, [(7, "4".into()), (3, "2".into())]);
    assert_eq!(kernel.command_line(Pid(3), &mut [0; 10]).unwrap().to_string(), "solver -v");
    assert_eq!(kernel.cgroup(Pid(3)).unwrap().sample_time, clock());
    assert_eq!(kernel.cgroup(Pid(5)), Err(Error::Gone));
    assert_eq!(kernel.threads(Pid(5), Detail::empty(), &mut |_| {}), Err(Error::Gone));

    assert_eq!(plain.command_line(Pid(3), &mut []), Err(Error::Unsupported));
    assert_eq!(plain.count_faults(2, 1, 1), Err(NoSlot::Counters(2)));
    assert_eq!(threads(&plain, 3)[0].switches, None);
}

#[test]
fn the_load_reaches_any_steady_value() {
    let kernel = Kernel::new(Config::new(&[], &[], clock));
    assert_eq!(kernel.node().unwrap().load, None);
    for steady in [0, u16::MAX, 3] {
        (0..10_000).for_each(|_| kernel.report_load(steady));
        let load = kernel.node().unwrap().load.unwrap();
        assert_eq!(
            [load.one, load.five, load.fifteen].map(Load::hundredths),
            [u32::from(steady) * 100; 3]
        );
    }
}
