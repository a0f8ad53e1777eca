//! The benchmark's tables, on standard output and in a file.

use std::cell::RefCell;
use std::fmt::{self, Write as _};
use std::fs::File;
use std::io::Write as _;
use std::path::Path;

use anyhow::{Context, Result};
use xshell::cmd;

use super::samples::{Figure, Samples};
use crate::workspace::shell;

/// One row's figures for one runtime.
#[derive(Clone)]
pub(super) struct Times {
    pub(super) elapsed: Samples,
    pub(super) processor: Samples,
}

pub(super) struct Report {
    /// Keel, and then its peers.
    runtimes: Vec<&'static str>,
    /// Whether rows have figures for another build after those.
    has_other: bool,
    file: Option<File>,
    table: RefCell<String>,
    text: RefCell<String>,
    samples: RefCell<String>,
}

impl Report {
    pub(super) fn new(
        runtimes: Vec<&'static str>,
        has_other: bool,
        path: Option<&Path>,
    ) -> Result<Self> {
        let create = |path: &Path| {
            File::create(path).with_context(|| format!("cannot write {}", path.display()))
        };
        let (table, text, samples) = Default::default();
        Ok(Self { runtimes, has_other, file: path.map(create).transpose()?, table, text, samples })
    }

    pub(super) fn line(&self, text: impl fmt::Display) {
        println!("{text}");
        let _ = writeln!(self.text.borrow_mut(), "{text}");
    }

    /// Puts the hardware, the system and the compilers in the file. They leave out the machine's name.
    pub(super) fn describe_machine(&self) -> Result<()> {
        if self.file.is_some() {
            let sh = shell()?;
            let facts = [
                cmd!(sh, "uname -srm").read()?,
                cmd!(sh, "gcc --version").read()?.lines().take(1).collect(),
                cmd!(sh, "rustc --version").read()?,
                format!("Keel {}", env!("CARGO_PKG_VERSION")),
                format!("{} processors may be used", std::thread::available_parallelism()?),
                format!("load: {}", sh.read_file("/proc/loadavg")?),
                cmd!(sh, "lscpu").env("LC_ALL", "C").read()?,
            ];
            let _ = writeln!(
                self.text.borrow_mut(),
                "# Machine\n\n```\n{}\n```\n\n# Figures",
                facts.join("\n")
            );
        }
        Ok(())
    }

    /// Begins a table, whose heading comes with its first row.
    pub(super) fn table(&self, title: &str, extra: &[&str]) {
        let other = self.has_other.then_some("Time over the other build's");
        let columns =
            self.runtimes.iter().copied().chain(["Lead", "Processor time: Keel / that peer"]);
        let columns = Vec::from_iter(columns.chain(other).chain(extra.iter().copied()));
        let rule = "--:|".repeat(columns.len());
        self.table.replace(format!("\n| {title} | {} |\n|---|{rule}\n", columns.join(" | ")));
    }

    /// Adds a row, and returns how many times faster Keel is than the best of its peers.
    pub(super) fn row(&self, title: &str, times: &[Times], extra: &[String]) -> f64 {
        let (shown, others) = times.split_at(self.runtimes.len());
        let (keel, median) = (&shown[0], |times: &Times| times.elapsed.median());
        let best = shown[1..].iter().min_by(|a, b| median(a).total_cmp(&median(b))).unwrap_or(keel);
        let lead = median(best) / median(keel);
        let mut cells = Vec::from_iter(shown.iter().map(|times| times.elapsed.to_string()));
        cells.push(format!("{lead:.2}"));
        cells.push(format!(
            "{} / {}",
            Figure(keel.processor.median()),
            Figure(best.processor.median())
        ));
        let ratio = |other: &Times| keel.elapsed.paired(&other.elapsed, |own, other| own / other);
        cells.extend(others.iter().map(|other| ratio(other).to_string()));
        cells.extend_from_slice(extra);
        self.line(format_args!("{}| {title} | {} |", self.table.take(), cells.join(" | ")));
        for (runtime, Times { elapsed, processor }) in self.runtimes.iter().zip(shown) {
            self.keep(format_args!("{title}; {runtime}; elapsed"), elapsed);
            self.keep(format_args!("{title}; {runtime}; processor"), processor);
        }
        lead
    }

    /// Notes every sample of a measurement, for the file.
    pub(super) fn keep(&self, name: impl fmt::Display, samples: &Samples) {
        let figures = Vec::from_iter(samples.0.iter().map(|&figure| Figure(figure).to_string()));
        let _ = writeln!(self.samples.borrow_mut(), "{name}: {}", figures.join(" "));
    }

    pub(super) fn finish(&self) -> Result<()> {
        if let Some(mut file) = self.file.as_ref() {
            write!(file, "{}\n# Samples\n\n```\n{}```\n", self.text.take(), self.samples.take())?;
        }
        Ok(())
    }
}
