//! `cargo xtask demo`: one program on the host and on a board, with its speed-up.

use anyhow::{Context, Result};

use crate::board::{Board, Finished};
use crate::process::Launch;
use crate::workspace::root;

/// The time that an example has reported on its standard error.
pub fn seconds(finished: &Finished) -> Result<f64> {
    let line = finished.stderr.lines().find_map(|line| line.strip_prefix("seconds: "));
    Ok(line.context("the program reported no time")?.parse()?)
}

/// Runs the demonstration.
pub fn run() -> Result<()> {
    let available = std::thread::available_parallelism()?.get();
    let scratch = tempfile::tempdir()?;
    let program = scratch.path().join("solver");
    for (board, place, cores, side) in [
        (Board::Host, "this machine, in place of libgomp", available.clamp(2, 8), "400"),
        (Board::Riscv64, "an emulated RISC-V board, with no operating system", 4, "112"),
    ] {
        let toolchain = board.prepare()?;
        toolchain.build(&[root().join("bomp/examples/solver.c")], &program)?;
        println!("\nConjugate gradients (bomp/examples/solver.c) on {place}");
        let mut alone = None;
        let mut counts = vec![1, available.clamp(1, cores), cores];
        counts.dedup();
        for count in counts {
            let launch = Launch::on(count).arg(side).env("BOARD_STATS", "1");
            let finished = toolchain.capture(&program, &launch)?.success()?;
            let time = seconds(&finished)?;
            let speed_up = *alone.get_or_insert(time) / time;
            let unit = if count == 1 { "core: " } else { "cores:" };
            println!(
                "  {count} {unit} {time:.3} s, speed-up {speed_up:.2}; {}",
                finished.stdout.trim()
            );
            let statistics = finished.stderr.lines().filter(|line| line.starts_with("core "));
            statistics.for_each(|line| println!("      {line}"));
        }
        if cores > available {
            println!(
                "  This machine has {available} cores to share among them, which limits the speed-up."
            );
        }
    }
    Ok(())
}
