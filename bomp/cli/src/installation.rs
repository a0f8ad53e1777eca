//! The folder that this command is in, and the settings that put a program on its library.

use std::env;
use std::ffi::{CStr, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use keel_objects::{LIBRARY_VARIABLE, Object};
use memmap2::Mmap;

use crate::files::{map, shown};

const AUDITOR: &str = "lib/keel/audit.so";
/// The loader passes over an auditor whose path is this long.
const TOO_LONG: usize = 255;
/// Under an auditor, glibc sizes static thread-local storage before it has seen a program's libraries.
const TLS_TUNABLE: &str = "glibc.rtld.optional_static_tls";
/// The room that is left for those of programs that are not known beforehand. jemalloc takes 3 KiB.
const SPARE_TLS: u64 = 4096;

/// The name of a variable of the environment.
pub(crate) fn variable(name: &CStr) -> &OsStr {
    OsStr::from_bytes(name.to_bytes())
}

pub(crate) struct Installation {
    library: PathBuf,
    auditor: PathBuf,
    bytes: Mmap,
    /// This machine's dynamic loader.
    pub(crate) loader: PathBuf,
}

/// The auditors that are set, other than Keel's.
fn other_auditors() -> Vec<PathBuf> {
    let list = env::var_os("LD_AUDIT").unwrap_or_default();
    env::split_paths(&list)
        .filter(|path| !path.as_os_str().is_empty() && !path.ends_with(AUDITOR))
        .collect()
}

impl Installation {
    pub(crate) fn find() -> Result<Self> {
        let command = env::current_exe().context("cannot find where this command is")?;
        let top = command.ancestors().nth(2).unwrap_or(Path::new("/"));
        let (library, auditor) = (top.join("lib/libgomp.so.1"), top.join(AUDITOR));
        let read = |path: &Path| {
            let bytes = map(path).with_context(|| {
                format!(
                    "cannot read {}: keep `bin` beside `lib`, as `cargo xtask dist` makes them",
                    shown(path)
                )
            })?;
            ensure!(Object::parse(&bytes).is_some(), "{} is damaged", shown(path));
            Ok(bytes)
        };
        read(&auditor)?;
        let own = map(&command)?;
        let loader = Object::parse(&own)
            .and_then(|own| own.interpreter())
            .context("this command has no loader")?;
        Ok(Self {
            bytes: read(&library)?,
            library,
            auditor,
            loader: OsStr::from_bytes(loader).into(),
        })
    }

    /// Keel's library.
    pub(crate) fn library(&self) -> Object<'_> {
        Object::parse(&self.bytes).expect("`find` has parsed it")
    }

    /// Has a command and its children load Keel for any OpenMP runtime. Its libraries have so many bytes of
    /// thread-local data.
    pub(crate) fn switch_on(&self, command: &mut Command, thread_local: u64) -> Result<()> {
        let path = self.auditor.as_os_str().as_bytes();
        ensure!(
            path.len() < TOO_LONG && !path.contains(&b':') && !path.contains(&b'$'),
            "the loader cannot be given {}: move Keel to a path that is shorter than {TOO_LONG} bytes and has no `:` or `$`",
            shown(&self.auditor)
        );
        let auditors = [vec![self.auditor.clone()], other_auditors()].concat();
        command
            .env("LD_AUDIT", env::join_paths(auditors)?)
            .env(variable(LIBRARY_VARIABLE), &self.library);
        // Of two values the loader takes the later, so the user's own still counts.
        let mut tunables =
            OsString::from(format!("{TLS_TUNABLE}={}", thread_local.saturating_add(SPARE_TLS)));
        if let Some(others) = env::var_os("GLIBC_TUNABLES").filter(|others| !others.is_empty()) {
            tunables.extend([":".as_ref(), others.as_os_str()]);
        }
        command.env("GLIBC_TUNABLES", tunables);
        Ok(())
    }

    /// Undoes what a `keel run` around this command has done.
    pub(crate) fn switch_off(command: &mut Command) -> &mut Command {
        match env::join_paths(other_auditors()).ok().filter(|list| !list.is_empty()) {
            Some(list) => command.env("LD_AUDIT", list),
            None => command.env_remove("LD_AUDIT"),
        }
    }
}
