//! The Linux module beside `ps`, `taskset`, GNU `time` and a control group's own files.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use pstat::linux::Linux;
use pstat::*;

fn output(script: &str) -> String {
    let output = Command::new("sh").args(["-c", script]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Runs `worker.c` under `wrapper`, until it has done its work and both its threads sleep.
fn worker(wrapper: &[&str]) -> (Child, Pid) {
    static PROGRAM: LazyLock<&str> = LazyLock::new(|| {
        let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/worker");
        assert!(
            Command::new("cc")
                .args(["-pthread", "tests/worker.c", "-o", path])
                .status()
                .unwrap()
                .success()
        );
        path
    });
    let mut command = Command::new("env");
    command.args(wrapper).args([*PROGRAM, "two words", "last"]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let Some(line) = BufReader::new(child.stdout.take().unwrap()).lines().next() else {
        panic!("{:?}", child.wait_with_output());
    };
    let pid = Pid(line.unwrap().parse().unwrap());
    while threads(pid).iter().any(|thread| thread.state != State::Sleeping) {
        std::thread::sleep(Duration::from_millis(5));
    }
    (child, pid)
}

fn threads(pid: Pid) -> Vec<Thread> {
    let mut threads = Vec::new();
    Linux::new()
        .threads(pid, Detail::all() - Detail::IO, &mut |thread| threads.push(thread.clone()))
        .unwrap();
    threads
}

#[test]
fn threads_agree_with_ps_and_taskset() {
    let ((mut child, pid), module) = (worker(&[]), Linux::new());
    let second = threads(pid).pop().unwrap();
    output(&format!("taskset -pc {} {}", second.processor.unwrap(), second.id));

    let table = output(&format!("ps -L -o tid=,comm=,s=,psr=,min_flt=,maj_flt= -p {pid}"));
    assert_eq!(table.lines().count(), 2);
    for (thread, line) in threads(pid).iter().zip(table.lines()) {
        // In the first thread's line, ps has the faults of the whole process.
        let whole = module.process(pid, Detail::FAULTS).unwrap().faults;
        let faults = if thread.id == pid.0 { whole } else { thread.faults }.unwrap();
        let core = thread.processor.unwrap();
        let ours = format!(
            "{} {} {} {core} {} {}",
            thread.id, thread.name, thread.state, faults.minor, faults.major
        );
        assert!(line.split_whitespace().eq(ours.split(' ')), "{ours} and {line}");
        let list = output(&format!("taskset -pc {}", thread.id));
        assert_eq!(
            thread.affinity,
            parse::cpu_list(list.rsplit(' ').next().unwrap().as_bytes()).ok()
        );
        assert!((150..200).contains(&thread.cpu_time.as_millis()) && thread.wait_time.is_some());
    }
    assert_eq!(threads(pid)[1].affinity.unwrap().len(), 1);

    let mut written = Vec::new();
    module
        .threads(pid, Detail::IO, &mut |thread| written.push(thread.io.unwrap().written.0))
        .unwrap();
    // The first thread also wrote the other's name, and its pid.
    assert_eq!(written, [70_000 + format!("second{pid}\n").len() as u64, 5000]);
    let process = module.process(pid, Detail::all()).unwrap();
    assert_eq!(
        (process.io.unwrap().written.0, process.affinity),
        (written.iter().sum(), threads(pid)[0].affinity)
    );

    let mut buffer = [0; 1024];
    let line = module.command_line(pid, &mut buffer).unwrap();
    assert_eq!(format!("{line}\n"), output(&format!("ps -ww -o args= -p {pid}")));
    assert!(line.arguments().skip(1).eq([&b"two words"[..], b"last"]));
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_process_agrees_with_time() {
    let (child, pid) = worker(&["time", "--format=%U %S %M %R %w %c"]);
    let process = Linux::new().process(pid, Detail::all()).unwrap();
    let report = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    let theirs: Vec<f64> = report.split_whitespace().map(|word| word.parse().unwrap()).collect();
    let (system, switches) = (process.system_time.unwrap(), process.switches.unwrap());
    // What it did to end is not in the sample.
    let ours = [
        ((process.cpu_time - system).as_secs_f64(), 0.05),
        (system.as_secs_f64(), 0.05),
        (process.peak_rss.unwrap().0 as f64 / 1024.0, 1024.0),
        (process.faults.unwrap().minor as f64, 50.0),
        (switches.voluntary as f64, 20.0),
        (switches.involuntary as f64, 20.0),
    ];
    assert_eq!(theirs.len(), ours.len());
    assert!(
        ours.iter().zip(&theirs).all(|((ours, slack), theirs)| (ours - theirs).abs() <= *slack),
        "{ours:?} and {report}"
    );
    assert!(process.rss < Some(Bytes(8 << 20)) && process.peak_rss > Some(Bytes(30 << 20)));
}

#[test]
fn the_cores_count_a_workers_time() {
    let sample = || {
        let mut cores = Vec::new();
        Linux::new().cores(&mut |core| cores.push(*core)).unwrap();
        cores
    };
    let before = sample();
    assert!(worker(&[]).0.wait().unwrap().success());
    let after = sample();
    let online = parse::cpu_list(output("cat /sys/devices/system/cpu/online").as_bytes()).unwrap();
    assert!(after.iter().map(|core| core.id).eq(online.iter()));
    let busy: Duration =
        after.iter().zip(&before).map(|(now, then)| now.busy_time - then.busy_time).sum();
    let elapsed = after[0].sample_time - before[0].sample_time + Duration::from_millis(50);
    assert!(
        busy > Duration::from_millis(200) && busy < elapsed * online.len(),
        "{busy:?} in {elapsed:?}"
    );
}

#[test]
fn a_throttled_group_agrees_with_its_files() {
    let (mut child, pid) = worker(&["sh", "tests/in-cgroup.sh", "20000"]);
    // Periods go on for a moment after the last thread has gone to sleep.
    std::thread::sleep(Duration::from_millis(500));
    let usage = Linux::new().cgroup(pid).unwrap();
    let group = |controller: &str| {
        let paths = output(&format!("cat /proc/{pid}/cgroup"));
        let mut paths = paths.lines().map(|line| line.splitn(3, ':').collect::<Vec<_>>());
        let own = paths
            .find(|line| line[1].is_empty() || line[1].split(',').any(|name| name == controller))
            .unwrap();
        format!("/sys/fs/cgroup/{}{}", own[1], own[2])
    };
    let is_version_2 = Path::new("/sys/fs/cgroup/cgroup.controllers").exists();
    let read = |files: [&str; 2], key: &str| -> u64 {
        let file = files[usize::from(is_version_2)];
        let text =
            std::fs::read_to_string(format!("{}/{file}", group(file.split('.').next().unwrap())))
                .unwrap();
        let line = text.lines().find(|line| line.starts_with(key)).unwrap();
        line.rsplit(' ').next().unwrap().parse().unwrap()
    };
    let time = |count| {
        if is_version_2 { Duration::from_micros(count) } else { Duration::from_nanos(count) }
    };
    let throttling = usage.throttling.unwrap();
    let ours = (
        throttling.throttled_periods,
        throttling.throttled_time,
        usage.cpu_time,
        usage.peak_memory,
    );
    let theirs = (
        read(["cpu.stat"; 2], "nr_throttled"),
        time(read(["cpu.stat"; 2], "throttled_")),
        Some(time(read(["cpuacct.usage", "cpu.stat"], ""))),
        Some(Bytes(read(["memory.max_usage_in_bytes", "memory.peak"], ""))),
    );
    let memory = read(["memory.usage_in_bytes", "memory.current"], "");
    assert!(child.wait().unwrap().success());

    assert_eq!(ours, theirs);
    assert!(throttling.throttled_periods > 0 && usage.memory.unwrap().0.abs_diff(memory) < 1 << 20);
    assert_eq!(usage.limits.cpu_limit, Some(Limit::At(Percent::from_hundredths(2000))));
    assert_eq!(usage.limits.memory_limit, Some(Limit::At(Bytes(256 << 20))));
}
