//! The `keel` command, with the library through which it directs the loader.

use std::path::PathBuf;

use anyhow::Result;

use super::link::{self, Libc};
use super::shared::libgomp;
use super::tree::{build, directory};
use crate::workspace::{lock, shell};

/// Builds the libraries that the command needs.
pub fn auditor() -> Result<()> {
    let (sh, private) = (shell()?, libgomp()?.join("keel"));
    let _lock = lock(&private)?;
    let archive = build(&sh, "keel-audit", "dist")?.join("libkeel_audit.a");
    let object = archive.with_file_name("audit.o");
    link::combine(&sh, Libc::Glibc, &[&archive], |name| name.starts_with("la_"), &object)?;
    link::shared(&sh, Libc::Glibc, &object, &[], &private.join("audit.so"))
}

/// Builds the command with those, and returns its path.
pub fn keel() -> Result<PathBuf> {
    auditor()?;
    let sh = shell()?;
    // Renamed into place, as the last one may be running.
    let built = build(&sh, "keel-cli", "release")?.join("keel");
    let (partial, command) =
        (built.with_extension("partial"), sh.create_dir(directory().join("bin"))?.join("keel"));
    sh.copy_file(built, &partial)?;
    std::fs::rename(partial, &command)?;
    Ok(command)
}
