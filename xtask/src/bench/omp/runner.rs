//! The runtimes, and taking samples from them in turn.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use super::report::{Report, Times};
use super::samples::Samples;
use crate::board::{Board, Toolchain};
use crate::clang::{Cc, llvm_driver};
use crate::process::read;
use crate::setup;
use crate::workspace::root;

#[derive(clap::Args, Debug, Default)]
pub(in crate::bench) struct Options {
    /// Only the rows whose titles contain one of these, or a table: constructs, serial, balance, tracing or programs
    #[arg(value_name = "TEXT")]
    filters: Vec<String>,
    /// The compiler. Clang's code runs beside libomp, on its own ABI, and there is no table of programs
    #[arg(long, default_value = "gcc", ignore_case = true)]
    pub(super) cc: Cc,
    /// Processes for each figure [default: 21]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    rounds: Option<u16>,
    /// Draw the constructs in this SVG file
    #[arg(long, value_name = "FILE")]
    pub(super) chart: Option<PathBuf>,
    /// Write the machine, every figure and every sample in this Markdown file
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Also run the libgomp.so.1 in this directory, such as another build of Keel, and compare with it
    #[arg(long, value_name = "DIRECTORY")]
    against: Option<PathBuf>,
}

pub(super) struct Runner<'a> {
    pub(super) options: &'a Options,
    /// Keel, its peers, and then any that is given to compare with.
    pub(super) runtimes: Vec<Toolchain>,
    pub(super) report: Report,
    /// The program that measures constructs.
    pub(super) constructs: PathBuf,
    scratch: TempDir,
}

impl<'a> Runner<'a> {
    pub(super) fn new(options: &'a Options) -> Result<Self> {
        let mut named = vec![("Keel", Board::Host.prepare()?)];
        match options.cc {
            Cc::Gcc => named.extend([
                ("libgomp 12", Toolchain::peer(None)),
                ("libgomp 16", Toolchain::installed("libgomp16", "libgomp.so")?),
                ("libomp 23", Toolchain::installed("libomp", "libomp.so")?),
            ]),
            Cc::Clang => named
                .push(("libomp 23", Toolchain::peer(Some(setup::ensure("libomp")?.join("lib"))))),
        }
        let (names, mut runtimes): (Vec<_>, Vec<_>) = named.into_iter().unzip();
        let report = Report::new(names, options.against.is_some(), options.report.as_deref())?;
        if let Some(directory) = &options.against {
            let library = directory.join(crate::dist::SONAME);
            ensure!(library.exists(), "there is no {}", library.display());
            runtimes.push(Toolchain::peer(Some(directory.canonicalize()?)));
        }
        let scratch = tempfile::tempdir()?;
        let mut runner = Self { options, runtimes, report, constructs: PathBuf::new(), scratch };
        runner.constructs = runner.build("bomp/bench/constructs.c", &[])?;
        Ok(runner)
    }

    /// Compiles a file of the checkout.
    pub(super) fn build(&self, source: &str, flags: &[String]) -> Result<PathBuf> {
        let program = self.scratch.path().join(Path::new(source).file_stem().unwrap_or_default());
        let inputs = [&[root().join(source).display().to_string()], flags].concat();
        match self.options.cc {
            _ if program.exists() => {}
            Cc::Gcc => self.runtimes[0].build(&inputs, &program)?,
            Cc::Clang => {
                let (libomp, mut clang) = (setup::ensure("libomp")?, llvm_driver("clang")?);
                clang
                    .args(["-O2", "-fopenmp", "-I"])
                    .arg(libomp.join("include"))
                    .arg("-L")
                    .arg(libomp.join("lib"));
                read(clang.args(inputs).args(["-lm", "-o"]).arg(&program))?;
            }
        }
        Ok(program)
    }

    pub(super) fn wants(&self, table: &str, title: &str) -> bool {
        let filters = &self.options.filters;
        filters.is_empty() || filters.iter().any(|text| text == table || title.contains(text))
    }

    /// Takes `count` measurements in turn, each of which gives `N` figures. Each goes first as often as any other.
    pub(super) fn sample<const N: usize>(
        &self,
        count: usize,
        measure: impl Fn(usize) -> Result<[f64; N]>,
    ) -> Result<Vec<[Samples; N]>> {
        let mut all = vec![std::array::from_fn(|_| Samples::default()); count];
        for round in 0..usize::from(self.options.rounds.unwrap_or(21)) {
            for index in (0..count).map(|turn: usize| (round + turn) % count) {
                all[index]
                    .iter_mut()
                    .zip(measure(index)?)
                    .for_each(|(samples, new)| samples.0.push(new));
            }
        }
        Ok(all)
    }

    /// Takes elapsed and processor times from every runtime, and multiplies them by `factor`.
    pub(super) fn time(
        &self,
        factor: f64,
        measure: impl Fn(&Toolchain) -> Result<[f64; 2]>,
    ) -> Result<Vec<Times>> {
        let all = self.sample(self.runtimes.len(), |index| measure(&self.runtimes[index]))?;
        Ok(all.iter().map(|[elapsed, processor]| times(elapsed, processor, factor)).collect())
    }
}

pub(super) fn times(elapsed: &Samples, processor: &Samples, factor: f64) -> Times {
    Times { elapsed: elapsed.scaled(factor), processor: processor.scaled(factor) }
}
