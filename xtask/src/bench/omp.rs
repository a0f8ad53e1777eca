//! `cargo xtask bench omp`: one binary on each runtime in turn.

use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use anyhow::{Context, Result, ensure};
use interleave::median;

use super::chart;
use crate::board::{Board, Toolchain};
use crate::demo::seconds;
use crate::process::{Launch, limited, read};
use crate::workspace::root;

/// The most that one construct counts for in the mean.
const CAP: f64 = 4.0;
/// Whole programs vary more than constructs do, so each runs so many times as often.
const RUNS_A_ROUND: usize = 6;

/// The argument of `constructs.c`, the title, and the argument for its floor if it has one.
const CONSTRUCTS: [(&str, &str, Option<&str>); 15] = [
    ("region", "empty region", Some("floor_round_trip")),
    ("reduction", "parallel for with a reduction", None),
    ("barrier", "barrier", Some("floor_barrier")),
    ("single", "single", None),
    ("critical", "contended critical", None),
    ("lock", "free lock, set and unset", None),
    ("hand_over", "ordered hand-over", Some("floor_hand_over")),
    ("ordered", "ordered, with libomp handing nothing over", None),
    ("dynamic", "dynamic,1 chunk", None),
    ("guided", "short guided loop", None),
    ("producer", "task, one producer", None),
    ("tree", "task, recursive tree", None),
    ("depend", "task with dependences", None),
    ("taskloop", "taskloop of 16", None),
    ("crowded", "region and barrier, 4 threads a core", None),
];

/// The example, its argument, and whether another process keeps one core busy.
const PROGRAMS: [(&str, &str, bool); 9] = [
    ("stencil", "128", false),
    ("solver", "200", false),
    ("queens", "12", false),
    ("sort", "1000000", false),
    ("search", "20000", false),
    ("cholesky", "768", false),
    ("stencil", "128", true),
    ("solver", "200", true),
    ("queens", "12", true),
];

const RUNTIMES: [&str; 4] = ["Keel", "libgomp 12", "libgomp 16", "libomp 23"];

#[derive(clap::Args, Debug, Default)]
pub(super) struct Options {
    /// Only the rows whose titles contain one of these
    #[arg(value_name = "TEXT")]
    filters: Vec<String>,
    /// Runs of each construct; programs run six times as often [default: 15]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    rounds: Option<u16>,
    /// Draw the constructs in this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Also run the libgomp.so.1 in this directory, such as another build of Keel, and compare with it
    #[arg(long, value_name = "DIRECTORY")]
    against: Option<PathBuf>,
}

/// A process that spins on one core until this is dropped.
struct Hog(Child);

impl Hog {
    fn start(constructs: &Path) -> Result<Self> {
        Ok(Self(Command::new(constructs).arg("hog").spawn()?))
    }
}

impl Drop for Hog {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

struct Bench<'a> {
    options: &'a Options,
    /// Those of [`RUNTIMES`], and then any that is given to compare with.
    runtimes: Vec<Toolchain>,
    constructs: PathBuf,
}

fn runtimes(options: &Options) -> Result<Vec<Toolchain>> {
    let (newest, llvm) = (
        Toolchain::installed("libgomp16", "libgomp.so")?,
        Toolchain::installed("libomp", "libomp.so")?,
    );
    let mut all = vec![Board::Host.prepare()?, Toolchain::peer(None), newest, llvm];
    if let Some(directory) = &options.against {
        let library = directory.join(crate::dist::SONAME);
        ensure!(library.exists(), "there is no {}", library.display());
        all.push(Toolchain::peer(Some(directory.canonicalize()?)));
    }
    Ok(all)
}

/// How many times faster Keel is than the best of the others.
fn lead(times: &[f64]) -> f64 {
    times[1..RUNTIMES.len()].iter().copied().fold(f64::INFINITY, f64::min) / times[0]
}

fn heading(options: &Options, title: &str, last: &str) {
    let last = if options.against.is_some() {
        &last.replacen("Lead", "Lead | Keel over the other", 1)
    } else {
        last
    };
    println!("\n| {title} | {} | {last} |", RUNTIMES.join(" | "));
    println!("|---|{}", "--:|".repeat(RUNTIMES.len() + last.split('|').count()));
}

fn figure(value: f64) -> String {
    format!("{value:.*}", if value < 100.0 { 1 } else { 0 })
}

fn row(title: &str, times: &[f64]) -> String {
    let figures: Vec<String> = times[..RUNTIMES.len()].iter().map(|&time| figure(time)).collect();
    let against = times
        .get(RUNTIMES.len())
        .map_or(String::new(), |other| format!(" {:.2} |", times[0] / other));
    format!("| {title} | {} | {:.2} |{against}", figures.join(" | "), lead(times))
}

/// The order of a round. Each goes first as often as any other.
fn turns(round: usize, count: usize) -> impl Iterator<Item = usize> {
    (0..count).map(move |turn| (round + turn) % count)
}

