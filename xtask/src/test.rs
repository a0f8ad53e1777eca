//! `cargo xtask test`: a stage for each package, for each test of `bomp/tests` and `xtask`, and a few more.

use anyhow::{Context, Result};
use clap::ValueEnum;
use xshell::{Shell, cmd};

use crate::board::Board;
use crate::kernel::Kernel;
use crate::matrix::Matrix;
use crate::stage::{Selection, Stage};
use crate::workspace::{packages, shell, target_dir};
use crate::{conformance, cross, mutate, setup, sysroot};

/// The packages with lock-free protocols.
pub(crate) const MODELLED: [&str; 4] =
    ["--package=bomp-backend", "--package=bomp", "--package=pstat", "--package=cycle-timer"];

/// The stages that run only with `--full` or by name, so that CI fits its time.
const SLOW: [&str; 4] = ["packages", "conformance-aarch64", "conformance-x86_64", "emulated"];

/// The options of `cargo xtask test`.
#[derive(clap::Args, Debug)]
pub struct Options {
    #[command(flatten)]
    stages: Selection,
    /// Add the slow stages, and run whole suites in place of samples
    #[arg(long)]
    full: bool,
    /// Add the tests against peers that come from conda-forge, as --full does
    #[arg(long)]
    conda: bool,
}

/// Runs the tests.
pub fn run(options: &Options) -> Result<()> {
    let sh = &shell()?;
    if options.full {
        sh.set_var("KEEL_FULL", "1");
    }
    let matrix = Matrix::load()?;
    let packages = packages()?;
    let conda = options.conda || options.full;
    let mut stages = Vec::new();
    for package in packages.iter().filter(|package| !package.is_for_c()) {
        let name = &package.name;
        if name == env!("CARGO_PKG_NAME") {
            stages.push(Stage::new(name, move || {
                test(sh, name, &["--lib"]).and(test(sh, name, &["--doc"]))
            }));
        }
        if [env!("CARGO_PKG_NAME"), "bomp-tests"].contains(&name.as_str()) {
            stages.extend(package.targets("test").map(|file| {
                Stage::new(file, move || {
                    let args = [vec!["--test".into(), file.into()], conda_args(file, conda)?];
                    test(sh, name, &args.concat())
                })
            }));
        } else if name == "bomp-simulation" {
            stages.push(Stage::new(name, || simulation(sh)));
        } else {
            let args = matrix.host_args(name);
            stages.push(Stage::new(name, move || {
                test(sh, name, &[args.clone(), conda_args(name, conda)?].concat())
            }));
        }
    }
    for board in [Board::Host, Board::Riscv64, Board::Aarch64, Board::X86_64] {
        let suite = conformance::Options::of(board, !options.full);
        stages.push(Stage::new(format!("conformance-{}", board.name()), move || {
            conformance::run(&suite)
        }));
    }
    if conda || options.stages.names("conformance-llvm") {
        let suite = conformance::Options::of_llvm(!options.full);
        stages.push(Stage::new("conformance-llvm", move || conformance::run(&suite)));
    }
    for board in [Board::Host, Board::Riscv64].into_iter().filter(|_| options.full) {
        let (name, suite) =
            (format!("conformance-clang-{}", board.name()), conformance::Options::of_clang(board));
        stages.push(Stage::new(name, move || conformance::run(&suite)));
    }
    let suite = conformance::Options::of_tsan();
    stages.push(Stage::new("conformance-tsan", move || conformance::run(&suite)));
    for &kernel in Kernel::value_variants().iter().filter(|_| options.full) {
        let (name, suite) =
            (format!("conformance-{}", kernel.name()), conformance::Options::of_kernel(kernel));
        stages.push(Stage::new(name, move || conformance::run(&suite)));
    }
    stages.push(Stage::new("emulated", cross::test_emulated));
    stages.push(Stage::new("loom", || loom(sh)));
    if options.full || options.stages.names("conformance-gcc16") {
        let suite = conformance::Options::of_gcc_16();
        stages.push(Stage::new("conformance-gcc16", move || conformance::run(&suite)));
    }
    stages.push(Stage::new("tsan", || thread_sanitizer(sh, options.full)));
    if options.full {
        stages.push(Stage::new("mutate", || mutate::run(&mutate::Options::default())));
    }
    if !options.full {
        eprintln!("skipped without --full, unless named, as they are slow: {}", SLOW.join(", "));
        stages.retain(|stage| !SLOW.contains(&stage.name()) || options.stages.names(stage.name()));
    }
    options.stages.run(stages, Some(""))
}

