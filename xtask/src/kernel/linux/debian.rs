//! Debian's kernel, its headers and BusyBox, unpacked in the cache. Nothing is installed.

use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::cmd;

use crate::process::read;
use crate::workspace::{cache, lock, shell};

/// The smallest of Debian's kernels, and the quickest to boot.
const FLAVOUR: &str = "cloud-amd64";

#[derive(Debug)]
pub(super) struct Packages {
    tree: PathBuf,
    /// As `uname -r` gives it.
    release: String,
}

/// The packages with a prefix that one depends on.
fn dependencies(package: &str, prefixes: &[&str]) -> Result<Vec<String>> {
    let sh = shell()?;
    let listing = cmd!(sh, "apt-cache depends --important {package}").env("LC_ALL", "C");
    let listing = read(&mut listing.into()).context("run `sudo apt-get update`, then try again")?;
    let names = listing.lines().filter_map(|line| line.trim().strip_prefix("Depends: "));
    Ok(names
        .filter(|name| prefixes.iter().any(|p| name.starts_with(p)))
        .map(String::from)
        .collect())
}

impl Packages {
    pub(super) fn fetch() -> Result<Self> {
        let (sh, tree) = (shell()?, cache().join("kernels/linux"));
        let _lock = lock(&cache().join("kernels"))?;
        if !tree.exists() {
            let image = dependencies(&format!("linux-image-{FLAVOUR}"), &["linux-image-"])?.pop();
            let image = image.context("apt knows no kernel: run `sudo apt-get update`")?;
            let (release, headers) =
                (image.replace("linux-image-", ""), image.replace("image", "headers"));
            let mut packages = dependencies(&headers, &["linux-headers-", "linux-kbuild-"])?;
            packages.extend([image, headers.clone(), "busybox-static".into()]);
            eprintln!("set-up: unpacking {} in {}", packages.join(" "), tree.display());
            let scratch = tempfile::tempdir_in(cache())?;
            sh.change_dir(scratch.path());
            read(&mut cmd!(sh, "apt-get --quiet download {packages...}").into())
                .context("run `sudo apt-get update`, then try again")?;
            for archive in sh.read_dir(".")? {
                cmd!(sh, "dpkg-deb --extract {archive} tree").quiet().run()?;
            }
            sh.remove_path("tree/lib/modules")?;
            // It names the common headers where they would have been installed.
            let makefile = format!("tree/usr/src/{headers}/Makefile");
            let moved = format!("{}/usr/src/", tree.display());
            sh.write_file(&makefile, sh.read_file(&makefile)?.replace("/usr/src/", &moved))?;
            sh.write_file("tree/release", release)?;
            std::fs::rename(scratch.path().join("tree"), &tree)?;
        }
        Ok(Self { release: sh.read_file(tree.join("release"))?, tree })
    }

    pub(super) fn kernel(&self) -> PathBuf {
        self.tree.join(format!("boot/vmlinuz-{}", self.release))
    }

    pub(super) fn headers(&self) -> PathBuf {
        self.tree.join(format!("usr/src/linux-headers-{}", self.release))
    }

    pub(super) fn busybox(&self) -> PathBuf {
        self.tree.join("bin/busybox")
    }
}
