//! Installs what `ci/packages.toml` lists for a need, and nothing that is already there.

mod debian;
mod source;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;
pub(crate) use source::download_source;
use xshell::cmd;

use crate::process::{exists, show};
use crate::workspace::{cache, lock, read_toml, shell};

const LIST: &str = "ci/packages.toml";

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Need {
    programs: BTreeMap<String, String>,
    debian: Vec<String>,
    conda: Vec<String>,
    conda_tests: Vec<String>,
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

/// Meets several needs, with one run of the system's package manager.
pub fn ensure_all(names: &[String]) -> Result<()> {
    meet(&read_toml(LIST)?, &Vec::from_iter(names.iter().map(String::as_str)))
}

/// Meets those of `names` that are listed, with one run of the system's package manager. What only
/// their `conda_tests` need is left out.
pub fn ensure_listed(names: impl IntoIterator<Item = String>) -> Result<()> {
    let mut needs: Needs = read_toml(LIST)?;
    for need in needs.values_mut().filter(|need| !need.conda_tests.is_empty()) {
        need.conda.clear();
    }
    let names: Vec<&str> =
        names.into_iter().filter_map(|name| Some(needs.get_key_value(&name)?.0.as_str())).collect();
    meet(&needs, &names)
}

/// Parts of the names of those tests of a stage that need conda-forge.
pub(crate) fn conda_tests(stage: &str) -> Result<Vec<String>> {
    Ok(read_toml::<Needs>(LIST)?.remove(stage).unwrap_or_default().conda_tests)
}

fn meet(needs: &Needs, names: &[&str]) -> Result<()> {
    let wanted = closure(needs, names)?;
    let mut debian = debian::Wanted::default();
    for need in wanted.values() {
        debian.packages.extend(need.debian.iter().map(String::as_str));
        debian.programs.extend(need.programs.iter().map(|(name, package)| (&**name, &**package)));
    }
    debian.provide()?;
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

/// The program that installs conda packages, if there is one.
pub(crate) fn conda_client() -> Option<&'static str> {
    ["micromamba", "mamba", "conda"].into_iter().find(|client| exists(client))
}

/// Makes `prefix` a conda environment with these conda-forge packages.
pub(crate) fn install_conda(prefix: &Path, packages: &[String], flags: &[&str]) -> Result<()> {
    install_once(prefix, packages, |list| {
        let client = conda_client().with_context(|| {
            format!(
                "{list} must come from conda-forge. Put micromamba (a single file that needs \
                     no root), mamba or conda on the PATH, then try again"
            )
        })?;
        let sh = shell()?;
        show(Command::from(cmd!(
            sh,
            "{client} create --yes --quiet --prefix {prefix} --override-channels
                --channel conda-forge {flags...} {packages...}"
        )))
    })
}

fn install_cargo(prefix: &Path, packages: &[String]) -> Result<()> {
    install_once(prefix, packages, |_| {
        let sh = shell()?;
        show(Command::from(cmd!(
            sh,
            "cargo install --locked --debug --root {prefix} {packages...}"
        )))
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
}
