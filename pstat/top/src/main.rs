//! Shows what each rank of an MPI job is doing.

mod merge;
mod output;
mod record;
mod sampler;
mod table;

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitCode};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use output::Output;
use rustix::process::{Pid, Signal, kill_process};
use sampler::{Sampler, Subject};

/// How often signals and the command are looked at.
const POLL: Duration = Duration::from_millis(20);
/// The longest wait for the first table, which needs two samples.
const FIRST_WAIT: Duration = Duration::from_millis(500);

/// Shows what each rank of your MPI jobs on this node is doing.
#[derive(Parser)]
#[command(version)]
struct Options {
    /// Watch these processes instead
    #[arg(long, value_name = "PID,...", value_delimiter = ',', value_parser = trimmed::<u32>, conflicts_with_all = ["command", "merge"])]
    pid: Vec<u32>,
    /// Show only these ranks; -1 is all
    #[arg(long, value_name = "RANK,...", value_delimiter = ',', value_parser = trimmed::<i64>, allow_negative_numbers = true)]
    rank: Vec<i64>,
    /// The time between samples
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = interval)]
    update_rate: Duration,
    /// Put the time above each table
    #[arg(long)]
    timestamp: bool,
    /// Also add the samples to this file, as JSON
    #[arg(long, value_name = "FILE")]
    log_file: Option<PathBuf>,
    /// Sort by node and rank, and not by processor use
    #[arg(long)]
    bynode: bool,
    /// Fill the column "Shr Size", which is slow
    #[arg(long)]
    pss: bool,
    /// Print one sample; with --merge, only the last
    #[arg(long)]
    once: bool,
    /// Print a line of JSON for each process and sample
    #[arg(long)]
    json: bool,
    /// Make one table of the JSON in a log, or on standard input
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-", conflicts_with = "command")]
    merge: Option<PathBuf>,
    /// Start this, watch it and its children, and exit with its status
    #[arg(last = true)]
    command: Vec<OsString>,
}

fn trimmed<T: std::str::FromStr>(text: &str) -> Result<T, T::Err> {
    text.trim().parse()
}

fn interval(text: &str) -> Result<Duration, &'static str> {
    let seconds = trimmed(text).ok().filter(|seconds| (0.01..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number from 0.01 to 86400")
}

/// The signal that has asked the program to end, or zero.
#[derive(Clone, Default)]
struct Stop(Arc<AtomicUsize>);

impl Stop {
    fn on_signals() -> Result<Self> {
        let stop = Self::default();
        for signal in [Signal::INT, Signal::TERM, Signal::HUP].map(Signal::as_raw) {
            signal_hook::flag::register_usize(signal, stop.0.clone(), signal as usize)?;
        }
        Ok(stop)
    }

    fn signal(&self) -> Option<Signal> {
        Signal::from_named_raw(self.0.load(Ordering::Relaxed) as i32)
    }

    /// Sleeps, and returns true unless a signal came or the command ended.
    fn sleep(&self, duration: Duration, mut child: Option<&mut Child>) -> bool {
        let end = Instant::now() + duration;
        while self.signal().is_none()
            && child.as_mut().is_none_or(|child| matches!(child.try_wait(), Ok(None)))
        {
            match end.checked_duration_since(Instant::now()) {
                Some(left) => std::thread::sleep(left.min(POLL)),
                None => return true,
            }
        }
        false
    }

    /// Waits for the command, and gives it any signal that the terminal has not given it too.
    fn finish(&self, mut child: Child) -> Result<ExitCode> {
        loop {
            while self.sleep(POLL, Some(&mut child)) {}
            let signal = self.signal();
            self.0.store(0, Ordering::Relaxed);
            if let Some(signal) = signal.filter(|_| self.sleep(10 * POLL, Some(&mut child))) {
                kill_process(Pid::from_child(&child), signal)?;
            }
            if let Some(status) = child.try_wait()? {
                return Ok(ExitCode::from(
                    status.code().unwrap_or(128 + status.signal().unwrap_or(0)) as u8,
                ));
            }
        }
    }
}

fn watch(
    options: &Options,
    stop: &Stop,
    output: &mut Output<'_>,
    mut child: Option<&mut Child>,
) -> Result<()> {
    let subject = match &child {
        Some(child) => Subject::Family(pstat::Pid(child.id())),
        None if options.pid.is_empty() => Subject::Ranks,
        None => Subject::Listed(options.pid.iter().copied().map(pstat::Pid).collect()),
    };
    let mut sampler = Sampler::new(subject, options.pss)?;
    let is_listed = !options.pid.is_empty();
    ensure!(!sampler.sample()?.is_empty() || !is_listed, "none of those processes can be watched");
    let mut pause = options.update_rate.min(FIRST_WAIT);
    while stop.sleep(pause, child.as_deref_mut()) {
        let records = sampler.sample()?;
        if records.is_empty() && is_listed || !output.show(records)? || options.once {
            break;
        }
        pause = options.update_rate;
    }
    Ok(())
}

fn run(options: &Options) -> Result<ExitCode> {
    ensure!(
        options.rank.iter().all(|&rank| rank >= -1),
        "a rank is a number from 0, or -1 for all"
    );
    let stop = Stop::on_signals()?;
    let mut output = Output::new(options)?;
    if let Some(path) = &options.merge {
        return merge::run(path, options, &stop, &mut output);
    }
    let Some((program, arguments)) = options.command.split_first() else {
        return watch(options, &stop, &mut output, None).map(|()| ExitCode::SUCCESS);
    };
    let mut child = Command::new(program)
        .args(arguments)
        .spawn()
        .with_context(|| format!("cannot start {program:?}"))?;
    // The job matters more than the watching of it.
    if let Err(error) = watch(options, &stop, &mut output, Some(&mut child)) {
        output::warn(format_args!("{error:#}"));
    }
    stop.finish(child)
}

fn main() -> ExitCode {
    run(&Options::parse()).unwrap_or_else(|error| {
        output::warn(format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}
