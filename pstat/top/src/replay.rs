//! Reading logs, and the streams of other nodes.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::event::{Event, Events};
use crate::log::{self, Input, Latest};
use crate::options::Options;
use crate::output::{Output, terminal_width, write_lines};
use crate::record::write_line;
use crate::summary::{Summary, SvgFile};
use crate::system;

fn open(paths: &[PathBuf]) -> Result<Vec<Input>> {
    system::raise_file_limit();
    paths.iter().map(|path| Input::open(path)).collect()
}

fn outcome(bad_lines: u64, has_samples: bool) -> Result<ExitCode> {
    ensure!(bad_lines == 0, "{bad_lines} of the lines could not be read");
    ensure!(has_samples, "the input has no samples");
    Ok(ExitCode::SUCCESS)
}

/// Prints a summary of each job in the logs.
pub fn summarise(paths: &[PathBuf], options: &Options) -> Result<ExitCode> {
    ensure!(options.log_file.is_none(), "a summary of logs has no samples for --log-file");
    let inputs = open(paths)?;
    let svg = SvgFile::open(options.svg.as_deref(), None)?;
    let mut summary = Summary::new(svg.is_some(), false);
    let bad_lines = log::read(inputs, |mut sample| {
        options.select(&mut sample);
        summary.add(&sample);
    });
    let (width, mut has_samples) = (terminal_width(std::io::stdout()), false);
    for report in summary.reports() {
        let mut lines = Vec::new();
        if options.json {
            write_line(&report, &mut lines);
        } else {
            lines.extend(has_samples.then_some(b'\n'));
            lines.extend(report.to_text(width).bytes());
        }
        write_lines(&lines)?;
        has_samples = true;
    }
    if let Some(svg) = svg.filter(|_| has_samples) {
        svg.write(&summary.to_svg())?;
    }
    outcome(bad_lines, has_samples)
}

/// Shows the latest sample of each source: as they come from pipes, or at the end of files.
pub fn merge(paths: &[PathBuf], options: &Options) -> Result<ExitCode> {
    let (inputs, events, mut output) = (open(paths)?, Events::new(), Output::new(options)?);
    events.stop_on_signals()?;
    let is_live = !options.once && inputs.iter().any(Input::is_live);
    if is_live {
        output.become_interactive(&events)?;
    }
    // A pipe that has gone silent must not hold up the others.
    let (pipes, files): (Vec<_>, Vec<_>) = inputs.into_iter().partition(Input::is_live);
    let latest = Arc::new(Mutex::new(Latest::default()));
    let start = |inputs: Vec<Input>| {
        let (latest, sender) = (latest.clone(), events.sender.clone());
        std::thread::spawn(move || {
            let bad_lines =
                log::read(inputs, |sample| latest.lock().expect("no thread panics").add(sample));
            let _ = sender.send(Event::InputEnded);
            bad_lines
        })
    };
    let readers: Vec<_> =
        pipes.into_iter().map(|pipe| vec![pipe]).chain([files]).map(start).collect();

    let show = |output: &mut Output<'_>, now: Option<Instant>| {
        let (mut samples, has_changed) = latest.lock().expect("no thread panics").take(now);
        samples.iter_mut().for_each(|sample| options.select(sample));
        if has_changed { output.show(samples) } else { output.redraw_with(samples).map(|()| true) }
    };
    let (mut due, mut open_inputs) = (Instant::now() + options.update_rate, readers.len());
    while open_inputs > 0 {
        match if is_live { events.next_before(due) } else { Some(events.next()) } {
            Some(Event::InputEnded) => open_inputs -= 1,
            Some(event) if output.handle(&event)? => {}
            Some(_) => {
                return show(&mut output, Some(Instant::now()).filter(|_| is_live))
                    .map(|_| ExitCode::SUCCESS);
            }
            None if show(&mut output, Some(Instant::now()))? => {
                due = Instant::now() + options.update_rate
            }
            None => return Ok(ExitCode::SUCCESS),
        }
    }
    if !show(&mut output, None)? {
        return Ok(ExitCode::SUCCESS);
    }
    output.leave_last_table()?;
    let bad_lines =
        readers.into_iter().map(|reader| reader.join().expect("no thread panics")).sum();
    outcome(bad_lines, !latest.lock().expect("no thread panics").is_empty())
}
