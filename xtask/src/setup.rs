//! Installs what `ci/packages.toml` lists for a need, and nothing that is already there.

use std::collections::BTreeMap;
use std::io::{IsTerminal, stderr, stdin};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use xshell::cmd;

use crate::process::exists;
use crate::workspace::{cache, lock, read_toml, shell};

const LIST: &str = "ci/packages.toml";

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct Need {
    debian: Vec<String>,
    conda: Vec<String>,
    cargo: Vec<String>,
    includes: Vec<String>,
}

type Needs = BTreeMap<String, Need>;

/// Meets a need, and returns the directory that holds its conda or cargo packages.
pub fn ensure(name: &str) -> Result<PathBuf> {
    let needs = read_toml(LIST)?;
    meet(&needs, &[name])?;
    Ok(prefix(name, &needs[name]))
}

/// Meets those of `names` that are listed, with one run of the system's package manager.
pub fn ensure_listed(names: impl IntoIterator<Item = String>) -> Result<()> {
    let needs: Needs = read_toml(LIST)?;
    let names: Vec<&str> =
        names.into_iter().filter_map(|name| Some(needs.get_key_value(&name)?.0.as_str())).collect();
    meet(&needs, &names)
}

fn meet(needs: &Needs, names: &[&str]) -> Result<()> {
    let wanted = closure(needs, names)?;
    let debian: Vec<&str> =
        wanted.values().flat_map(|need| need.debian.iter().map(String::as_str)).collect();
    install_debian(&debian)?;
    for (name, need) in wanted {
        let prefix = prefix(name, need);
        if !need.conda.is_empty() {
            install_conda(&prefix, &need.conda, &[])?;
        }
        if !need.cargo.is_empty() {
            install_cargo(&prefix, &need.cargo)?;
        }
    }
    Ok(())
}

/// The named needs and all that they include.
fn closure<'a>(needs: &'a Needs, names: &[&'a str]) -> Result<BTreeMap<&'a str, &'a Need>> {
    let mut found = BTreeMap::new();
    let mut pending = names.to_vec();
    while let Some(name) = pending.pop() {
        let need = needs.get(name).with_context(|| format!("{LIST} has no [{name}]"))?;
        if found.insert(name, need).is_none() {
            pending.extend(need.includes.iter().map(String::as_str));
        }
    }
    Ok(found)
}

fn prefix(name: &str, need: &Need) -> PathBuf {
    let kind = if need.conda.is_empty() && !need.cargo.is_empty() { "cargo" } else { "conda" };
    cache().join(kind).join(name)
}

/// Runs a command with its output on standard error: standard output belongs to users' programs.
fn show(command: impl Into<Command>) -> Result<()> {
    let mut command = command.into();
    let status = command.stdout(stderr()).status()?;
    ensure!(status.success(), "{command:?} failed");
    Ok(())
}

fn missing_debian(packages: &[&str]) -> Result<Vec<String>> {
    let sh = shell()?;
    let format = "${Package} ${db:Status-Status}\n";
    let states = cmd!(sh, "dpkg-query --show --showformat {format} {packages...}")
        .ignore_status()
        .ignore_stderr()
        .read()?;
    let installed: Vec<&str> =
        states.lines().filter_map(|line| line.strip_suffix(" installed")).collect();
    let mut missing: Vec<String> = packages
        .iter()
        .filter(|package| !installed.contains(package))
        .map(|&package| package.to_owned())
        .collect();
    missing.sort();
    missing.dedup();
    Ok(missing)
}

fn install_debian(packages: &[&str]) -> Result<()> {
    if packages.is_empty() {
        return Ok(());
    }
    if !exists("dpkg-query") {
        eprintln!(
            "set-up: this is not Debian; assuming that you have the likes of: {}",
            packages.join(" ")
        );
        return Ok(());
    }
    if missing_debian(packages)?.is_empty() {
        return Ok(());
    }
    let _lock = lock(&cache().join("apt"))?;
    let missing = missing_debian(packages)?;
    if missing.is_empty() {
        return Ok(());
    }
    let list = missing.join(" ");
    eprintln!("set-up: installing Debian packages: {list}");
    let advice = format!(
        "cannot install packages. Have this run, then try again:\n\n    \
         sudo apt-get update && sudo apt-get install --no-install-recommends {list}\n"
    );
    let sh = shell()?;
    let as_root: &[&str] = if rustix::process::geteuid().is_root() {
        &["env"]
    } else if stdin().is_terminal() {
        &["sudo", "env"]
    } else {
        &["sudo", "--non-interactive", "env"]
    };
    let apt = || {
        sh.cmd(as_root[0]).args(&as_root[1..]).args([
            "DEBIAN_FRONTEND=noninteractive",
            "apt-get",
            "--quiet",
        ])
    };
    let install = |consent: &[&str]| {
        show(apt().args(["install", "--no-install-recommends"]).args(consent).args(&missing))
    };
    let installed = show(apt().arg("update")).and_then(|()| {
        if stdin().is_terminal() {
            // A package can conflict with one of the user's. Then apt names it, and asks.
            install(&["--yes", "--no-remove"]).or_else(|_| install(&[]))
        } else {
            install(&["--yes"])
        }
    });
    if installed.is_err() {
        bail!(advice);
    }
    Ok(())
}

/// Runs `install` unless `prefix` already holds exactly these packages.
fn install_once(
    prefix: &Path,
    packages: &[String],
    install: impl FnOnce(&str) -> Result<()>,
) -> Result<()> {
    let sh = shell()?;
    let list = packages.join(" ");
    let stamp = prefix.join(".keel-packages");
    let is_current = || sh.read_file(&stamp).is_ok_and(|text| text == list);
    if is_current() {
        return Ok(());
    }
    let _lock = lock(prefix.parent().context("the cache has no parent")?)?;
    if !is_current() {
        eprintln!("set-up: installing {list} in {}", prefix.display());
        sh.remove_path(prefix)?;
        install(&list)?;
        sh.write_file(&stamp, &list)?;
    }
    Ok(())
}

/// Makes `prefix` a conda environment with these conda-forge packages.
pub(crate) fn install_conda(prefix: &Path, packages: &[String], flags: &[&str]) -> Result<()> {
    install_once(prefix, packages, |list| {
        let client = ["micromamba", "mamba", "conda"]
            .into_iter()
            .find(|client| exists(client))
            .with_context(|| {
                format!(
                    "{list} must come from conda-forge. Put micromamba (a single file that needs \
                     no root), mamba or conda on the PATH, then try again"
                )
            })?;
        let sh = shell()?;
        show(cmd!(
            sh,
            "{client} create --yes --quiet --prefix {prefix} --override-channels
                --channel conda-forge {flags...} {packages...}"
        ))
    })
}

fn install_cargo(prefix: &Path, packages: &[String]) -> Result<()> {
    install_once(prefix, packages, |_| {
        let sh = shell()?;
        show(cmd!(sh, "cargo install --locked --debug --root {prefix} {packages...}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_included_need_is_listed() {
        let needs: Needs = read_toml(LIST).unwrap();
        let names: Vec<&str> = needs.keys().map(String::as_str).collect();
        assert_eq!(closure(&needs, &names).unwrap().len(), needs.len());
    }

    #[test]
    fn only_absent_packages_are_missing() {
        let missing = missing_debian(&["dpkg", "keel-no-such-package"]).unwrap();
        assert_eq!(missing, ["keel-no-such-package"]);
    }
}
