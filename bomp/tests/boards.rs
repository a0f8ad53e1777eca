//! Programs on the emulated boards, against the same programs on libgomp.

mod common;

use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use common::{EXAMPLES, Program, on_libgomp, source};
use xtask::board::{Board, Toolchain};
use xtask::process::{Launch, Outcome};

static BOARDS: LazyLock<[Toolchain; 3]> =
    LazyLock::new(|| Board::EMULATED.map(|board| board.prepare().unwrap()));

fn core_counts(toolchain: &Toolchain, wanted: &'static [usize]) -> &'static [usize] {
    if toolchain.board() == Board::CortexM { &[1] } else { wanted }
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
        let printed = Program::build(toolchain, "stack").pass(toolchain, &Launch::on(1)).stdout;
        let used: Vec<u32> = printed.split_whitespace().map(|n| n.parse().unwrap()).collect();
        let bounds = if toolchain.board() == Board::CortexM { [3, 3] } else { [4, 64] };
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
