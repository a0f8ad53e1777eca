//! Programs inside Linux, FreeRTOS and ArceOS, against the same programs on libgomp.

mod common;

use std::fs;
use std::process::Command;
use std::time::Duration;

use common::{EXAMPLES, Program, is_full, on_libgomp, source};
use xtask::board::{Streams, Toolchain};
use xtask::kernel::Kernel;
use xtask::kernel::linux::Linux;
use xtask::process::{Launch, Outcome, read};
use xtask::sysroot;
use xtask::workspace::{root, target_dir};

/// With the contract check before it, and a shutdown after it that must leave nothing.
fn prints_what_libgomp_does(toolchain: &Toolchain, name: &str, cores: usize) {
    let launch = Launch::on(cores).arg("42").arg("a, \"b\"\n").arg("").env("KERNEL_CHECK", "1");
    let launch = launch.env("OMP_SCHEDULE", "guided, 3").env("GREETING", "x=y z");
    let launch = if cores == 1 { launch.env("OMP_NUM_THREADS", "3") } else { launch };
    let (ours, theirs) =
        (Program::build(toolchain, name).run(toolchain, &launch), on_libgomp(name, &launch));
    assert_eq!((ours.outcome, &*ours.stderr), (Outcome::Exited(42), ""), "{}", ours.stdout);
    assert_eq!(ours.stdout, theirs.stdout, "{name}");
}

fn warns_of_a_bad_setting(toolchain: &Toolchain) {
    let launch = Launch::default().env("OMP_NUM_THREADS", "many").arg("return");
    let stderr = Program::build(toolchain, "endings").pass(toolchain, &launch).stderr;
    assert!(
        stderr.starts_with("bomp: ignoring ") && stderr.contains("OMP_NUM_THREADS=\"many\""),
        "{stderr}"
    );
}

/// Each way to end, with what it must leave on standard error.
fn fails_with_a_message(toolchain: &Toolchain, endings: &[(&str, &str)]) {
    let program = Program::build(toolchain, "endings");
    for &(ending, message) in endings {
        let finished = program.run(toolchain, &Launch::default().arg(ending));
        let is_right = match finished.outcome {
            Outcome::Exited(status) => status != 0 && (status == 9) == (ending == "exit"),
            outcome => outcome == Outcome::Stopped && ending == "trap",
        };
        assert!(is_right && finished.stderr.contains(message), "{ending}: {finished:?}");
        assert!(finished.stdout == "before\n" || ending == "trap", "{ending}: {finished:?}");
    }
}

fn runs_the_examples(toolchain: &Toolchain) {
    for (name, size) in EXAMPLES.into_iter().take(if is_full() { usize::MAX } else { 1 }) {
        let launch = Launch::default().env("OMP_NUM_THREADS", "6").arg(size);
        let printed = Program::build(toolchain, name).pass(toolchain, &launch).stdout;
        assert_eq!(printed, on_libgomp(name, &launch).stdout, "{name}");
    }
}

#[test]
fn linux_runs_a_program_as_a_module() {
    let linux = Kernel::Linux.prepare(None).unwrap();
    prints_what_libgomp_does(&linux, "integers", 4);
    warns_of_a_bad_setting(&linux);
    // Each costs a boot, but for the first.
    let endings = [("trap", "Oops"), ("assertion", "assertion failed"), ("exit", "")];
    fails_with_a_message(&linux, &endings[..if is_full() { 3 } else { 1 }]);
    let (scratch, renamed) = (tempfile::tempdir().unwrap(), "-Dputs=no_such_function".into());
    let refused = linux.build(&[source("endings"), renamed], &scratch.path().join("never"));
    assert!(refused.unwrap_err().to_string().contains("needs no_such_function"));
}

