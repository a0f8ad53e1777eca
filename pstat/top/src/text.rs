//! Figures and names as text that is safe on a terminal.

use std::time::{Duration, SystemTime};

use pstat::{Bytes, CommandLine, Name, Percent};
use unicode_width::UnicodeWidthStr;

pub fn name(name: &str) -> String {
    let is_plain = name.len() <= Name::CAPACITY
        && name.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'\\');
    if is_plain { name.into() } else { Name::new(name).to_string() }
}

/// As [`name`], of any length.
pub fn sentence(text: &str) -> String {
    CommandLine::new(text.as_bytes(), false).to_string()
}

pub fn known(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "-".into(), |value| value.to_string())
}

pub fn bytes(count: Option<u64>) -> String {
    known(count.map(Bytes))
}

pub fn percent(share: Option<f64>) -> String {
    known(share.map(|share| Percent::from_hundredths((share * 100.0).round() as u32)))
}

/// `1 core`, `2 cores`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Minutes, seconds and hundredths, as in `top`.
pub fn cpu_time(millis: u64) -> String {
    format!("{}:{:02}.{:02}", millis / 60_000, millis / 1000 % 60, millis / 10 % 100)
}

/// `4.2s`, `3m07s`, `26h00m`.
pub fn duration(millis: u64) -> String {
    match millis.saturating_add(50) / 1000 {
        ..60 => format!("{:.1}s", millis as f64 / 1000.0),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

pub fn timestamp(unix_ms: u64) -> String {
    /// The end of the year 9999.
    const LATEST: u64 = 253_402_300_799_000;
    let time = SystemTime::UNIX_EPOCH + Duration::from_millis(unix_ms.min(LATEST));
    humantime::format_rfc3339_seconds(time).to_string()
}

pub fn now_unix_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}

/// The columns that it takes on a terminal.
pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.width() }
}

/// Ends `text` with `…` if it is wider than `room`.
pub fn shorten(text: &mut String, room: usize) {
    if width(text) > room {
        let ends = text.char_indices().map(|(at, _)| at);
        let end = ends.take_while(|&at| width(&text[..at]) < room).last();
        text.truncate(end.unwrap_or(0));
        text.extend(end.map(|_| '…'));
    }
}

/// Breaks `text` at spaces, and indents the lines after the first.
pub fn wrap(text: &str, room: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if width(line) + 1 + width(word) <= room => *line += &format!(" {word}"),
            Some(_) => lines.push(format!("  {word}")),
            None => lines.push(word.into()),
        }
    }
    lines.iter_mut().for_each(|line| shorten(line, room));
    lines
}
