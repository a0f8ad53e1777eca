//! Where things are: the checkout, its packages, its build directory and the cache.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustix::fs::{FlockOperation, flock};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use xshell::{Shell, cmd};

/// The top of the checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the checkout")
}

/// Cargo's build directory.
pub fn target_dir() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// Where downloads and what is built from them are kept: `$KEEL_CACHE`, or `~/.cache/keel`.
pub fn cache() -> PathBuf {
    match env::var_os("KEEL_CACHE").filter(|path| !path.is_empty()) {
        Some(path) => root().join(path),
        None => env::home_dir().unwrap_or_else(target_dir).join(".cache/keel"),
    }
}

/// Where set-up puts the programs that it may not install.
pub(crate) fn unpacked_programs() -> PathBuf {
    cache().join("bin")
}

/// The `PATH` for tools: the user's, and then the programs that set-up has unpacked.
pub fn search_path() -> OsString {
    let mut path = env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    path.push(":");
    path.push(unpacked_programs());
    path
}

/// A shell at the top of the checkout, whose commands are told where the cache is.
pub fn shell() -> Result<Shell> {
    let sh = Shell::new()?;
    sh.change_dir(root());
    sh.set_var("KEEL_CACHE", cache());
    sh.set_var("PATH", search_path());
    Ok(sh)
}

/// Keeps other threads and processes out of `directory`, which it creates, until dropped.
pub fn lock(directory: &Path) -> Result<File> {
    let locked = || -> std::io::Result<File> {
        fs::create_dir_all(directory)?;
        let file = File::open(directory)?;
        flock(&file, FlockOperation::LockExclusive)?;
        Ok(file)
    };
    locked().with_context(|| format!("cannot lock {}", directory.display()))
}

/// Writes a file unless it has these contents, so that what is built from it stays current. It is
/// renamed into place, as another process may be reading it.
pub fn write_if_changed(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == contents.as_ref()) {
        return Ok(());
    }
    let partial = path.with_extension(format!("partial-{}", std::process::id()));
    shell()?.write_file(&partial, contents)?;
    Ok(fs::rename(partial, path)?)
}

/// Reads a TOML file of the checkout.
pub fn read_toml<T: DeserializeOwned>(path: &str) -> Result<T> {
    toml::from_str(&shell()?.read_file(path)?).with_context(|| format!("cannot understand {path}"))
}

/// A member of the workspace.
#[derive(Debug, Deserialize)]
pub struct Package {
    /// Its name in the manifest.
    pub name: String,
    /// Its version.
    pub version: String,
    /// The oldest Rust that it supports.
    pub rust_version: Option<String>,
    /// Its features, and what each turns on.
    pub features: BTreeMap<String, Vec<String>>,
    /// What it depends on directly.
    pub dependencies: Vec<Dependency>,
    targets: Vec<Target>,
    publish: Option<Vec<String>>,
}

/// A dependency as its user's manifest states it.
#[derive(Debug, Deserialize)]
pub struct Dependency {
    /// The package depended on.
    pub name: String,
    /// `dev`, `build`, or none for an ordinary dependency.
    pub kind: Option<String>,
    /// Whether it takes a feature to turn it on.
    pub optional: bool,
}

#[derive(Debug, Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
}

impl Package {
    /// The names of its targets of one kind, such as `test` or `bench`.
    pub fn targets(&self, kind: &str) -> impl Iterator<Item = &str> {
        self.targets
            .iter()
            .filter(move |target| target.kind.iter().any(|k| k == kind))
            .map(|target| target.name.as_str())
    }

    /// Whether it is a library for C programs. Such a one has its own panic handler, so it cannot
    /// be built beside packages that turn on `std`.
    pub fn is_for_c(&self) -> bool {
        self.targets("staticlib").next().is_some()
    }

    /// Whether it is meant for a registry.
    pub fn is_published(&self) -> bool {
        self.publish.is_none()
    }
}

/// The members of the workspace.
pub fn packages() -> Result<Vec<Package>> {
    #[derive(Deserialize)]
    struct Metadata {
        packages: Vec<Package>,
    }
    let sh = shell()?;
    let json = cmd!(sh, "cargo metadata --no-deps --format-version 1").read()?;
    Ok(serde_json::from_str::<Metadata>(&json)?.packages)
}
