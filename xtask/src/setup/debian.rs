//! Debian's packages. None that is installed is ever removed or downgraded: a program whose package
//! would take that is unpacked into the cache instead.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::io::{IsTerminal, stdin};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use xshell::cmd;

use crate::process::{exists, read, show};
use crate::workspace::{cache, lock, shell, unpacked_programs};

/// Makes apt fail where it would remove or downgrade, whatever the machine's own settings allow.
const HARMLESS_INSTALL: [&str; 7] = [
    "install",
    "--yes",
    "--no-install-recommends",
    "--no-remove",
    "--option=APT::Get::allow-downgrades=false",
    "--option=APT::Get::force-yes=false",
    "--option=APT::Get::AutomaticRemove=false",
];

/// What is wanted of Debian.
#[derive(Default)]
pub(super) struct Wanted<'a> {
    /// Packages of headers, libraries or data.
    pub(super) packages: BTreeSet<&'a str>,
    /// Programs, each with the package that has it.
    pub(super) programs: BTreeMap<&'a str, &'a str>,
}

impl<'a> Wanted<'a> {
    /// The packages that would supply what is absent.
    fn missing(&self) -> Result<BTreeSet<&'a str>> {
        let mut missing = self.packages.clone();
        if !missing.is_empty() && exists("dpkg-query") {
            let (sh, packages) = (shell()?, &self.packages);
            let format = "${Package} ${db:Status-Status}\n";
            let states = cmd!(sh, "dpkg-query --show --showformat {format} {packages...}")
                .ignore_status()
                .ignore_stderr()
                .read()?;
            for installed in states.lines().filter_map(|line| line.strip_suffix(" installed")) {
                missing.remove(installed);
            }
        }
        let absent = self.programs.iter().filter(|(program, _)| !exists(program));
        missing.extend(absent.map(|(_, &package)| package));
        Ok(missing)
    }

    /// Supplies what is absent.
    pub(super) fn provide(&self) -> Result<()> {
        let missing = self.missing()?;
        if missing.is_empty() {
            return Ok(());
        }
        if !exists("dpkg-query") {
            let list = Vec::from_iter(missing).join(" ");
            eprintln!("set-up: this is not Debian; assuming that you have the likes of: {list}");
            return Ok(());
        }
        let _lock = lock(&cache().join("apt"))?;
        // Another process may have supplied them while this one waited.
        let missing = Vec::from_iter(self.missing()?);
        if missing.is_empty() {
            return Ok(());
        }
        eprintln!("set-up: fetching Debian packages: {}", missing.join(" "));
        if show(apt_as_root().arg("update")).is_err() {
            eprintln!("set-up: cannot update apt's lists; going on with those that it has");
        }
        let (harmless, conflicting) = partition(&missing);
        if !harmless.is_empty() {
            let list = harmless.join(" ");
            show(apt_as_root().args(HARMLESS_INSTALL).args(harmless)).context(advice(&list))?;
        }
        conflicting.into_iter().try_for_each(|package| self.unpack(package))
    }

    /// Unpacks a package with the dependencies that the system lacks, and makes a launcher for each
    /// of its programs that is wanted.
    fn unpack(&self, package: &str) -> Result<()> {
        let plan = read(apt().args(["--simulate", "install", "--no-install-recommends", package]))
            .with_context(|| advice(package))?;
        let planned = |action: &str| -> Vec<&str> {
            plan.lines().filter_map(|line| line.strip_prefix(action)?.split(' ').next()).collect()
        };
        let harm = match planned("Remv ").join(" ") {
            removed if removed.is_empty() => "conflict with other packages".to_owned(),
            removed => format!("remove {removed}"),
        };
        ensure!(
            !self.packages.contains(package),
            "{package} is needed, but installing it would {harm}. Set-up leaves that choice to you"
        );
        let (sh, tree) = (shell()?, cache().join("debian").join(package));
        eprintln!("set-up: installing {package} would {harm}; unpacking it in {}", tree.display());
        let downloads = tempfile::tempdir()?;
        read(apt().arg("download").args(planned("Inst ")).current_dir(&downloads))?;
        sh.create_dir(&tree)?;
        for archive in sh.read_dir(&downloads)? {
            cmd!(sh, "dpkg-deb --extract {archive} {tree}").quiet().run()?;
        }
        let launchers = sh.create_dir(unpacked_programs())?;
        for (program, _) in self.programs.iter().filter(|(_, owner)| **owner == package) {
            ensure!(tree.join("usr/bin").join(program).exists(), "{package} has no {program}");
            // Renamed into place last: other processes take it to mean that all is there.
            let partial = tree.join("launcher");
            fs::write(&partial, launcher(package, program))?;
            fs::set_permissions(&partial, Permissions::from_mode(0o755))?;
            fs::rename(partial, launchers.join(program))?;
        }
        Ok(())
    }
}

/// A script that runs an unpacked program on its unpacked libraries, wherever the cache is.
fn launcher(package: &str, program: &str) -> String {
    format!(
        r#"#!/bin/sh
tree=${{0%/*}}/../debian/{package}
for directory in "$tree"/lib/*-linux-* "$tree"/usr/lib/*-linux-* "$tree"/usr/lib; do
    LD_LIBRARY_PATH=$directory${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}
done
export LD_LIBRARY_PATH
exec "$tree/usr/bin/{program}" "$@"
"#
    )
}

/// Those packages that apt can install together with no harm, and the others.
fn partition<'a>(packages: &[&'a str]) -> (Vec<&'a str>, Vec<&'a str>) {
    let is_harmless =
        |set: &[&str]| read(apt().arg("--simulate").args(HARMLESS_INSTALL).args(set)).is_ok();
    if is_harmless(packages) {
        return (packages.to_vec(), Vec::new());
    }
    let (mut harmless, mut conflicting) = (Vec::new(), Vec::new());
    for &package in packages {
        harmless.push(package);
        if !is_harmless(&harmless) {
            conflicting.extend(harmless.pop());
        }
    }
    (harmless, conflicting)
}

fn advice(packages: &str) -> String {
    format!(
        "cannot install packages. Have this run, then try again:\n\n    \
         sudo apt-get update && sudo apt-get install --no-remove --no-install-recommends \
         {packages}\n"
    )
}

/// `apt-get` with the user's own rights.
fn apt() -> Command {
    let mut command = Command::new("apt-get");
    command.arg("--quiet").env("LC_ALL", "C");
    command
}

fn apt_as_root() -> Command {
    let words: &[&str] = if rustix::process::geteuid().is_root() {
        &["env"]
    } else if stdin().is_terminal() {
        &["sudo", "env"]
    } else {
        &["sudo", "--non-interactive", "env"]
    };
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet"]);
    // Whoever else is installing need not share the cache and its lock.
    command.arg("--option=DPkg::Lock::Timeout=600");
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_absent_is_missing() {
        let wanted = Wanted {
            packages: ["dpkg", "keel-no-such-package"].into(),
            programs: [("sh", "keel-has-sh"), ("keel-no-such-program", "keel-has-it")].into(),
        };
        let missing = Vec::from_iter(wanted.missing().unwrap());
        assert_eq!(missing, ["keel-has-it", "keel-no-such-package"]);
    }
}
