//! The directory that the parts share, and its headers.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::Shell;

use crate::workspace::{lock, target_dir};

/// `target/dist`.
pub fn directory() -> PathBuf {
    target_dir().join("dist")
}

/// Copies the headers into it.
pub(super) fn headers(sh: &Shell) -> Result<()> {
    let include = directory().join("include");
    let _lock = lock(&include)?;
    for (directory, name) in [("bomp/omp/include", "omp.h"), ("bomp/embed/include", "bomp.h")] {
        // Left alone if it is current, as a compiler may be reading it.
        let text = sh.read_file(Path::new(directory).join(name))?;
        if sh.read_file(include.join(name)).ok().as_ref() != Some(&text) {
            sh.write_file(include.join(name), text)?;
        }
    }
    Ok(())
}
