//! Where samples go: the terminal, a pipe and the log.

use std::fs::File;
use std::io::{ErrorKind, IsTerminal, Write, stdout};
use std::os::unix::fs::FileExt;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};

use crate::record::Record;
use crate::{Options, table};

/// Unlike `eprintln!`, it does not mind if nobody is listening.
pub fn warn(message: std::fmt::Arguments<'_>) {
    let _ = writeln!(std::io::stderr(), "pstat-top: {message}");
}

pub struct Output<'a> {
    options: &'a Options,
    log: Option<File>,
    has_shown: bool,
}

fn open_log(path: &std::path::Path) -> std::io::Result<File> {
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

impl<'a> Output<'a> {
    pub fn new(options: &'a Options) -> Result<Self> {
        let open = |path: &std::path::PathBuf| {
            open_log(path).with_context(|| format!("cannot open {path:?}"))
        };
        Ok(Self {
            options,
            log: options.log_file.as_ref().map(open).transpose()?,
            has_shown: false,
        })
    }

    /// Shows and logs a sample. Returns false if nobody is reading any more.
    pub fn show(&mut self, mut records: Vec<Record>) -> Result<bool> {
        let wanted = &self.options.rank;
        if !wanted.is_empty() && !wanted.contains(&-1) {
            records.retain(|record| record.rank.is_some_and(|rank| wanted.contains(&rank.into())));
        }
        records.sort_by(|a, b| (&a.node, a.rank, a.pid).cmp(&(&b.node, b.rank, b.pid)));
        for sample in records.chunk_by_mut(|a, b| a.node == b.node) {
            let size = sample.len();
            sample.iter_mut().for_each(|record| record.sample_size = size);
        }
        if let Some(log) = &mut self.log {
            let lines: String = records.iter().map(Record::to_json).collect();
            log.write_all(lines.as_bytes()).context("cannot write the log")?;
        }
        // A line at a time, so that a launcher which joins several nodes' output cuts none.
        let pieces = if self.options.json {
            records.iter().map(Record::to_json).collect()
        } else {
            vec![self.table(records)]
        };
        self.has_shown = true;
        match pieces
            .iter()
            .try_for_each(|piece| stdout().write_all(piece.as_bytes()))
            .and_then(|()| stdout().flush())
        {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
            other => other.map(|()| true).context("cannot write the output"),
        }
    }

    fn table(&self, mut records: Vec<Record>) -> String {
        /// The end of the year 9999.
        const LATEST: u64 = 253_402_300_799_000;
        if !self.options.bynode {
            records.sort_by(|a, b| table::share(b).total_cmp(&table::share(a)));
        }
        let is_terminal = stdout().is_terminal();
        let mut lines = Vec::new();
        if self.options.timestamp {
            let latest = records
                .iter()
                .map(|record| Duration::from_millis(record.time_unix_ms.min(LATEST)))
                .max();
            let time = latest.map_or_else(SystemTime::now, |since| SystemTime::UNIX_EPOCH + since);
            lines.push(humantime::format_rfc3339_seconds(time).to_string());
        }
        lines.extend(table::imbalance(&records).filter(|_| is_terminal));
        lines.extend(table::lines(&records, is_terminal));
        lines.extend(
            records
                .is_empty()
                .then(|| "No ranks were found. For other processes, use --pid.".into()),
        );

        // Redrawing sets no mode of the terminal, so there is none to undo however the program ends.
        let redraws = is_terminal && !self.options.once && self.options.command.is_empty();
        let Some(size) =
            rustix::termios::tcgetwinsize(stdout()).ok().filter(|size| redraws && size.ws_row > 2)
        else {
            return format!("{}{}\n", if self.has_shown { "\n" } else { "" }, lines.join("\n"));
        };
        let room = usize::from(size.ws_row) - 1;
        if lines.len() > room {
            let hidden = lines.split_off(room - 1).len();
            lines.push(format!("and {hidden} more"));
        }
        let cut = |line: &String| {
            line.chars().take(usize::from(size.ws_col).saturating_sub(1)).collect::<String>()
                + "\x1b[K\n"
        };
        format!("\x1b[H{}\x1b[J", lines.iter().map(cut).collect::<String>())
    }
}