impl Bench<'_> {
    fn rounds(&self) -> usize {
        self.options.rounds.unwrap_or(15).into()
    }

    fn wants(&self, title: &str) -> bool {
        let filters = &self.options.filters;
        filters.is_empty() || filters.iter().any(|text| title.contains(text))
    }

    /// The median of each of `count` measurements, which are taken in turn.
    ///
    /// Each comes with the distance between the cores at the time. Only those that were taken at
    /// about the usual distance count, so that all are compared on the same machine.
    fn medians(
        &self,
        count: usize,
        measure: impl Fn(usize) -> Result<(f64, f64)>,
    ) -> Result<Vec<f64>> {
        let rounds = self.rounds();
        let mut samples = vec![Vec::new(); count];
        for round in 0.. {
            for index in turns(round, count) {
                samples[index].push(measure(index)?);
            }
            let usual = median(&mut samples.iter().flatten().map(|x| x.1).collect::<Vec<_>>());
            let is_usual = |sample: &&(f64, f64)| (sample.1 / usual).ln().abs() < 0.3;
            let mut kept: Vec<Vec<f64>> = samples
                .iter()
                .map(|runs| runs.iter().filter(is_usual).map(|x| x.0).collect())
                .collect();
            let fewest = kept.iter().map(Vec::len).min().unwrap_or(0);
            if fewest >= rounds || fewest > 0 && round >= 4 * rounds {
                return Ok(kept.iter_mut().map(|runs| median(runs)).collect());
            }
            ensure!(round < 20 * rounds, "the machine is too unsteady to measure on");
        }
        unreachable!("the rounds end")
    }

    fn nanos(&self, runtime: usize, name: &str) -> Result<(f64, f64)> {
        let launch = Launch::default().arg(name);
        let finished = self.runtimes[runtime].capture(&self.constructs, &launch)?.success()?;
        let (time, distance) =
            finished.stdout.trim().split_once(' ').context("no time was printed")?;
        Ok((time.parse()?, distance.parse()?))
    }

    fn constructs(&self) -> Result<()> {
        let rows: Vec<_> = CONSTRUCTS.into_iter().filter(|row| self.wants(row.1)).collect();
        if rows.is_empty() {
            ensure!(self.options.chart.is_none(), "no construct was chosen, so none can be drawn");
            return Ok(());
        }
        heading(self.options, "Construct, in ns", "Lead | Floor");
        let mut leads = Vec::new();
        for (name, title, floor) in rows {
            let count = self.runtimes.len();
            let times = self.medians(count + usize::from(floor.is_some()), |index| {
                self.nanos(index % count, floor.filter(|_| index == count).unwrap_or(name))
            })?;
            let floor = times.get(count).map_or(String::new(), |&time| figure(time));
            println!("{} {floor} |", row(title, &times[..count]));
            leads.push((title, lead(&times)));
        }
        let logs = leads.iter().map(|(_, lead)| lead.min(CAP).ln());
        let mean = (logs.sum::<f64>() / leads.len() as f64).exp();
        println!("\nGeometric mean of the leads, none counted as more than {CAP}: {mean:.2}");
        self.options
            .chart
            .as_ref()
            .map_or(Ok(()), |path| Ok(std::fs::write(path, chart::draw(&leads))?))
    }

    fn programs(&self) -> Result<()> {
        heading(self.options, "Program, in ms", "Lead");
        for (name, size, is_disturbed) in PROGRAMS {
            let title = format!(
                "{name}.c {size}{}",
                if is_disturbed { ", beside a busy process" } else { "" }
            );
            if self.wants(&title) {
                let program = self.constructs.with_file_name(name);
                self.runtimes[0]
                    .build(&[root().join(format!("bomp/examples/{name}.c"))], &program)?;
                let _hog = is_disturbed.then(|| Hog::start(&self.constructs)).transpose()?;
                let run = |index: usize| -> Result<f64> {
                    let finished =
                        self.runtimes[index].capture(&program, &Launch::default().arg(size))?;
                    Ok(seconds(&finished.success()?)? * 1e3)
                };
                let mut samples = vec![Vec::new(); self.runtimes.len()];
                for round in 0..RUNS_A_ROUND * self.rounds() {
                    for index in turns(round, samples.len()) {
                        samples[index].push(run(index)?);
                    }
                }
                // The host's other work only ever adds time, and more than the runtimes differ by.
                // Beside a busy process, though, bad luck is what is being measured.
                let times = samples.into_iter().map(|mut runs| {
                    runs.sort_by(f64::total_cmp);
                    runs[runs.len() / if is_disturbed { 2 } else { 10 }]
                });
                println!("{}", row(&title, &Vec::from_iter(times)));
            }
        }
        Ok(())
    }

    fn balance(&self) -> Result<()> {
        println!("\n| 64 tasks of 1 ms from one producer | Speed-up on two threads |\n|---|--:|");
        for name in ["spread_plain", "spread_depend", "spread_taskloop", "spread_after_flood"] {
            if self.wants(name) {
                println!("| {name} | {:.2} |", self.medians(1, |_| self.nanos(0, name))?[0]);
            }
        }
        Ok(())
    }
}

pub(super) fn run(options: &Options) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let bench = Bench {
        options,
        runtimes: runtimes(options)?,
        constructs: scratch.path().join("constructs"),
    };
    bench.runtimes[0].build(&[root().join("bomp/bench/constructs.c")], &bench.constructs)?;
    let is_set = |(name, _): &(String, String)| {
        ["OMP_", "GOMP_", "KMP_"].iter().any(|p| name.starts_with(p))
    };
    ensure!(
        !std::env::vars().any(|pair| is_set(&pair)),
        "unset all OpenMP settings: peers run at their defaults"
    );
    bench.constructs()?;
    bench.programs()?;
    bench.balance()?;
    let library = crate::dist::directory().join("lib").join(crate::dist::SONAME);
    print!("\n{}", read(limited("size", Launch::default().timeout).arg(library))?);
    Ok(())
}
