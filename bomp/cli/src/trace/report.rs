//! `keel report`: where the time in a trace went, in words.

use std::fmt::{self, Write as _};
use std::io::{ErrorKind, Write as _};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use keel_objects::Escaped;

use super::analysis::{Analysis, Totals};
use super::chart::Chart;
use super::file::{Reader, Summary};
use super::record::recording_of;
use super::time::Time;
use crate::files::{map, shown};

/// The least part of the run, and of a region's threads' time, that is worth a remark.
const NOTABLE_REGION: f64 = 0.05;
const NOTABLE_LOSS: f64 = 0.1;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Also draw the timeline, in this file
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// How many regions to list
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// A trace from `keel run --trace` or `keel convert`
    #[arg(value_name = "FILE")]
    trace: PathBuf,
}

pub(crate) fn run(options: &Options) -> Result<ExitCode> {
    let (trace, recording) = (&options.trace, recording_of(&options.trace));
    ensure!(
        !recording.exists(),
        "the run has not ended, or was cut off: `keel convert {} {}` makes a trace of what there is",
        shown(&recording),
        shown(trace)
    );
    let cannot_read = || format!("cannot read {}", shown(trace));
    let bytes = map(trace).with_context(cannot_read)?;
    let reader = Reader::new(&bytes).with_context(cannot_read)?;
    let (mut analysis, mut chart) =
        (Analysis::default(), options.svg.as_ref().map(|_| Chart::new(reader.summary.duration)));
    reader
        .for_each(&mut |event| {
            analysis.add(&event);
            if let Some(chart) = &mut chart {
                chart.add(&event);
            }
        })
        .with_context(cannot_read)?;

    let mut text = String::new();
    if let Some((chart, path)) = chart.zip(options.svg.as_ref()) {
        ensure!(
            path.canonicalize().ok() != Some(trace.canonicalize()?),
            "--svg names the trace itself"
        );
        chart.draw(&mut text)?;
        std::fs::write(path, std::mem::take(&mut text))
            .with_context(|| format!("cannot write {}", shown(path)))?;
    }
    describe(&mut text, &reader.summary, &analysis, options.top)?;
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn percent(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { 100.0 * part / whole } else { 0.0 }
}

fn describe(out: &mut String, summary: &Summary, analysis: &Analysis, top: usize) -> fmt::Result {
    let (run, serial) = (summary.duration, (summary.duration - analysis.parallel).max(0.0));
    writeln!(
        out,
        "The run took {}. {} of that ({:.0}%) was serial.",
        Time(run),
        Time(serial),
        percent(serial, run)
    )?;
    if summary.lost_events != 0 {
        writeln!(
            out,
            "{} events were lost, so some time is missing or counted as serial.",
            summary.lost_events
        )?;
    }
    let mut regions = Vec::from_iter(
        analysis.regions.iter().map(|(name, totals)| (Escaped(name.as_bytes()), totals)),
    );
    regions.sort_by(|a, b| b.1.elapsed.total_cmp(&a.1.elapsed).then(a.0.0.cmp(b.0.0)));
    if regions.is_empty() {
        return writeln!(out, "It has no parallel region.");
    }
    writeln!(
        out,
        "\n{:>9} {:>8} {:>7} {:>9} {:>9} {:>9} {:>9}  region",
        "elapsed", "calls", "threads", "work", "imbalance", "waiting", "overhead"
    )?;
    for (name, totals) in regions.iter().take(top) {
        write!(out, "{:>9} {:>8} {:>7}", Time(totals.elapsed), totals.calls, totals.threads)?;
        for part in [totals.work, totals.imbalance, totals.waiting, totals.overhead()] {
            write!(out, " {:>9}", Time(part))?;
        }
        writeln!(out, "  {name}")?;
    }
    if let Some(rest) = regions.get(top..).filter(|rest| !rest.is_empty()) {
        let elapsed: f64 = rest.iter().map(|region| region.1.elapsed).sum();
        writeln!(out, "{:>9}  in {} more", Time(elapsed), rest.len())?;
    }
    writeln!(out, "The last four times are summed over a region's threads.")?;
    let notable =
        regions.iter().take(top).filter(|region| region.1.elapsed >= NOTABLE_REGION * run);
    let remarks = Vec::from_iter(
        notable.filter_map(|(name, totals)| Some(format!("In {name}, {}.", remark(totals)?))),
    );
    if remarks.is_empty() { Ok(()) } else { writeln!(out, "\n{}", remarks.join("\n")) }
}

/// A region's largest loss, if that is large.
fn remark(totals: &Totals) -> Option<String> {
    let loss = totals.imbalance.max(totals.waiting).max(totals.overhead());
    let cause = if loss == totals.imbalance {
        "is idle at barriers, as some threads have more to do".into()
    } else if loss == totals.waiting {
        let (name, _) = totals.waits.iter().max_by(|a, b| a.1.total_cmp(b.1))?;
        format!("is waiting, most of all at: {}", Escaped(name.as_bytes()))
    } else {
        format!(
            "goes on starting, waking and joining them; a call takes {}",
            Time(totals.elapsed / totals.calls as f64)
        )
    };
    (loss > NOTABLE_LOSS * totals.all)
        .then(|| format!("{:.0}% of the threads' time {cause}", percent(loss, totals.all)))
}
