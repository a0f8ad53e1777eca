//! Standard libraries for other targets: rustup's where it can fetch them, else built here.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use xshell::cmd;

use crate::process::{limited, read};
use crate::setup::{conda_client, install_conda};
use crate::workspace::{cache, lock, shell};

/// Variables to set for cargo.
pub type Env = Vec<(String, String)>;

/// What a target's sysroot holds.
#[derive(Clone, Copy, PartialEq)]
enum Contents {
    Core,
    Std,
    /// Enough of `core` to check types, for a target that nothing here can link.
    Metadata,
}

impl Contents {
    fn of(target: &str) -> Self {
        if target.contains("-linux-") && !target.ends_with("-none") {
            Self::Std
        } else if target.ends_with("-aix") {
            Self::Metadata
        } else {
            Self::Core
        }
    }
}

/// The name of one of cargo's settings for a target, as a variable.
pub fn target_variable(target: &str, key: &str) -> String {
    format!("CARGO_TARGET_{target}_{key}").replace(['-', '.'], "_").to_uppercase()
}

/// Provides the standard library of each target, and returns what cargo needs to find them.
pub fn ensure(targets: &[&str]) -> Result<Env> {
    let toolchain = toolchain()?;
    let private = cache().join("sysroot").join(version()?);
    let absent = || -> Vec<&str> {
        let is_absent = |target: &&str| {
            !libraries(&toolchain, target).exists() && !libraries(&private, target).exists()
        };
        targets.iter().copied().filter(is_absent).collect()
    };
    if !absent().is_empty() {
        let _lock = lock(&private)?;
        for target in absent() {
            // No one ships a library for AIX.
            if Contents::of(target) != Contents::Metadata {
                rustup_add("target", target);
            }
        }
        for contents in [Contents::Core, Contents::Std, Contents::Metadata] {
            let mut group = absent();
            group.retain(|target| Contents::of(target) == contents);
            if !group.is_empty() {
                build(&private, &group, contents)?;
            }
        }
    }
    // Cargo splits this variable at spaces, and has no encoded form of it.
    let flag = format!("--sysroot={}", private.display());
    let env: Env = targets
        .iter()
        .filter(|target| !libraries(&toolchain, target).exists())
        .map(|target| (target_variable(target, "RUSTFLAGS"), flag.clone()))
        .collect();
    anyhow::ensure!(
        env.is_empty() || !flag.contains(char::is_whitespace),
        "cargo cannot use {}: set KEEL_CACHE to a path with no spaces",
        private.display()
    );
    Ok(env)
}

/// Provides the standard library's source, and returns what `cargo -Zbuild-std` needs.
pub fn source() -> Result<Env> {
    const LIBRARY: &str = "lib/rustlib/src/rust/library";
    let version = version()?;
    let own = toolchain()?.join(LIBRARY);
    let prefix = cache().join(format!("conda/rust-src-{version}"));
    if !own.exists() && !prefix.exists() {
        rustup_add("component", "rust-src");
    }
    let mut env = vec![("RUSTC_BOOTSTRAP".to_owned(), "1".to_owned())];
    if !own.exists() {
        install_conda(&prefix, &[format!("rust-src={version}")], &["--no-deps"])?;
        let library = prefix.join(LIBRARY).display().to_string();
        env.push(("__CARGO_TESTS_ONLY_SRC_ROOT".to_owned(), library));
    }
    Ok(env)
}

/// What `cfg` says of a target, a line each, unstable keys included.
pub fn facts(target: &str) -> Result<String> {
    let mut rustc = std::process::Command::new("rustc");
    read(rustc.args(["--print", "cfg", "--target", target]).env("RUSTC_BOOTSTRAP", "1")).map_err(
        |_| {
            anyhow::anyhow!("Rust has no target {target:?}: `rustc --print target-list` names them")
        },
    )
}

/// The target that rustc itself runs on.
pub fn host() -> Result<String> {
    let sh = shell()?;
    Ok(cmd!(sh, "rustc --print host-tuple").read()?)
}

/// The directory of `rust-lld` and `rust-objcopy`.
pub fn tools() -> Result<PathBuf> {
    Ok(libraries(&toolchain()?, &host()?).with_file_name("bin"))
}

fn toolchain() -> Result<PathBuf> {
    let sh = shell()?;
    Ok(cmd!(sh, "rustc --print sysroot").read()?.into())
}

fn version() -> Result<String> {
    let sh = shell()?;
    let line = cmd!(sh, "rustc --version").read()?;
    let version = line.split(' ').nth(1).context("rustc gave no version")?;
    Ok(version.to_owned())
}

fn libraries(sysroot: &Path, target: &str) -> PathBuf {
    sysroot.join("lib/rustlib").join(target).join("lib")
}

/// Asks rustup, unless it has already failed once.
fn rustup_add(kind: &str, name: &str) {
    // Relaxed: the flag only saves time, and guards no data.
    static FAILED: AtomicBool = AtomicBool::new(false);
    if FAILED.load(Ordering::Relaxed) {
        return;
    }
    eprintln!("set-up: rustup {kind} add {name}");
    // Behind some firewalls it waits for ever, so it gets little time where conda can stand in.
    let limit = Duration::from_secs(if conda_client().is_some() { 20 } else { 900 });
    if read(limited("rustup", limit).args([kind, "add", name])).is_err() {
        eprintln!("set-up: rustup did not deliver; going on without it");
        FAILED.store(true, Ordering::Relaxed);
    }
}

/// Builds the libraries as the dependencies of an empty crate, and copies them into `sysroot`.
fn build(sysroot: &Path, targets: &[&str], contents: Contents) -> Result<()> {
    let env = source()?;
    eprintln!(
        "set-up: building the standard library for {} in {}",
        targets.join(", "),
        sysroot.display()
    );
    let (verb, crates, extension) = match contents {
        Contents::Core => ("build", "core,alloc", "rlib"),
        Contents::Std => ("build", "std,test", "rlib"),
        Contents::Metadata => ("check", "core,alloc", "rmeta"),
    };
    let sh = shell()?;
    let scratch = tempfile::tempdir()?;
    sh.change_dir(scratch.path());
    let manifest = "[package]\nname = 'empty'\nedition = '2024'\n[workspace]\n";
    sh.write_file("Cargo.toml", manifest)?;
    sh.write_file("src/lib.rs", "#![no_std]\n")?;
    let flags = targets.iter().flat_map(|target| ["--target", target]);
    cmd!(sh, "cargo {verb} --release --target-dir target -Zbuild-std={crates} {flags...}")
        .envs(env)
        .quiet()
        .run()?;
    for target in targets {
        // Filled beside its place and then renamed, so that an interrupted copy is never used.
        let finished = libraries(sysroot, target);
        let partial = sh.create_dir(finished.with_extension("partial"))?;
        for file in sh.read_dir(format!("target/{target}/release/deps"))? {
            if file.extension().is_some_and(|e| e == extension) {
                sh.copy_file(file, &partial)?;
            }
        }
        std::fs::rename(partial, finished)?;
    }
    Ok(())
}
