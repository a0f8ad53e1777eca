//! `keel convert`: from a recording to a trace.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use rustix::time::{ClockId, clock_gettime};

use super::file::{Summary, VERSION, Writer};
use super::names::Names;
use super::recording::{self, Recording};
use super::slices;
use super::symbols::Symbols;
use crate::files::shown;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The kernel's ELF file, or a list of its symbols from `nm` or /proc/kallsyms, for the names
    #[arg(long, value_name = "FILE")]
    program: Option<PathBuf>,
    /// Close standard output, and wait for the end of standard input. That time is the run's, and the recording is then removed
    #[arg(long, hide = true)]
    wait: bool,
    /// All that a kernel's drain was given, or a directory that BOMP_TRACE named
    recording: PathBuf,
    /// The trace to write
    trace: PathBuf,
}

pub(crate) fn run(options: &Options) -> Result<ExitCode> {
    let now = || {
        std::time::Duration::try_from(clock_gettime(ClockId::Monotonic))
            .unwrap_or_default()
            .as_nanos() as u64
    };
    let mut run = None;
    if options.wait {
        let start = now();
        rustix::stdio::dup2_stdout(File::create("/dev/null")?)?;
        io::copy(&mut io::stdin(), &mut io::sink())?;
        run = Some((start, now()));
    }
    convert(options, run)
        .with_context(|| format!("cannot convert {}", shown(&options.recording)))?;
    if options.wait {
        fs::remove_dir_all(&options.recording)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn convert(options: &Options, run: Option<(u64, u64)>) -> Result<()> {
    let is_same = |other: &Path| {
        other
            .canonicalize()
            .is_ok_and(|path| options.trace.canonicalize().is_ok_and(|trace| path == trace))
    };
    ensure!(
        ![Some(&options.recording), options.program.as_ref()]
            .into_iter()
            .flatten()
            .any(|input| is_same(input)),
        "the trace would replace a file that it is made from"
    );
    let files = recording::open(&options.recording)?;
    let recording = Recording::index(files.iter().map(|(pid, bytes)| (*pid, &bytes[..])))?;
    let read = |path: &PathBuf| {
        let symbols =
            Symbols::read(path).with_context(|| format!("cannot read {}", shown(path)))?;
        ensure!(!symbols.is_empty(), "{} names no function", shown(path));
        Ok(symbols)
    };
    let program = options.program.as_ref().map(read).transpose()?.unwrap_or_default();
    let spans = recording.span().into_iter().chain(run);
    let (start, end) = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();

    let file = File::create(&options.trace)
        .with_context(|| format!("cannot write {}", shown(&options.trace)))?;
    let summary = Summary {
        keel_trace: VERSION,
        duration: (end - start) as f64 / 1e3,
        lost_events: recording.lost,
    };
    let out = Writer::new(BufWriter::new(file), &summary)?;
    slices::write(out, &recording, Names::new(&recording, program), (start, end))?;

    if recording.threads.is_empty() {
        eprintln!("keel: the trace is empty, as nothing has used OpenMP");
    }
    if recording.lost != 0 {
        eprintln!(
            "keel: {} events were lost, as their buffer could not be drained",
            recording.lost
        );
    }
    if recording.unread != 0 {
        eprintln!(
            "keel: the last {} bytes of the recording are not whole events",
            recording.unread
        );
    }
    Ok(())
}
