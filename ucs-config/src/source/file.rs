//! The text of a file of settings.

use super::entry::Entry;
use super::line::{self, Line, Syntax};
use super::machine::{Machine, resembles_condition};
use crate::origin::Origin;
use crate::text::{trim, trim_start};

/// The settings in a file's text that apply to `machine`. `name` is for messages.
///
/// ```text
/// # A comment. So is what follows " ;" or " #" on a line.
/// UCX_TLS = rc,sm
/// UCX_LOG_FILE: "my log"
///
/// [Any title]
/// CPU vendor = AMD
/// CPU model = Mil*
/// UCX_RNDV_THRESH = 64k
/// ```
///
/// When `CPU vendor`, `CPU model` or `Product name` does not fit the machine, the rest of the
/// section is passed over. They are patterns as in a shell. Quotes hold text as it is, with no
/// escapes. Open MPI's `//`, `/* */`, `--mca` and `-x` lines are understood too, but
/// [`mca::file`](crate::mca::file) is the reader for its files.
pub fn file<'a, T>(
    name: &'a str,
    text: &'a T,
    machine: Machine<'a>,
) -> impl Iterator<Item = Entry<'a>> + Clone
where
    T: AsRef<[u8]> + ?Sized,
{
    Entries::new(name, text.as_ref(), machine, Syntax::Ucx)
}

/// The settings of a file, in either syntax.
#[derive(Clone)]
pub(crate) struct Entries<'a> {
    name: &'a str,
    machine: Machine<'a>,
    syntax: Syntax,
    /// What is still to be read of the line, and the lines after it.
    pending: &'a [u8],
    rest: &'a [u8],
    number: u32,
    /// Whether the section is for this machine.
    applies: bool,
    /// The line at which a `/*` that is still open was written.
    comment: Option<u32>,
}

impl<'a> Entries<'a> {
    pub(crate) fn new(name: &'a str, rest: &'a [u8], machine: Machine<'a>, syntax: Syntax) -> Self {
        Self { name, machine, syntax, pending: &[], rest, number: 0, applies: true, comment: None }
    }

    /// The next line, whether it ends as on Unix, on Windows or on old Macs.
    fn next_line(&mut self) -> &'a [u8] {
        let end = self.rest.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
        let (line, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest.strip_prefix(b"\r\n").or(rest.get(1..)).unwrap_or_default();
        self.number = self.number.saturating_add(1);
        line
    }

    fn origin(&self, line: u32) -> Origin<'a> {
        Origin::File { name: self.name, line }
    }

    /// Reads the first thing in `text`, and leaves what follows it pending.
    fn read(&mut self, text: &'a [u8], is_whole: bool) -> Option<Entry<'a>> {
        if self.comment.is_some() {
            let end = text.windows(2).position(|pair| pair == b"*/")?;
            (self.comment, self.pending) = (None, trim_start(&text[end + 2..]));
            return None;
        }
        let origin = self.origin(self.number);
        let mut setting = None;
        match line::read(text, self.syntax, is_whole) {
            Line::Blank => {}
            Line::Section => self.applies = true,
            Line::Comment(rest) => (self.comment, self.pending) = (Some(self.number), rest),
            Line::Argument(given, rest) => (setting, self.pending) = (given, rest),
            Line::Setting(name, value) if line::is_name(name) => setting = Some((name, value)),
            Line::Setting(name, pattern) => match self.machine.meets(name, pattern) {
                Some(is_met) if self.syntax == Syntax::Ucx => self.applies &= is_met,
                _ => return Some(self.refuse(name, text, "a name is one word")),
            },
            Line::Malformed(name, cause) => return Some(self.refuse(name, text, cause)),
        }
        setting.filter(|_| self.applies).map(|(name, value)| Entry::new(name, value, origin))
    }

    /// A bad line costs only itself, unless it may be a condition: without that the section would
    /// be applied to the wrong machines.
    fn refuse(&mut self, name: &'a [u8], line: &'a [u8], mut cause: &'static str) -> Entry<'a> {
        if line.starts_with(b"[") {
            self.applies = true;
        } else if self.syntax == Syntax::Ucx && resembles_condition(name) {
            self.applies = false;
            cause = "expected CPU vendor, CPU model or Product name, = and a pattern; \
                     the rest of the section is passed over";
        } else if line.starts_with(b"export ") {
            cause = "this is not a shell's script: write NAME=value, with no export";
        }
        Entry::malformed(name, line, self.origin(self.number), cause)
    }
}

impl<'a> Iterator for Entries<'a> {
    type Item = Entry<'a>;

    fn next(&mut self) -> Option<Entry<'a>> {
        while !(self.pending.is_empty() && self.rest.is_empty()) {
            let mut text = core::mem::take(&mut self.pending);
            let is_whole = text.is_empty();
            if is_whole {
                text = trim(self.next_line());
                if text.contains(&0) {
                    let cause = "the file is not UTF-8 text";
                    return Some(Entry::malformed(&[], text, self.origin(self.number), cause));
                }
            }
            if let Some(entry) = self.read(text, is_whole) {
                return Some(entry);
            }
        }
        let (line, cause) = (self.comment.take()?, "the comment does not end, and hides the rest");
        Some(Entry::malformed(&[], b"/*", self.origin(line), cause))
    }
}
