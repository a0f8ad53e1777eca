//! The boards' images on other machines than their own, as a boot loader would leave them, and in a debugger.

mod common;

use std::path::Path;
use std::process::{Command, Stdio};

use common::{Program, source};
use xtask::board::Board;
use xtask::process::{Launch, limited, read};

/// Runs the image with more options for the emulator.
fn boots(board: Board, cores: usize, options: &[&str]) -> String {
    let toolchain = board.prepare().unwrap();
    let program = Program::build(&toolchain, "cores_at_work");
    let emulator = options.iter().map(|&option| option.into()).collect();
    program.pass(&toolchain, &Launch { emulator, ..Launch::on(cores) }).stdout
}

#[test]
fn riscv64_starts_only_the_harts_that_have_a_supervisor_mode() {
    assert_eq!(boots(Board::Riscv64, 4, &["-machine", "sifive_u"]), "3 cores\n");
}

#[test]
fn aarch64_starts_at_either_level_with_either_controller() {
    for machine in ["virtualization=on", "gic-version=3", "virtualization=on,gic-version=3"] {
        assert_eq!(boots(Board::Aarch64, 3, &["-machine", machine]), "3 cores\n", "{machine}");
    }
}

#[test]
fn each_board_starts_in_memory_that_is_full_of_rubbish() {
    let scratch = tempfile::tempdir().unwrap();
    let rubbish = scratch.path().join("rubbish");
    // No image has its uninitialised data, so the emulator zeroes nothing. The rubbish follows it, or fills the RAM beside its flash.
    for (board, objcopy, cores, start) in [
        (Board::Riscv64, "riscv64-unknown-elf-objcopy", 2, None),
        (Board::Aarch64, "aarch64-linux-gnu-objcopy", 2, None),
        (Board::CortexM, "arm-none-eabi-objcopy", 1, Some("0x21000000")),
        (Board::CortexM33, "arm-none-eabi-objcopy", 2, Some("0x80000000")),
    ] {
        let toolchain = board.prepare().unwrap();
        let program = Program::build(&toolchain, "cores_at_work");
        let mut launch = Launch::on(cores);
        let image = Program::new(|flat| {
            let form = if start.is_none() { ["-O", "binary"] } else { ["-R", ".bss"] };
            read(Command::new(objcopy).args(form).arg(&program.path).arg(flat))?;
            match start {
                None => std::fs::write(flat, [std::fs::read(flat)?, vec![0xa5; 8 << 20]].concat())?,
                Some(start) => {
                    std::fs::write(&rubbish, vec![0xa5; 16 << 20])?;
                    let device =
                        format!("loader,file={},addr={start},force-raw=on", rubbish.display());
                    launch.emulator = vec!["-device".into(), device];
                }
            }
            Ok(())
        });
        assert_eq!(image.pass(&toolchain, &launch).stdout, format!("{cores} cores\n"), "{board:?}");
    }
}

#[test]
fn a_pc_starts_in_memory_that_is_full_of_rubbish() {
    let scratch = tempfile::tempdir().unwrap();
    let memory = scratch.path().join("memory");
    std::fs::write(&memory, vec![0xa5; 128 << 20]).unwrap();
    let object = format!("memory-backend-file,id=ram,size=128M,mem-path={}", memory.display());
    let options = ["-m", "128M", "-object", &object, "-machine", "memory-backend=ram"];
    assert_eq!(boots(Board::X86_64, 3, &options), "3 cores\n");
}

fn xtask_run(board: &str, kept: &Path) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.args(["xtask", "run", "--board", board, "--cores", "3", "--keep"]).arg(kept);
    command.arg(source("cores_at_work"));
    command
}

#[test]
fn what_is_kept_runs_again_and_a_pc_boots_it_through_grub() {
    let scratch = tempfile::tempdir().unwrap();
    let kept = scratch.path().join("it's here");
    assert_eq!(read(&mut xtask_run("x86_64", &kept)).unwrap(), "3 cores\n");
    let output =
        |command: &mut Command| String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert_eq!(output(Command::new("sh").arg(kept.join("run.sh"))), "3 cores\n");
    let machine = "-smp 2 -nodefaults -nic none -display none -serial stdio -device isa-debug-exit,iobase=0xf4 -cdrom";
    let mut pc = limited("qemu-system-x86_64", Launch::default().timeout);
    assert!(output(pc.args(machine.split(' ')).arg(kept.join("boot.iso"))).ends_with("2 cores\n"));
}

#[test]
fn a_debugger_stops_in_a_region_and_sees_every_core() {
    let scratch = tempfile::tempdir().unwrap();
    let mut run = xtask_run("riscv64", scratch.path());
    let mut run = run
        .args(["--gdb", "--timeout", "300"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = std::io::BufRead::lines(std::io::BufReader::new(run.stderr.take().unwrap()));
    let attach = lines
        .find_map(|line| line.ok().filter(|line| line.trim_start().starts_with("gdb-multiarch")));
    while !scratch.path().join("gdb.socket").exists() {
        assert!(run.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    // The last command gives gdb's status. `detach` fails if the program ends before gdb has acknowledged the reply.
    let steps = "-nx -batch -ex 'break all_are_here' -ex continue -ex 'info threads' -ex delete \
        -ex detach -ex echo";
    let seen = read(
        limited("sh", Launch::default().timeout)
            .args(["-c", &format!("{} {steps}", attach.unwrap())]),
    )
    .unwrap();
    let in_region =
        seen.lines().filter(|line| line.contains("(CPU#") && line.contains("cores_at_work.c"));
    assert_eq!(in_region.count(), 3, "{seen}");
    let output = run.wait_with_output().unwrap();
    assert!(output.status.success() && output.stdout == b"3 cores\n");
}
