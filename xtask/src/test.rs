//! `cargo xtask test`: a stage for each package, for each file of `xtask/tests`, and a few more.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::board::Board;
use crate::matrix::Matrix;
use crate::stage::{Selection, Stage};
use crate::workspace::{packages, shell, target_dir};
use crate::{conformance, cross, sysroot};

/// The packages with lock-free protocols.
const CONCURRENT: [&str; 2] = ["--package=bomp-backend", "--package=bomp"];

/// The options of `cargo xtask test`.
#[derive(clap::Args, Debug)]
pub struct Options {
    #[command(flatten)]
    stages: Selection,
    /// Add the slow stages, and run whole suites in place of samples
    #[arg(long)]
    full: bool,
}

/// Runs the tests.
pub fn run(options: &Options) -> Result<()> {
    let sh = &shell()?;
    if options.full {
        sh.set_var("KEEL_FULL", "1");
    }
    let matrix = Matrix::load()?;
    let packages = packages()?;
    let mut stages = Vec::new();
    for package in packages.iter().filter(|package| !package.is_for_c()) {
        let name = &package.name;
        if name == env!("CARGO_PKG_NAME") {
            stages.push(Stage::new(name, move || test(sh, name, &["--lib"])));
            stages.extend(
                package
                    .targets("test")
                    .map(|file| Stage::new(file, move || test(sh, name, &["--test", file]))),
            );
        } else {
            let args = matrix.host_args(name);
            stages.push(Stage::new(name, move || test(sh, name, &args)));
        }
    }
    for board in [Board::Host, Board::Riscv64, Board::Aarch64] {
        let suite = conformance::Options::of(board, !options.full);
        stages.push(Stage::new(format!("conformance-{}", board.name()), move || conformance::run(&suite)));
    }
    stages.push(Stage::new("emulated", cross::test_emulated));
    stages.push(Stage::new("loom", || loom(sh)));
    if options.full || options.stages.names("tsan") {
        stages.push(Stage::new("tsan", || thread_sanitizer(sh)));
    }
    options.stages.run(stages, Some(""))
}

fn test(sh: &Shell, package: &str, args: &[impl AsRef<std::ffi::OsStr>]) -> Result<()> {
    Ok(cmd!(sh, "cargo test --quiet --no-fail-fast --package {package} {args...}").run()?)
}

fn loom(sh: &Shell) -> Result<()> {
    let directory = target_dir().join("loom");
    Ok(cmd!(sh, "cargo test --quiet --release --lib --target-dir {directory} {CONCURRENT...} --package=pstat loom")
        .env("RUSTFLAGS", "--cfg loom")
        .run()?)
}

fn thread_sanitizer(sh: &Shell) -> Result<()> {
    let directory = target_dir().join("tsan");
    let host = sysroot::host()?;
    Ok(cmd!(
        sh,
        "cargo test --quiet -Zbuild-std --target {host} --target-dir {directory} {CONCURRENT...}
            --features std --tests"
    )
    .envs(sysroot::source()?)
    .env("RUSTFLAGS", "-Zsanitizer=thread -Copt-level=1")
    .run()?)
}
