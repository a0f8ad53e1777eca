//! Where samples go: the terminal, a pipe and the log.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, ErrorKind, Write, stdout};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::event::{Event, Events};
use crate::options::Options;
use crate::record::Sample;
use crate::view::{self, Layout, Screen};
use crate::warnings::warn;

/// How long a warning must have been absent to be printed again.
const REPEAT_AFTER: Duration = Duration::from_secs(60);

/// `None` for a file or a pipe. A terminal that does not know its size has no limit.
pub fn terminal_width(stream: impl AsFd) -> Option<usize> {
    let columns = rustix::termios::tcgetwinsize(stream).ok()?.ws_col;
    Some(if columns == 0 { usize::MAX } else { columns.into() })
}

/// Writes to standard output, and returns false if nobody is reading any more.
///
/// A pipe keeps a short write in one piece, so a launcher that joins several nodes' output cuts no line.
pub fn write_lines(mut lines: &[u8]) -> Result<bool> {
    while !lines.is_empty() {
        let is_end = |&byte: &u8| byte == b'\n';
        let last = lines[..lines.len().min(libc::PIPE_BUF)].iter().rposition(is_end);
        let end = last.or_else(|| lines.iter().position(is_end)).map_or(lines.len(), |at| at + 1);
        match stdout().write_all(&lines[..end]) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => return Ok(false),
            other => other.context("cannot write the output")?,
        }
        lines = &lines[end..];
    }
    Ok(true)
}

fn open_log(path: &Path) -> io::Result<File> {
    let mut log = File::options().create(true).append(true).read(true).open(path)?;
    // A line that was cut short must not take the next one with it.
    let mut last = [b'\n'];
    if let Some(end) = log.metadata()?.len().checked_sub(1) {
        log.read_exact_at(&mut last, end)?;
    }
    if last != *b"\n" {
        log.write_all(b"\n")?;
    }
    Ok(log)
}

pub struct Output<'a> {
    options: &'a Options,
    layout: Layout,
    log: Option<File>,
    screen: Option<Screen>,
    /// What the screen shows.
    samples: Vec<Sample>,
    has_printed: bool,
    is_read: bool,
    /// When each node's warning of each kind last held.
    warned: HashMap<(String, String), Instant>,
}

impl<'a> Output<'a> {
    pub fn new(options: &'a Options) -> Result<Self> {
        let open = |path: &Path| open_log(path).with_context(|| format!("cannot open {path:?}"));
        Ok(Self {
            options,
            layout: Layout {
                view: options.view,
                sort: options.sort,
                is_reversed: false,
                has_timestamp: options.timestamp,
            },
            log: options.log_file.as_deref().map(open).transpose()?,
            screen: None,
            samples: Vec::new(),
            has_printed: false,
            is_read: true,
            warned: HashMap::new(),
        })
    }

    /// Takes over the terminal, if tables are to go to one again and again.
    pub fn become_interactive(&mut self, events: &Events) -> Result<()> {
        if !(self.options.once || self.options.json || self.options.quiet) {
            self.screen = Screen::open(&events.sender).context("cannot set up the terminal")?;
        }
        self.draw()
    }

    pub fn wants_threads(&self) -> bool {
        self.options.view.needs_threads() || self.layout.view.needs_threads()
    }

    /// Returns false if the event asks the program to end.
    pub fn handle(&mut self, event: &Event) -> Result<bool> {
        let goes_on = match (event, &mut self.screen) {
            (Event::Stop, _) => false,
            (Event::Key(key), Some(screen)) => screen.press(*key, &mut self.layout),
            (Event::Suspend, Some(screen)) => screen.suspend().map(|()| true)?,
            _ => true,
        };
        if goes_on {
            self.draw()?;
        }
        Ok(goes_on)
    }

    /// Shows and logs the samples of one moment. Returns false if nobody is reading any more.
    pub fn show(&mut self, mut samples: Vec<Sample>) -> Result<bool> {
        let mut json = Vec::new();
        if self.log.is_some() || self.options.json {
            samples.iter_mut().for_each(|sample| sample.write_json(&mut json));
        }
        if let Some(Err(error)) =
            self.log.as_mut().map(|log| log.write_all(&json).context("cannot write the log"))
        {
            self.log = None;
            self.spare_job(error)?;
        }
        if self.screen.is_some() {
            return self.redraw_with(samples).map(|()| true);
        }
        if self.is_read && !self.options.quiet {
            let written =
                if self.options.json { write_lines(&json) } else { self.print_table(&samples) };
            self.is_read = written.or_else(|error| self.spare_job(error).map(|()| false))?;
        }
        // JSON has its warnings in it, for whoever merges it to show.
        if self.options.quiet || !self.options.json && terminal_width(stdout()).is_none() {
            self.print_new_warnings(&samples);
        }
        Ok(self.is_read)
    }

    /// With a job to watch, one output's failure does not end the others or the summary.
    fn spare_job(&self, error: anyhow::Error) -> Result<()> {
        if self.options.command.is_empty() {
            return Err(error);
        }
        warn(format_args!("{error:#}"));
        Ok(())
    }

    /// Updates the interactive view, if there is one, with samples that are not new.
    pub fn redraw_with(&mut self, samples: Vec<Sample>) -> Result<()> {
        self.samples = samples;
        self.draw()
    }

    /// Ends the interactive view, if there is one, and prints what it showed.
    pub fn leave_last_table(&mut self) -> Result<()> {
        let samples = std::mem::take(&mut self.samples);
        if self.screen.take().is_some() && !samples.is_empty() {
            self.print_table(&samples)?;
        }
        Ok(())
    }

    fn draw(&mut self) -> Result<()> {
        let Some(screen) = &mut self.screen else { return Ok(()) };
        screen.draw(&self.samples, &self.layout).context("cannot write to the terminal")
    }

    fn print_table(&mut self, samples: &[Sample]) -> Result<bool> {
        let page = view::page(samples, &self.layout, terminal_width(stdout()));
        let gap = std::mem::replace(&mut self.has_printed, true).then(String::new);
        let lines: Vec<String> =
            gap.into_iter().chain(page.notes).chain(page.warnings).chain(page.table).collect();
        write_lines((lines.join("\n") + "\n").as_bytes())
    }

    /// Programs read piped tables, so their warnings go to standard error, each once while it lasts.
    fn print_new_warnings(&mut self, samples: &[Sample]) {
        let now = Instant::now();
        for (node, warning) in view::warnings(samples) {
            let text = view::warning_text(node, &warning.text);
            let last = self.warned.insert((node.into(), warning.kind), now);
            if last.is_none_or(|last| now - last > REPEAT_AFTER.max(3 * self.options.update_rate)) {
                warn(format_args!("warning: {text}"));
            }
        }
    }
}
