//! The `keel` command.

mod check;
mod compare;
mod files;
mod installation;
mod run;
mod survey;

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
}

fn main() -> ExitCode {
    let command = Command::parse();
    let outcome = Installation::find().and_then(|keel| match command {
        Command::Run(options) => run::run(&keel, &options),
        Command::Check(options) => check::run(&keel, &options),
        Command::Compare(options) => compare::run(&keel, &options),
    });
    outcome.unwrap_or_else(|error| {
        eprintln!("keel: {error:#}");
        keel_objects::REFUSED.into()
    })
}
