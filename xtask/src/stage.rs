//! A command's work as named stages, which can be picked singly and are timed.

use std::time::Instant;

use anyhow::{Result, bail, ensure};

use crate::setup;

/// One named piece of work.
pub(crate) struct Stage<'a> {
    name: String,
    work: Box<dyn Fn() -> Result<()> + 'a>,
}

impl<'a> Stage<'a> {
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn new(name: impl Into<String>, work: impl Fn() -> Result<()> + 'a) -> Self {
        Self { name: name.into(), work: Box::new(work) }
    }
}

/// Which stages to run.
#[derive(clap::Args, Debug)]
pub(crate) struct Selection {
    /// Run only these stages
    #[arg(value_name = "STAGE")]
    names: Vec<String>,
    /// Name the stages and run none
    #[arg(long)]
    list: bool,
}

impl Selection {
    /// Whether the user asked for this stage by name.
    pub(crate) fn names(&self, stage: &str) -> bool {
        self.names.iter().any(|name| name == stage)
    }

    fn pick<'a>(&self, mut stages: Vec<Stage<'a>>) -> Result<Vec<Stage<'a>>> {
        let known: Vec<&str> = stages.iter().map(|stage| stage.name.as_str()).collect();
        if let Some(name) = self.names.iter().find(|n| !known.contains(&n.as_str())) {
            bail!("there is no stage {name:?}; there are: {}", known.join(", "));
        }
        stages.retain(|stage| self.names.is_empty() || self.names(&stage.name));
        Ok(stages)
    }

    /// Runs every chosen stage even if some fail, and prints how each went. With a prefix, it first
    /// meets the needs that are named by that prefix and a chosen stage.
    pub(crate) fn run(&self, stages: Vec<Stage<'_>>, need_prefix: Option<&str>) -> Result<()> {
        let stages = self.pick(stages)?;
        let names: Vec<&str> = stages.iter().map(|stage| stage.name.as_str()).collect();
        if self.list {
            println!("{}", names.join("\n"));
            return Ok(());
        }
        if let Some(prefix) = need_prefix {
            setup::ensure_listed(names.iter().map(|name| format!("{prefix}{name}")))?;
        }
        let mut summary = String::new();
        let mut failed = Vec::new();
        for Stage { name, work } in &stages {
            eprintln!("==> {name}");
            let start = Instant::now();
            let verdict = match work() {
                Ok(()) => "ok",
                Err(error) => {
                    eprintln!("error: {error:#}");
                    failed.push(name.as_str());
                    "FAILED"
                }
            };
            let seconds = start.elapsed().as_secs_f64();
            summary += &format!("{name:<24} {verdict:<6} {seconds:>7.1} s\n");
        }
        eprint!("\n{summary}");
        ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    fn selection(names: &[&str]) -> Selection {
        Selection { names: names.iter().map(|&name| name.into()).collect(), list: false }
    }

    #[test]
    fn a_failure_is_reported_after_the_other_stages_ran() {
        let ran = Cell::new(false);
        let stages = vec![
            Stage::new("first", || bail!("broken")),
            Stage::new("second", || {
                ran.set(true);
                Ok(())
            }),
        ];
        let error = selection(&[]).run(stages, None).unwrap_err();
        assert_eq!(error.to_string(), "failed: first");
        assert!(ran.get());
    }

    #[test]
    fn a_misspelt_stage_is_refused() {
        let stages = vec![Stage::new("first", || Ok(()))];
        let error = selection(&["frist"]).run(stages, None).unwrap_err();
        assert!(error.to_string().ends_with("there are: first"));
    }
}
