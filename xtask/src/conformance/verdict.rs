//! What becomes of a test, and the lists of those that are left out.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::workspace::read_toml;

pub(super) enum Verdict {
    Passed,
    Failed(String),
    Skipped(String),
}

/// By board or release, and then by reason: the tests that are left out for it.
pub(super) struct Skips(BTreeMap<String, BTreeMap<String, Vec<String>>>);

impl Skips {
    pub(super) fn load() -> Result<Self> {
        read_toml("ci/skips.toml").map(Self)
    }

    /// Why the test whose name ends so is in one of these tables.
    pub(super) fn reason(&self, test: &str, tables: &[&str]) -> Option<&String> {
        let mut reasons = tables.iter().filter_map(|&table| self.0.get(table)).flatten();
        let is_listed =
            |name: &String| test.strip_suffix(name).is_some_and(|rest| rest.ends_with(['/', ':']));
        reasons.find(|(_, names)| names.iter().any(is_listed)).map(|(reason, _)| reason)
    }
}
