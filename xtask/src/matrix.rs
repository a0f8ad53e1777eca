//! `ci/targets.toml`: which crate is built for which target, with which features.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Deserialize;

use crate::workspace::read_toml;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Matrix {
    pub(crate) targets: BTreeMap<String, Target>,
    features: BTreeMap<String, String>,
    pub(crate) crates: BTreeMap<String, Crate>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Target {
    tags: BTreeSet<String>,
    pub(crate) gnu: Option<String>,
    pub(crate) qemu: Option<String>,
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Crate {
    features: BTreeMap<String, String>,
    needs: BTreeMap<String, Vec<String>>,
    pub(crate) skip: BTreeMap<String, String>,
    host: Option<Vec<String>>,
    pub(crate) emulated: Option<Vec<String>>,
}

/// Targets, under the features that they are all built with.
pub(crate) type Builds<'a> = BTreeMap<BTreeSet<&'a str>, Vec<&'a str>>;

impl Target {
    pub(crate) fn has(&self, tag: &str) -> bool {
        self.tags.contains(tag)
    }
}

impl Matrix {
    pub(crate) fn load() -> Result<Self> {
        read_toml("ci/targets.toml")
    }

    /// The arguments with which a package is tested and measured on the host.
    pub(crate) fn host_args(&self, package: &str) -> Vec<String> {
        let own = self.crates.get(package).and_then(|c| c.host.clone());
        own.unwrap_or_else(|| vec!["--all-features".to_owned()])
    }

    /// How to build a crate for each of `targets` with those of `features` that apply there.
    pub(crate) fn builds<'a>(
        &'a self,
        krate: &'a Crate,
        features: &[&'a str],
        targets: &[&'a str],
    ) -> Builds<'a> {
        let mut builds = Builds::new();
        for &name in targets {
            let target = &self.targets[name];
            if krate.skip.keys().any(|tag| target.has(tag)) {
                continue;
            }
            let applies = |feature: &&str| {
                let tag = krate.features.get(*feature).or(self.features.get(*feature));
                tag.is_none_or(|tag| target.has(tag))
            };
            let needed = krate.needs.iter().filter(|(tag, _)| target.has(tag));
            let set = needed
                .flat_map(|(_, features)| features.iter().map(String::as_str))
                .chain(features.iter().copied().filter(applies))
                .collect();
            builds.entry(set).or_default().push(name);
        }
        builds
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn features_follow_the_tags() {
        let matrix: Matrix = toml::from_str(
            r#"
            targets = { big.tags = ["std"], small.tags = ["no-cas"], odd.tags = ["odd"] }
            features = { std = "std" }
            crates.a = { needs.no-cas = ["lock"], skip.odd = "too odd" }
            "#,
        )
        .unwrap();
        let builds =
            matrix.builds(&matrix.crates["a"], &["std", "alloc"], &["big", "small", "odd"]);
        let expected = Builds::from([
            (["alloc", "std"].into(), vec!["big"]),
            (["alloc", "lock"].into(), vec!["small"]),
        ]);
        assert_eq!(builds, expected);
    }
}
