//! `cargo xtask demo`: one program on the host and on a board, with its speed-up.

use anyhow::{Context, Result};
use interleave::median;

use crate::board::{Board, Finished};
use crate::process::Launch;
use crate::workspace::root;

/// Runs on one core and on all, in turn.
const ROUNDS: usize = 7;

/// A figure that an example has reported on its standard error, such as its `seconds`.
pub fn reported(finished: &Finished, name: &str) -> Result<f64> {
    let line = finished.stderr.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
    Ok(line.with_context(|| format!("the program reported no {name}"))?.parse()?)
}

/// Runs the demonstration.
pub fn run() -> Result<()> {
    // An emulated core is a thread of this machine, so more of them than it has cores gain nothing.
    let cores = std::thread::available_parallelism()?.get().clamp(2, 4);
    let scratch = tempfile::tempdir()?;
    let program = scratch.path().join("queens");
    for (board, place, size) in [
        (Board::Host, "this machine, in place of libgomp", "13"),
        (Board::Riscv64, "an emulated RISC-V board, with no operating system", "12"),
    ] {
        let toolchain = board.prepare()?;
        toolchain.build(&[root().join("bomp/examples/queens.c")], &program)?;
        println!("\nA search with tasks (bomp/examples/queens.c) on {place}");
        let run = |count| {
            toolchain
                .capture(&program, &Launch::on(count).arg(size).env("BOARD_STATS", "1"))?
                .success()
        };
        let (mut alone, mut together, mut speed_ups) = (Vec::new(), Vec::new(), Vec::new());
        for round in 0..ROUNDS {
            let (one, all) = (run(1)?, run(cores)?);
            alone.push(reported(&one, "seconds")?);
            together.push(reported(&all, "seconds")?);
            speed_ups.push(alone[round] / together[round]);
            if round == 0 {
                let statistics = all.stderr.lines().filter(|line| line.starts_with("core "));
                all.stdout.lines().chain(statistics).for_each(|line| println!("  {line}"));
            }
        }
        let [alone, together, speed_up] =
            [&mut alone, &mut together, &mut speed_ups].map(|runs| median(runs));
        println!(
            "  1 core: {alone:.3} s; {cores} cores: {together:.3} s; speed-up {speed_up:.2} \
             (medians of {ROUNDS} runs, whose speed-ups went from {:.2} to {:.2})",
            speed_ups[0],
            speed_ups[ROUNDS - 1]
        );
    }
    Ok(())
}
