//! The command line of `cargo xtask`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use xtask::{bench, conformance, cross, demo, dist, lint, mutate, run, setup, test};

/// Builds, runs, tests and measures Keel. Each command first installs what it needs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Run an OpenMP program on this machine and on a board with no operating system
    Demo,
    /// Compile and run an OpenMP program in C
    Run(run::Options),
    /// Run GCC's tests of libgomp, or LLVM's of libomp
    Conformance(conformance::Options),
    /// Build the libraries, headers and programs in target/dist
    Dist(dist::Options),
    /// Fetch ahead of time what the named needs of ci/packages.toml list
    Setup {
        #[arg(value_name = "NEED", required = true)]
        needs: Vec<String>,
    },
    /// Run the tests
    Test(test::Options),
    /// Measure Keel beside its peers
    Bench(bench::Options),
    /// Check formatting, lints and documentation
    Lint(lint::Options),
    /// Build each crate alone, with each feature, for each target
    Cross(cross::Options),
    /// Weaken each memory ordering in turn, and report those that no loom model catches
    Mutate(mutate::Options),
}

fn dispatch(command: Command) -> Result<ExitCode> {
    match command {
        Command::Demo => demo::run()?,
        Command::Run(options) => return run::run(&options),
        Command::Conformance(options) => conformance::run(&options)?,
        Command::Dist(options) => dist::run(&options)?,
        Command::Setup { needs } => setup::ensure_all(&needs)?,
        Command::Test(options) => test::run(&options)?,
        Command::Bench(options) => bench::run(&options)?,
        Command::Lint(options) => lint::run(&options)?,
        Command::Mutate(options) => mutate::run(&options)?,
        Command::Cross(options) => cross::run(&options)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    dispatch(Command::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