/// The kernel's own tracking of allocations is the oracle.
#[test]
fn the_linux_module_loads_and_unloads_with_nothing_left() {
    xtask::setup::ensure("kernel-linux").unwrap();
    let (linux, job) =
        (Linux::build(4, xtask::dist::Build::Plain).unwrap(), tempfile::tempdir().unwrap());
    let (example, file) = (linux.directory().join("example"), |name| job.path().join(name));
    linux.make(&example).unwrap();
    fs::copy(example.join("primes.ko"), file("primes.ko")).unwrap();
    fs::copy(root().join("bomp/tests/programs/reload.sh"), file("job.sh")).unwrap();
    fs::write(file("times"), "100").unwrap();
    let freestanding =
        ["-static", "-nostartfiles", "-Os", "-fno-stack-protector", "-Wl,--entry=stay"];
    read(Command::new("cc").args(freestanding).arg(source("stay")).arg("-o").arg(file("stay")))
        .unwrap();
    let launch = Launch { timeout: Duration::from_secs(900), ..Launch::default() };
    let finished =
        linux.run_script(job.path(), "slub_debug=ZU,kmalloc-*", &launch, Streams::Captured);
    assert_eq!(
        finished.unwrap().success().unwrap().stdout,
        "while loaded: some blocks\nnice 7\nnice 7\nnice 7\nafter its exit: 0 threads\n100 right answers\nleft: 0 threads, 0 blocks\n"
    );
}

#[test]
fn arceos_runs_programs() {
    let arceos = Kernel::Arceos.prepare(None).unwrap();
    ["integers", "features"].iter().for_each(|name| prints_what_libgomp_does(&arceos, name, 4));
    runs_the_examples(&arceos);
    warns_of_a_bad_setting(&arceos);
    fails_with_a_message(
        &arceos,
        &[("trap", "panicked"), ("assertion", "assertion"), ("exit", "")],
    );
}

#[test]
fn freertos_runs_programs() {
    let freertos = Kernel::Freertos.prepare(None).unwrap();
    ["integers", "features"].iter().for_each(|name| prints_what_libgomp_does(&freertos, name, 1));
    runs_the_examples(&freertos);
    warns_of_a_bad_setting(&freertos);
    fails_with_a_message(&freertos, &[("trap", "trap"), ("assertion", "assertion"), ("exit", "")]);

    // Probes would write in the memory that it has painted.
    let frames = [&common::source("frames"), "-fno-stack-clash-protection"];
    let printed = Program::new(|path| freertos.build(&frames, path))
        .pass(&freertos, &Launch::default().arg("4096"))
        .stdout;
    let used: Vec<u32> = printed.split_whitespace().map(|n| n.parse().unwrap()).collect();
    println!("stack for tasks to any depth: {used:?} bytes");
    assert!(used.len() == 4 && used[..3].iter().all(|&n| n <= 2 << 10) && used[3] <= 3 << 10);
}

/// Time is emulated, so the host's load changes nothing. Without the mutexes it must miss some.
#[test]
fn a_high_priority_task_misses_no_deadline() {
    let freertos = Kernel::Freertos.prepare(None).unwrap();
    let program = Program::build(&freertos, "deadlines");
    for port in ["heap", "arena", "plain"] {
        let printed = program.pass(&freertos, &Launch::default().arg(port)).stdout;
        print!("{port}: {printed}");
        let figures =
            Vec::from_iter(printed.split(' ').filter_map(|word| word.parse::<u32>().ok()));
        let [missed, _, allocations, low_rounds] = figures[..] else { panic!("{printed}") };
        assert!((missed > 0) == (port == "plain") && allocations == 0 && low_rounds > 100);
    }
}

#[test]
fn pstat_lists_the_tasks_of_freertos() {
    let (freertos, target) = (Kernel::Freertos.prepare(None).unwrap(), "thumbv7em-none-eabihf");
    let (mut cargo, directory) = (Command::new(env!("CARGO")), target_dir().join("pstat"));
    cargo
        .args(["build", "--locked", "--example=top", "--target", target, "--target-dir"])
        .arg(&directory);
    cargo.envs(sysroot::ensure(&[target]).unwrap());
    read(cargo.current_dir(root().join("ports/freertos/pstat"))).unwrap();
    let library = directory.join(target).join("debug/examples/libtop.a").display().to_string();
    let program = Program::new(|path| freertos.build(&[source("task_list"), library], path));
    let printed = program.pass(&freertos, &Launch::default()).stdout;
    let workers: String = (4..13).map(|number| format!(r"{number} omp S 1 \d ms\n")).collect();
    let expected = format!(
        r"^1 main R 1 \d+ ms\n2 IDLE R 0 \d+ ms\n3 stopped T 3 50 ms\n{workers}\d+ bytes free at \d+ ms\n$"
    );
    assert!(regex_lite::Regex::new(&expected).unwrap().is_match(&printed), "{printed}");
}
