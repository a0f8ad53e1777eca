//! Programs on the emulated boards, against the same programs on libgomp.

mod common;

use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use common::{EXAMPLES, Program, on_libgomp, source};
use xtask::board::{Board, Toolchain};
use xtask::process::{Launch, Outcome};

static BOARDS: LazyLock<[Toolchain; 5]> =
    LazyLock::new(|| Board::EMULATED.map(|board| board.prepare().unwrap()));

fn core_counts(toolchain: &Toolchain, wanted: &'static [usize]) -> &'static [usize] {
    match toolchain.board() {
        Board::CortexM => &[1],
        Board::CortexM33 => &[2],
        _ => wanted,
    }
}

fn is_microcontroller(toolchain: &Toolchain) -> bool {
    matches!(toolchain.board(), Board::CortexM | Board::CortexM33)
}

#[test]
fn threads_that_never_wait_take_turns_and_keep_their_registers() {
    for toolchain in &*BOARDS {
        let cores = core_counts(toolchain, &[2])[0];
        let printed =
            Program::build(toolchain, "slices").pass(toolchain, &Launch::on(cores)).stdout;
        assert_eq!(printed, format!("{} turns\n", 12 * cores), "{:?}", toolchain.board());
    }
}

#[test]
fn constructs_mix_with_three_threads_to_a_core() {
    let seconds = if common::is_full() { "12" } else { "2" };
    for toolchain in &*BOARDS {
        let launch = Launch::on(core_counts(toolchain, &[2])[0]).env("OMP_STACKSIZE", "256K");
        let launch = launch.env("OMP_CANCELLATION", "true").env("OMP_MAX_TASK_PRIORITY", "3");
        Program::build(toolchain, "stress").pass(toolchain, &launch.arg("1").arg(seconds));
    }
}

#[test]
fn both_cores_of_the_cortex_m33_work() {
    let toolchain = &BOARDS[3];
    let launch = Launch::default().env("BOARD_STATS", "1").arg("10");
    let statistics = Program::build(toolchain, "queens").pass(toolchain, &launch).stderr;
    let busy = regex_lite::Regex::new(r"core \d: busy +(\d+)").unwrap();
    let shares = Vec::from_iter(
        busy.captures_iter(&statistics).map(|found| found[1].parse::<u32>().unwrap()),
    );
    assert!(shares.len() == 2 && shares.iter().all(|&percent| percent >= 10), "{statistics}");
}

#[test]
fn every_board_knows_the_time() {
    let now = || std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    for board in Board::EMULATED {
        let (before, output) =
            (now(), xtask_run(&["--board", board.name(), &source("date")]).output().unwrap());
        let date = String::from_utf8_lossy(&output.stdout).trim().parse::<u64>();
        assert!(date.is_ok_and(|date| before - 2 <= date && date <= now() + 2), "{output:?}");
    }
}

#[test]
fn cxx_with_no_standard_library_runs() {
    let objects = xtask::workspace::root().join("bomp/tests/programs/objects.cc");
    for board in Board::EMULATED {
        let flags =
            ["--board", board.name(), "--cflags", "-Wall -Werror", objects.to_str().unwrap()];
        let output = xtask_run(&flags).output().unwrap();
        assert_eq!(
            output.stdout,
            b"35 sides, 2 made\n",
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
}

#[test]
fn a_trap_names_the_core_the_thread_and_the_function() {
    let report = regex_lite::Regex::new(
        r"(?s)bad access to 0x0 on core \d, in thread 2, .*in write_nowhere",
    )
    .unwrap();
    for toolchain in &*BOARDS {
        let launch = Launch::default().env("OMP_NUM_THREADS", "3").arg("null");
        let finished = Program::build(toolchain, "faults").run(toolchain, &launch);
        assert!(
            finished.outcome == Outcome::Exited(134) && report.is_match(&finished.stderr),
            "{finished:?}"
        );
    }
}

#[test]
fn a_program_prints_what_it_does_on_libgomp_and_gives_its_status() {
    for toolchain in &*BOARDS {
        let program = Program::build(toolchain, "features");
        for &cores in core_counts(toolchain, &[1, 2, 4, 8]) {
            let launch = Launch::on(cores).arg("42").arg("a, \"b\"\n").arg("");
            let launch = launch.env("OMP_SCHEDULE", "guided, 3").env("GREETING", "x=y z");
            let (ours, theirs) = (program.run(toolchain, &launch), on_libgomp("features", &launch));
            assert_eq!((ours.outcome, &*ours.stderr), (Outcome::Exited(42), ""));
            assert_eq!(ours.stdout, theirs.stdout, "{:?} with {cores} cores", toolchain.board());
        }
    }
}

#[test]
fn the_examples_print_what_they_do_on_libgomp() {
    for (name, size) in EXAMPLES {
        let expected = on_libgomp(name, &Launch::on(3).arg(size)).success().unwrap().stdout;
        for toolchain in &*BOARDS {
            let launch = Launch::default().env("OMP_NUM_THREADS", "6").arg(size);
            let printed = Program::build(toolchain, name).pass(toolchain, &launch).stdout;
            assert_eq!(printed, expected, "{name} on {:?}", toolchain.board());
        }
    }
}

#[test]
fn a_fault_gives_a_message_and_a_failing_status() {
    for toolchain in &*BOARDS {
        let program = Program::build(toolchain, "faults");
        let faults = [
            ("trap", "board: trap"),
            ("overflow", "stack overflow"),
            ("leap", "stack overflow"),
            ("abort", ""),
            ("heap", "out of memory"),
        ];
        for ((fault, message), threads) in faults.into_iter().flat_map(|f| [(f, "1"), (f, "3")]) {
            let finished = program
                .run(toolchain, &Launch::default().env("OMP_NUM_THREADS", threads).arg(fault));
            let has_failed = matches!(finished.outcome, Outcome::Exited(1..));
            assert!(
                has_failed && finished.stderr.contains(message),
                "{fault} on {:?}: {finished:?}",
                toolchain.board()
            );
        }
        let launch = Launch { timeout: Duration::from_secs(1), ..Launch::default() }.arg("hang");
        assert_eq!(program.run(toolchain, &launch).outcome, Outcome::TimedOut);
    }
}

/// The bounds are those of the porting guide.
#[test]
fn the_runtimes_use_of_the_stack_is_bounded() {
    for toolchain in &*BOARDS {
        // Probes would write in the memory that it has painted.
        let printed = Program::new(|path| {
            toolchain.build(&[&source("stack"), "-fno-stack-clash-protection"], path)
        })
        .pass(toolchain, &Launch::on(core_counts(toolchain, &[1])[0]))
        .stdout;
        let used: Vec<u32> = printed.split_whitespace().map(|n| n.parse().unwrap()).collect();
        // Every board's stack is large, so a chain of tasks may use the whole budget for running inline.
        let bounds = [if is_microcontroller(toolchain) { 3 } else { 4 }, 64];
        println!("{:?}: {used:?} bytes", toolchain.board());
        assert!(used.len() == 2 && used.iter().zip(bounds).all(|(&n, kib)| n > 0 && n < kib << 10));
    }
}

fn xtask_run(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.args(["xtask", "run"]).args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

#[test]
fn the_command_passes_on_output_status_and_the_compilers_message() {
    let features = source("features");
    for board in ["host", "RISCV64", "cortex-m"] {
        let output = xtask_run(&["--board", board, "--env", "GREETING=hi", &features, "--", "7"])
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(7));
        assert!(output.stdout.starts_with(b"schedule 2,1; greeting hi\nargument [7]\n"));
    }
    let output = xtask_run(&["--board", "riscv64", "-Dzeroed=+", &features]).output().unwrap();
    assert!(
        !output.status.success()
            && String::from_utf8_lossy(&output.stderr).contains("error: expected identifier")
    );
}

#[test]
fn an_emulator_that_is_killed_is_a_failure() {
    /// The emulator among the descendants of a process.
    fn emulator(pid: &str) -> Option<i32> {
        let read = |file: &str| std::fs::read_to_string(format!("/proc/{pid}/{file}")).ok();
        if read("comm")?.starts_with("qemu") {
            return pid.parse().ok();
        }
        read(&format!("task/{pid}/children"))?.split_whitespace().find_map(emulator)
    }
    let mut child =
        xtask_run(&["--board", "riscv64", "--cores", "1", &source("faults"), "--", "hang"])
            .spawn()
            .unwrap();
    let pid = loop {
        assert!(child.try_wait().unwrap().is_none());
        let found = emulator(&child.id().to_string());
        // Given time to catch the signal, it exits with status zero.
        std::thread::sleep(Duration::from_millis(500));
        if let Some(pid) = found.and_then(rustix::process::Pid::from_raw) {
            break pid;
        }
    };
    rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(1));
}

#[test]
fn the_runtimes_messages_can_be_decoded_by_defmt() {
    let toolchain = &BOARDS[2];
    let program = Program::build(toolchain, "features");
    let finished = program.pass(toolchain, &Launch::default().env("OMP_NUM_THREADS", "many"));
    let table =
        defmt_decoder::Table::parse(&std::fs::read(&program.path).unwrap()).unwrap().unwrap();
    let mut decoder = table.new_stream_decoder();
    decoder.received(&finished.defmt);
    let message = decoder.decode().unwrap().display_message().to_string();
    assert!(message.contains("OMP_NUM_THREADS=\"many\""), "{message}");
    assert_eq!(message, finished.stderr.trim_end());
}

#[test]
fn the_example_kernel_uses_all_five_crates() {
    for (board, cores, rate) in [
        (Board::Riscv64, 4, "10.000000"),
        (Board::Aarch64, 3, ""),
        (Board::CortexM, 1, "25.000000"),
        (Board::X86_64, 2, ""),
    ] {
        let toolchain = board.prepare_kernel("example").unwrap();
        let program = Program::new(|path| toolchain.build(&[""; 0], path));
        let printed =
            program.pass(&toolchain, &Launch::on(cores).arg("quiet pi_strips=5000")).stdout;
        assert_eq!(printed.matches("8 bytes, cancelled: false").count(), cores, "{printed}");
        assert!(
            printed.contains("pi is 3.141593 by 5000 strips")
                && printed.contains(&format!("{rate} MHz")),
            "{printed}"
        );
        assert_eq!(printed.matches("%\n").count(), cores, "{printed}");
        let programs = include_str!("../runtime/examples/programs/report.txt");
        assert!(printed.contains(programs), "{printed}");
        let refused = program.run(&toolchain, &Launch::on(1).arg("PI_STRIP=1"));
        assert!(
            refused.outcome == Outcome::Exited(1)
                && refused.stdout.contains("did you mean PI_STRIPS?")
        );
    }
}
