//! `cargo xtask bench`: each benchmark beside its peers, interleaved in one run.

mod omp;

use anyhow::Result;
use clap::Subcommand;
use xshell::cmd;

use crate::setup;
use crate::workspace::shell;

/// The options of `cargo xtask bench`.
#[derive(clap::Args, Debug)]
pub struct Options {
    /// The benchmark to run; without one, all of them
    #[command(subcommand)]
    benchmark: Option<Benchmark>,
}

#[derive(Subcommand, Debug)]
enum Benchmark {
    /// The OpenMP runtime beside libgomp and LLVM's libomp
    Omp(omp::Options),
    /// ucs-config beside UCX
    Config,
    /// timer beside the bare instruction and other clocks
    Timer,
    /// mpir-status beside MPI libraries
    Status,
    /// pstat beside other readers of /proc, and what pstat-top costs
    Pstat,
    /// bomp's Rust interface beside rayon, fork_union and orx-parallel
    Rust,
}

impl Benchmark {
    fn run(&self) -> Result<()> {
        match self {
            Self::Omp(options) => omp::run(options),
            Self::Config => cargo_bench("config", "ucs-config"),
            Self::Timer => cargo_bench("timer", "cycle-timer"),
            Self::Status => cargo_bench("status", "mpir-status"),
            Self::Pstat => {
                cargo_bench("pstat", "pstat").and_then(|()| cargo_bench("pstat", "pstat-top"))
            }
            Self::Rust => cargo_bench("rust", "bomp-bench"),
        }
    }
}

/// Runs one benchmark, or all.
pub fn run(options: &Options) -> Result<()> {
    use Benchmark::*;
    match &options.benchmark {
        Some(benchmark) => benchmark.run(),
        None => [Omp(omp::Options::default()), Config, Timer, Status, Pstat, Rust]
            .iter()
            .try_for_each(Benchmark::run),
    }
}

fn cargo_bench(name: &str, package: &str) -> Result<()> {
    setup::ensure_listed([format!("bench-{name}")])?;
    let sh = shell()?;
    let args = crate::matrix::Matrix::load()?.host_args(package);
    Ok(cmd!(sh, "cargo bench --package {package} --bench '*' {args...}").run()?)
}
