//! The directory that the parts share, and its headers.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::workspace::{lock, target_dir};

/// `target/dist`.
pub fn directory() -> PathBuf {
    target_dir().join("dist")
}

/// Builds a package and returns the directory of its files. Cargo has a build directory of its
/// own for this, as it would put those of the profile `dist` in `target/dist`.
pub(super) fn build(sh: &Shell, package: &str, profile: &str) -> Result<PathBuf> {
    build_with(sh, package, profile, &[])
}

/// The same, with options for the compiler that come after the user's own.
pub(super) fn build_with(
    sh: &Shell,
    package: &str,
    profile: &str,
    options: &[&str],
) -> Result<PathBuf> {
    let ship = target_dir().join("ship");
    let flags = format!("{} {}", sh.var("RUSTFLAGS").unwrap_or_default(), options.join(" "));
    cmd!(sh, "cargo build --package {package} --profile {profile} --target-dir {ship}")
        .envs((!options.is_empty()).then_some(("RUSTFLAGS", flags)))
        .quiet()
        .run()?;
    Ok(ship.join(profile))
}

/// Copies the headers into it.
pub(super) fn headers(sh: &Shell) -> Result<()> {
    let include = directory().join("include");
    let _lock = lock(&include)?;
    for (directory, name) in [
        ("bomp/omp/include", "omp.h"),
        ("bomp/omp/include", "omp-tools.h"),
        ("bomp/embed/include", "bomp.h"),
    ] {
        // Left alone if it is current, as a compiler may be reading it.
        let text = sh.read_file(Path::new(directory).join(name))?;
        if sh.read_file(include.join(name)).ok().as_ref() != Some(&text) {
            sh.write_file(include.join(name), text)?;
        }
    }
    Ok(())
}