/// Provides for the tests of a stage that need conda-forge, or returns the arguments that skip them.
fn conda_args(stage: &str, is_wanted: bool) -> Result<Vec<String>> {
    let tests = setup::conda_tests(stage)?;
    if tests.is_empty() {
        return Ok(Vec::new());
    }
    if is_wanted {
        return setup::ensure(stage).map(|_| Vec::new());
    }
    eprintln!("skipped without --conda, as they need conda-forge: *{}*", tests.join("*, *"));
    Ok(["--".into()].into_iter().chain(tests.iter().map(|name| format!("--skip={name}"))).collect())
}

fn test(sh: &Shell, package: &str, args: &[impl AsRef<std::ffi::OsStr>]) -> Result<()> {
    Ok(cmd!(sh, "cargo test --quiet --no-fail-fast --package {package} {args...}").run()?)
}

/// Shows its output, which is a table.
fn simulation(sh: &Shell) -> Result<()> {
    let directory = target_dir().join("simulation");
    let test = cmd!(
        sh,
        "cargo test --quiet --target-dir {directory} --package bomp-simulation -- --nocapture"
    );
    Ok(test.env("RUSTFLAGS", "--cfg simulation -Copt-level=2").run()?)
}

fn loom(sh: &Shell) -> Result<()> {
    let directory = target_dir().join("loom");
    Ok(cmd!(sh, "cargo test --quiet --release --lib --target-dir {directory} {MODELLED...} loom")
        .env("RUSTFLAGS", "--cfg loom")
        .run()?)
}

/// Runs the stress test in C on an instrumented `libbomp.a`. A full run is longer, and begins with the
/// Rust interface's tests, for which all of `std` must be built.
fn thread_sanitizer(sh: &Shell, is_full: bool) -> Result<()> {
    let (directory, host) = (target_dir().join("tsan"), sysroot::host()?);
    let cargo = |arguments: &str| {
        let arguments = arguments.split(' ');
        let command =
            cmd!(sh, "cargo {arguments...} --quiet --target {host} --target-dir {directory}");
        anyhow::Ok(
            command
                .envs(sysroot::source()?)
                .env("RUSTFLAGS", "-Zsanitizer=thread -Copt-level=1")
                .run()?,
        )
    };
    if is_full {
        cargo(
            "test -Zbuild-std --package=bomp-backend --package=bomp --features=std,libc --test=api --test=pool",
        )?;
    }
    cargo("build -Zbuild-std=core --package=bomp-embed --profile=dist")?;
    let (library, program) =
        (directory.join(&host).join("dist/libbomp_embed.a"), directory.join("stress"));
    let sanitizer = cmd!(sh, "rustc --print target-libdir").read()?;
    let sanitizer = sh
        .read_dir(sanitizer)?
        .into_iter()
        .find(|file| file.to_string_lossy().ends_with("rt.tsan.a"));
    let sanitizer = sanitizer.context("this Rust toolchain has no ThreadSanitizer")?;
    // GCC instruments the C, but its own sanitizer library is too old for Rust's code.
    cmd!(
        sh,
        "gcc -O1 -g -Wp,-fopenmp,-fsanitize=thread -Ibomp/omp/include -Ibomp/embed/include
            bomp/tests/programs/stress.c bomp/tests/programs/full_port.c {library}
            -Wl,--whole-archive {sanitizer} -Wl,--no-whole-archive -lm -o {program}"
    )
    .run()?;
    let seconds = if is_full { "30" } else { "5" };
    Ok(cmd!(sh, "timeout 600 {program} 1 {seconds}").env("PORT", "wait large deep").run()?)
}
