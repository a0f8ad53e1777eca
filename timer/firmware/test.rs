//! The programs of `timer/firmware`, on emulated boards with no kernel.

use std::process::Stdio;
use std::time::Duration;

use anyhow::Result;
use xshell::cmd;
use xtask::process::{limited, read};
use xtask::sysroot;
use xtask::workspace::{shell, target_dir};

/// A target, and the emulator that runs it.
type Board = (&'static str, &'static str);

const CORTEX_M: Board = ("thumbv7em-none-eabihf", "qemu-system-arm -machine mps2-an386");
const RISCV: [Board; 2] = [
    ("riscv32imac-unknown-none-elf", "qemu-system-riscv32 -machine virt -bios none"),
    ("riscv64gc-unknown-none-elf", "qemu-system-riscv64 -machine virt -bios none"),
];

/// What a program prints, if its own checks pass.
fn run(program: &str, (target, emulator): Board) -> Result<String> {
    let (sh, directory) = (shell()?, target_dir().join("firmware"));
    cmd!(
        sh,
        "cargo build --quiet --manifest-path timer/firmware/Cargo.toml --bin {program}
            --target {target} --target-dir {directory}"
    )
    .envs(sysroot::ensure(&[target])?)
    .run()?;
    // Time is a count of instructions, so the host's load cannot make a task late.
    let options = "-icount shift=3,sleep=off -rtc base=2000-01-01,clock=vm -nodefaults -nic none \
                   -display none -no-reboot -semihosting-config enable=on,target=native -kernel";
    let mut words = emulator.split(' ').chain(options.split(' '));
    let mut command = limited(words.next().unwrap_or_default(), Duration::from_secs(60));
    command.args(words).arg(directory.join(target).join("debug").join(program));
    read(command.stdin(Stdio::null()))
}

const EMBASSY: &str = "fast at 20 ms\nslow at 35 ms\nfast at 40 ms\nfast at 60 ms\nslow at 70 ms\n\
                       time-out at 100 ms\n";

#[test]
fn embassy_runs_timer_tasks_on_systick() -> Result<()> {
    assert_eq!(run("embassy", CORTEX_M)?, format!("{EMBASSY}101 interrupts\n"));
    Ok(())
}

#[test]
fn embassy_takes_one_interrupt_for_each_timer_on_mtimecmp() -> Result<()> {
    for board in RISCV {
        assert_eq!(run("embassy", board)?, format!("{EMBASSY}6 interrupts\n"), "{board:?}");
    }
    Ok(())
}

#[test]
fn rtic_runs_timer_tasks() -> Result<()> {
    let expected = "delay at 20 ms\ndelay at 40 ms\ndelay at 60 ms\ntime-out at 100 ms\n";
    assert_eq!(run("rtic", CORTEX_M)?, expected);
    Ok(())
}

#[test]
fn machine_mode_counters_keep_time_across_a_carry() -> Result<()> {
    let expected = "mcycle at 1000 MHz\nmtime carries\nmcycle's delay at 5 ms\nmcycle carries\n";
    for board in RISCV {
        assert_eq!(run("counters", board)?, expected, "{board:?}");
    }
    Ok(())
}
