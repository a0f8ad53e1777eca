//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;

use crate::record::Sample;
use crate::view::{Sort, View};

/// Shows what each rank of your MPI jobs on this node is doing, and why a job is slow.
#[derive(Parser)]
#[command(
    version,
    after_help = "Keys: q quits, v changes the view, s the order, r reverses it, and the arrows scroll."
)]
pub struct Options {
    /// Watch these processes instead
    #[arg(long, value_name = "PID,...", value_delimiter = ',', value_parser = trimmed::<u32>, conflicts_with_all = ["command", "merge"])]
    pub pid: Vec<u32>,
    /// Show only these ranks; -1 is all
    #[arg(long, value_name = "RANK,...", value_delimiter = ',', value_parser = trimmed::<i64>, allow_negative_numbers = true)]
    pub rank: Vec<i64>,
    /// What the table has a row for; threads and cores also put the threads in the JSON
    #[arg(long, value_enum, ignore_case = true, default_value = "ranks")]
    pub view: View,
    /// The order of the rows
    #[arg(
        long,
        value_enum,
        ignore_case = true,
        default_value = "cpu",
        default_value_if("bynode", "true", "node")
    )]
    pub sort: Sort,
    /// Sort by node and rank, and not by processor use
    #[arg(long, conflicts_with = "sort")]
    bynode: bool,
    /// The time between samples
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = interval)]
    pub update_rate: Duration,
    /// Put the time above each table
    #[arg(long)]
    pub timestamp: bool,
    /// Also add the samples to this file, as JSON
    #[arg(long, value_name = "FILE")]
    pub log_file: Option<PathBuf>,
    /// Fill the column "Shr Size", which is slow
    #[arg(long)]
    pub pss: bool,
    /// Print one sample; with --merge, only the last
    #[arg(long)]
    pub once: bool,
    /// Print a line of JSON for each rank and sample; with --summary of logs, for each job
    #[arg(long)]
    pub json: bool,
    /// Print no samples, only warnings and the summary
    #[arg(long)]
    pub quiet: bool,
    /// Make one table of the JSON in logs, or on standard input
    #[arg(long, value_name = "FILE", num_args = 0.., conflicts_with = "command")]
    merge: Option<Vec<PathBuf>>,
    /// Summarise the jobs in logs, or on standard input
    #[arg(long, value_name = "FILE", num_args = 0..)]
    summary: Option<Vec<PathBuf>>,
    /// With the summary, draw processor use and memory over time in this file
    #[arg(long, value_name = "FILE")]
    pub svg: Option<PathBuf>,
    /// Start this, watch it and its children, summarise it, and exit with its status
    #[arg(last = true)]
    pub command: Vec<OsString>,
}

impl Options {
    /// The logs to read, or `None` if this node is to be watched. `-` is standard input.
    pub fn logs(&self) -> Option<Vec<PathBuf>> {
        let named: Vec<PathBuf> =
            self.merge.iter().chain(&self.summary).flatten().cloned().collect();
        let has_subject = !self.command.is_empty() || !self.pid.is_empty();
        if named.is_empty() {
            (self.merge.is_some() || self.summary.is_some() && !has_subject)
                .then(|| vec!["-".into()])
        } else {
            Some(named)
        }
    }

    pub fn wants_summary(&self) -> bool {
        self.summary.is_some() || self.svg.is_some() || !self.command.is_empty() && !self.once
    }

    /// Applies `--rank`.
    pub fn select(&self, sample: &mut Sample) {
        if !self.rank.is_empty() && !self.rank.contains(&-1) {
            sample
                .records
                .retain(|record| record.rank.is_some_and(|rank| self.rank.contains(&rank.into())));
        }
    }
}

fn trimmed<T: std::str::FromStr>(text: &str) -> Result<T, T::Err> {
    text.trim().parse()
}

fn interval(text: &str) -> Result<Duration, &'static str> {
    let seconds = trimmed(text).ok().filter(|seconds| (0.01..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number from 0.01 to 86400")
}
