//! The `keel` command.

mod check;
mod compare;
mod files;
mod installation;
mod run;
mod survey;
mod trace;

use std::process::ExitCode;

use clap::Parser;
use installation::Installation;

/// Runs OpenMP programs on Keel in place of libgomp, libomp or libiomp5, with no rebuild
#[derive(Parser)]
#[command(name = "keel", version)]
enum Command {
    /// Run a program and its children on Keel
    Run(run::Options),
    /// Say which OpenMP runtimes a program or an environment would load, and whether Keel can replace them
    Check(check::Options),
    /// Run a program in turns on its own runtime and on Keel, and compare the times and the output
    Compare(compare::Options),
    /// Say where the time in a trace went
    Report(trace::report::Options),
    /// Make a trace from what a kernel has recorded
    Convert(trace::convert::Options),
}

fn main() -> ExitCode {
    let keel = Installation::find;
    let outcome = match Command::parse() {
        Command::Run(options) => keel().and_then(|keel| run::run(&keel, &options)),
        Command::Check(options) => keel().and_then(|keel| check::run(&keel, &options)),
        Command::Compare(options) => keel().and_then(|keel| compare::run(&keel, &options)),
        Command::Report(options) => trace::report::run(&options),
        Command::Convert(options) => trace::convert::run(&options),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("keel: {error:#}");
        keel_objects::REFUSED.into()
    })
}
