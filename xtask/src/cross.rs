//! `cargo xtask cross`, and the tests that run under qemu-user.
//!
//! Each crate is built alone, because features that its siblings turn on would hide a missing one.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use xshell::cmd;

use crate::matrix::{Crate, Matrix};
use crate::stage::{Selection, Stage};
use crate::sysroot::{self, target_variable};
use crate::workspace::{Package, packages, shell};

/// The options of `cargo xtask cross`, whose stages are the crates.
#[derive(clap::Args, Debug)]
pub struct Options {
    #[command(flatten)]
    stages: Selection,
    /// Only targets whose name contains this
    #[arg(long, value_name = "TEXT")]
    target: Option<String>,
}

/// Builds the matrix.
pub fn run(options: &Options) -> Result<()> {
    let matrix = Matrix::load()?;
    let packages = packages()?;
    let filter = options.target.as_deref().unwrap_or_default();
    let mut targets: Vec<&str> = matrix.targets.keys().map(String::as_str).collect();
    targets.retain(|target| target.contains(filter));
    ensure!(!targets.is_empty(), "no target matches {filter:?}");
    let mut stages = Vec::new();
    for (name, krate) in &matrix.crates {
        let package = packages
            .iter()
            .find(|package| &package.name == name)
            .with_context(|| format!("ci/targets.toml names {name}, which is no package"))?;
        stages.push(Stage::new(name, || build(&matrix, krate, package, &targets)));
    }
    options.stages.run(stages, None)
}

/// Lints a crate with no feature, with each alone and with all, and then generates code with all.
fn build(matrix: &Matrix, krate: &Crate, package: &Package, targets: &[&str]) -> Result<()> {
    let sh = shell()?;
    let env = sysroot::ensure(targets)?;
    let name = &package.name;
    for (tag, reason) in &krate.skip {
        eprintln!("{name}: skipping {tag} targets: {reason}");
    }
    let cargo = |verb: &str, features: &BTreeSet<&str>, targets: &[&str], tail: &[&str]| {
        let features = Vec::from_iter(features.iter().copied()).join(",");
        eprintln!("{verb} {name} [{features}] for {} targets", targets.len());
        let targets = targets.iter().flat_map(|target| ["--target", target]);
        cmd!(
            sh,
            "cargo {verb} --quiet --lib --package {name} --no-default-features
                --features={features} {targets...} {tail...}"
        )
        .envs(env.iter().cloned())
        .env("CARGO_INCREMENTAL", "0")
        .quiet()
        .run()
    };

    let mut all: Vec<&str> = package.features.keys().map(String::as_str).collect();
    all.retain(|&feature| feature != "default");
    let mut linted = BTreeSet::new();
    for wanted in [&[][..]].into_iter().chain(all.chunks(1)).chain([&all[..]]) {
        for (features, mut targets) in matrix.builds(krate, wanted, targets) {
            targets.retain(|&target| linted.insert((features.clone(), target)));
            if !targets.is_empty() {
                cargo("clippy", &features, &targets, &["--", "--deny=warnings"])?;
            }
        }
    }

    let mut linkable = targets.to_vec();
    linkable.retain(|&target| !matrix.targets[target].has("check-only"));
    for (features, targets) in matrix.builds(krate, &all, &linkable) {
        cargo("build", &features, &targets, &[])?;
    }
    Ok(())
}

/// Runs the tests of each crate that asks for it on every target that has an emulator.
pub(crate) fn test_emulated() -> Result<()> {
    let matrix = Matrix::load()?;
    let sh = shell()?;
    let mut targets = Vec::new();
    for (name, target) in &matrix.targets {
        if let (Some(gnu), Some(qemu)) = (&target.gnu, &target.qemu) {
            sh.set_var(target_variable(name, "LINKER"), format!("{gnu}-gcc"));
            let runner = format!("timeout 300 {qemu} -L /usr/{gnu}");
            sh.set_var(target_variable(name, "RUNNER"), runner);
            targets.push(name.as_str());
        }
    }
    let env = sysroot::ensure(&targets)?;
    for (name, krate) in &matrix.crates {
        if let Some(args) = &krate.emulated {
            let targets = targets.iter().flat_map(|target| ["--target", target]);
            cmd!(sh, "cargo test --quiet --package {name} {targets...} {args...}")
                .envs(env.iter().cloned())
                .run()?;
        }
    }
    Ok(())
}
