//! `cargo xtask bench omp`: one binary on each runtime in turn, with a fresh process for each sample.

mod chart;
mod constructs;
mod programs;
mod report;
mod runner;
mod samples;

use anyhow::{Result, ensure};
pub(super) use runner::Options;
use runner::Runner;

use crate::clang::Cc;
use crate::dist::code_size;
use crate::setup;

pub(super) fn run(options: &Options) -> Result<()> {
    let is_setting = |(name, _): (String, String)| {
        ["OMP_", "GOMP_", "KMP_", "BOMP_"].iter().any(|prefix| name.starts_with(prefix))
    };
    ensure!(
        !std::env::vars().any(is_setting),
        "unset all OpenMP settings: peers run at their defaults"
    );
    let runner = Runner::new(options)?;
    runner.report.describe_machine()?;
    constructs::overheads(&runner)?;
    constructs::after_serial_work(&runner)?;
    constructs::balance(&runner)?;
    constructs::tracing(&runner)?;
    if options.cc == Cc::Gcc {
        programs::run(&runner)?;
    }
    let library = crate::dist::directory().join("lib").join(crate::dist::SONAME);
    let (own, theirs) =
        (code_size(&library)?, code_size(&setup::ensure("libomp")?.join("lib/libomp.so"))?);
    runner.report.line(format_args!("\nKeel has {own} bytes of code, and libomp {theirs}."));
    runner.report.finish()?;
    ensure!(2 * own < theirs, "the library's code is not under half of libomp's");
    Ok(())
}
