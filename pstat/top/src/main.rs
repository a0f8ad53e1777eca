//! Shows what each rank of an MPI job is doing, and why the job is slow.

#![deny(unsafe_code)]

mod event;
mod job;
mod log;
mod options;
mod output;
mod record;
mod replay;
mod sample;
mod summary;
mod system;
mod text;
mod view;
mod warnings;
mod watch;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;
use options::Options;

fn run(options: &Options) -> Result<ExitCode> {
    ensure!(
        options.rank.iter().all(|&rank| rank >= -1),
        "a rank is a number from 0, or -1 for all"
    );
    match options.logs() {
        None if options.command.is_empty() => watch::processes(options),
        None => watch::command(options),
        Some(_) if !options.command.is_empty() || !options.pid.is_empty() => {
            anyhow::bail!(
                "--summary takes no file with a command or --pid; --log-file writes a log"
            )
        }
        Some(logs) if options.wants_summary() => replay::summarise(&logs, options),
        Some(logs) => replay::merge(&logs, options),
    }
}

fn main() -> ExitCode {
    run(&Options::parse()).unwrap_or_else(|error| {
        warnings::warn(format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}
