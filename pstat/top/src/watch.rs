//! Watching this node.

use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::event::{Event, Events};
use crate::options::Options;
use crate::output::{Output, terminal_width};
use crate::sample::{Sampler, Subject};
use crate::summary::{Summary, SvgFile};
use crate::warnings::{self, warn};
use crate::{job, system, text};

/// The longest wait for the first table, which needs two samples.
const FIRST_WAIT: Duration = Duration::from_millis(500);

struct Watcher<'a> {
    options: &'a Options,
    events: Events,
    output: Output<'a>,
    summary: Option<Summary>,
    svg: Option<SvgFile>,
}

impl<'a> Watcher<'a> {
    fn new(options: &'a Options) -> Result<Self> {
        let output = Output::new(options)?;
        let svg = SvgFile::open(options.svg.as_deref(), options.log_file.as_deref())?;
        let summary = options
            .wants_summary()
            .then(|| Summary::new(svg.is_some(), !options.command.is_empty()));
        Ok(Self { options, events: Events::new(), output, summary, svg })
    }

    /// Samples until there is a reason to stop, and returns the job's status if that is the reason.
    fn run(&mut self, subject: Subject) -> Result<Option<ExitStatus>> {
        let options = self.options;
        let mut sampler = Sampler::new(subject, options.pss, options.update_rate)?;
        sampler.measure(self.output.wants_threads())?;
        ensure!(!sampler.has_lost_all(), "none of those processes can be watched");
        let report = |sampler: &mut Sampler, output: &Output<'_>| {
            let mut sample = sampler.report(output.wants_threads());
            options.select(&mut sample);
            sample
        };
        let (mut due, mut has_shown) =
            (Instant::now() + options.update_rate.min(FIRST_WAIT), false);
        loop {
            match self.events.next_before(due) {
                Some(Event::JobEnded(status)) => return Ok(Some(status)),
                Some(event) => {
                    let had_threads = self.output.wants_threads();
                    if !self.output.handle(&event)? {
                        return Ok(None);
                    }
                    if has_shown && self.output.wants_threads() && !had_threads {
                        self.output.redraw_with(vec![report(&mut sampler, &self.output)])?;
                    }
                }
                None => {
                    let started = Instant::now();
                    sampler.measure(self.output.wants_threads())?;
                    if sampler.has_lost_all() {
                        return self.output.leave_last_table().map(|()| None);
                    }
                    let sample = report(&mut sampler, &self.output);
                    self.summary.iter_mut().for_each(|summary| summary.add(&sample));
                    let is_read = self.output.show(vec![sample])?;
                    if options.once || !is_read && options.command.is_empty() {
                        return Ok(None);
                    }
                    // After a stop or a stall it does not try to catch up.
                    let is_late = started > due + options.update_rate / 2;
                    (due, has_shown) =
                        (if is_late { started } else { due } + options.update_rate, true);
                }
            }
        }
    }

    /// Standard output belongs to the job and the samples, so the summary goes where `time` puts its own.
    fn finish(self) -> Result<()> {
        drop(self.output);
        let Some(summary) = self.summary else { return Ok(()) };
        let width = terminal_width(std::io::stderr());
        summary
            .reports()
            .for_each(|report| warnings::print(&format!("\n{}", report.to_text(width))));
        self.svg.map_or(Ok(()), |svg| svg.write(&summary.to_svg()))
    }
}

/// Watches the user's ranks, or the processes of `--pid`.
pub fn processes(options: &Options) -> Result<ExitCode> {
    let mut watcher = Watcher::new(options)?;
    watcher.events.stop_on_signals()?;
    watcher.output.become_interactive(&watcher.events)?;
    let pids = options.pid.iter().copied().map(pstat::Pid);
    watcher.run(if options.pid.is_empty() {
        Subject::Ranks
    } else {
        Subject::Listed(pids.collect())
    })?;
    watcher.finish().map(|()| ExitCode::SUCCESS)
}

/// Runs the command. It matters more than the watching of it, so once it has started nothing else fails.
pub fn command(options: &Options) -> Result<ExitCode> {
    let mut watcher = Watcher::new(options)?;
    let (started_unix_ms, started, before) =
        (text::now_unix_ms(), Instant::now(), system::usage_of_children());
    let job =
        job::start(&options.command[0], &options.command[1..], watcher.events.sender.clone())?;
    let complain = |error: anyhow::Error| warn(format_args!("{error:#}"));
    let status =
        watcher.run(Subject::Family(job)).map_err(complain).ok().flatten().unwrap_or_else(|| {
            loop {
                if let Event::JobEnded(status) = watcher.events.next() {
                    break status;
                }
            }
        });
    if let Some(summary) = &mut watcher.summary {
        let mut usage = system::usage_of_children();
        usage.cpu_time = usage.cpu_time.saturating_sub(before.cpu_time);
        summary.end_job(started_unix_ms, started.elapsed(), &usage);
    }
    let _ = watcher.finish().map_err(complain);
    Ok(ExitCode::from(status.code().unwrap_or(128 + status.signal().unwrap_or(0)) as u8))
}
