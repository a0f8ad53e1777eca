//! `cargo xtask lint`: formatters, linters and rustdoc, with warnings denied.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::board::Board;
use crate::stage::{Selection, Stage};
use crate::sysroot;
use crate::workspace::{Package, packages, shell, target_dir};

/// The options of `cargo xtask lint`.
#[derive(clap::Args, Debug)]
pub struct Options {
    #[command(flatten)]
    stages: Selection,
}

/// Runs the checks.
pub fn run(options: &Options) -> Result<()> {
    let sh = &shell()?;
    let packages = packages()?;
    let for_c: &Vec<&Package> = &packages.iter().filter(|p| p.is_for_c()).collect();
    let others: &Vec<&str> = &["--workspace", "--all-features"]
        .into_iter()
        .chain(for_c.iter().flat_map(|p| ["--exclude", &p.name]))
        .collect();
    let stages = vec![
        Stage::new("rustfmt", || {
            cmd!(sh, "cargo fmt --all --check").run()?;
            Ok(cmd!(sh, "cargo fmt --all --check --manifest-path boards/Cargo.toml").run()?)
        }),
        Stage::new("boards", || {
            let targets: Vec<&str> =
                Board::EMULATED.into_iter().filter_map(Board::target).collect();
            let (flags, directory) =
                (targets.iter().flat_map(|t| ["--target", t]), target_dir().join("boards"));
            let clippy = cmd!(
                sh,
                "cargo clippy --manifest-path boards/Cargo.toml --target-dir {directory} {flags...} -- --deny=warnings"
            );
            Ok(clippy.envs(sysroot::ensure(&targets)?).run()?)
        }),
        Stage::new("firmware", || {
            let targets = ["thumbv7em-none-eabihf", "riscv32imac-unknown-none-elf"];
            let env = sysroot::ensure(&targets)?;
            for (target, program) in targets.into_iter().zip(["rtic", "counters"]) {
                let args = ["--target", target, "--lib", "--bin", "embassy", "--bin", program];
                lint_apart(sh, "timer/firmware", &args, &env)?;
            }
            Ok(())
        }),
        Stage::new("ports", || {
            let target = "thumbv7em-none-eabihf";
            let args = ["--target", target, "--lib", "--examples"];
            lint_apart(sh, "ports/freertos/pstat", &args, &sysroot::ensure(&[target])?)?;
            // Its test builds the same tools for the host, in this profile.
            let args = ["--release", "--all-features", "--target", "riscv64gc-unknown-none-elf"];
            lint_apart(sh, "ports/arceos", &args, &crate::kernel::arceos_environment(4)?)
        }),
        Stage::new("rsmpi", || lint_apart(sh, "mpir-status/examples/rsmpi", &[], &Vec::new())),
        Stage::new("loom-models", || {
            let (directory, models) = (target_dir().join("loom"), crate::test::MODELLED);
            let clippy = cmd!(
                sh,
                "cargo clippy --lib --profile test --target-dir {directory} {models...} -- --deny=warnings"
            );
            Ok(clippy.env("RUSTFLAGS", "--cfg loom").run()?)
        }),
        Stage::new("simulation", || {
            let directory = target_dir().join("simulation");
            let clippy = cmd!(
                sh,
                "cargo clippy --target-dir {directory} --package bomp-backend -- --deny=warnings"
            );
            Ok(clippy.env("RUSTFLAGS", "--cfg simulation -Copt-level=2").run()?)
        }),
        Stage::new("clippy", || {
            cmd!(sh, "cargo clippy {others...} --all-targets -- --deny=warnings").run()?;
            for Package { name, .. } in for_c {
                cmd!(
                    sh,
                    "cargo clippy --package {name} --all-features --config profile.dev.panic='\"abort\"'
                        -- --deny=warnings"
                )
                .run()?;
            }
            Ok(())
        }),
        Stage::new("rustdoc", || {
            Ok(cmd!(sh, "cargo doc {others...} --no-deps")
                .env("RUSTDOCFLAGS", "--deny=warnings")
                .run()?)
        }),
        Stage::new("clang-format", || {
            let files = files(sh, &["*.c", "*.h", "*.cc"])?;
            let check = cmd!(sh, "clang-format --dry-run --Werror {files...}");
            Ok(check.quiet().run()?)
        }),
        Stage::new("cppcheck", || {
            let files = files(sh, &["*.c"])?;
            // The tests' programs are never built with their assertions off.
            let flags = "--quiet --error-exitcode=1 --enable=warning,portability --inline-suppr --suppress=assertWithSideEffect --suppress=assignmentInAssert";
            Ok(cmd!(sh, "cppcheck").args(flags.split(' ')).args(files).quiet().run()?)
        }),
        Stage::new("shellcheck", || {
            let files = files(sh, &["*.sh", ".ci/run"])?;
            Ok(cmd!(sh, "shellcheck {files...}").run()?)
        }),
    ];
    options.stages.run(stages, Some(""))
}

/// Runs rustfmt and clippy on a package that is in no workspace. Its test shares what this builds.
fn lint_apart(sh: &Shell, folder: &str, args: &[&str], env: &sysroot::Env) -> Result<()> {
    let directory = target_dir().join(folder.rsplit('/').next().unwrap_or(folder));
    cmd!(sh, "cargo fmt --check --manifest-path {folder}/Cargo.toml").run()?;
    let clippy = cmd!(
        sh,
        "cargo clippy --manifest-path {folder}/Cargo.toml --target-dir {directory} {args...}
            -- --deny=warnings"
    );
    Ok(clippy.envs(env.iter().cloned()).run()?)
}

/// The project's files that match, committed or not.
fn files(sh: &Shell, patterns: &[&str]) -> Result<Vec<String>> {
    let list =
        cmd!(sh, "git ls-files -z --cached --others --exclude-standard {patterns...}").read()?;
    Ok(list.split_terminator('\0').filter(|file| sh.path_exists(file)).map(String::from).collect())
}
