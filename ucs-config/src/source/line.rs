//! The syntax of one line of a file.

use crate::text::{split_once, split_word, trim, trim_end, trim_start};

/// Whose file it is. Each takes the other's lines, but they differ on where a value ends.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Syntax {
    Ucx,
    OpenMpi,
}

/// What a line starts with.
pub(super) enum Line<'a> {
    Blank,
    Section,
    /// `/*`, and what follows it.
    Comment(&'a [u8]),
    Setting(&'a [u8], &'a [u8]),
    /// `--mca NAME VALUE`, or with no setting `-x VARIABLE`, and the rest of the line.
    Argument(Option<(&'a [u8], &'a [u8])>, &'a [u8]),
    /// The name, if there is one, and what is wrong.
    Malformed(&'a [u8], &'static str),
}

/// Whether a word is one of `mpirun`'s options that set a parameter.
pub(crate) fn is_mca_option(word: &[u8]) -> bool {
    matches!(option(word), Some(b"mca" | b"gmca" | b"omca"))
}

/// The name of an option that is written with one hyphen or two.
pub(crate) fn option(word: &[u8]) -> Option<&[u8]> {
    word.strip_prefix(b"--").or(word.strip_prefix(b"-"))
}

pub(crate) const INCOMPLETE: &str = "--mca needs a name and a value";
const UNCLOSED: &str = "the quotes do not end with the value";

fn is_blank(text: &[u8]) -> bool {
    matches!(trim_start(text), [] | [b'#' | b';', ..] | [b'/', b'/', ..])
}

pub(super) fn is_name(name: &[u8]) -> bool {
    name.iter().all(u8::is_ascii_graphic)
}

/// Reads a line that has no spaces around it, or what is left of one.
#[inline]
pub(super) fn read(line: &[u8], syntax: Syntax, is_whole: bool) -> Line<'_> {
    match line {
        _ if is_blank(line) => Line::Blank,
        [b'[', ..] => match split_once(line, |byte| byte == b']') {
            Some((_, rest)) if is_blank(rest) => Line::Section,
            _ => Line::Malformed(&[], "a section's title must end with ]"),
        },
        // To UCX `/*NAME=value` is a setting of someone else's, and the next line counts.
        [b'/', b'*', rest @ ..] => {
            match (is_whole && syntax == Syntax::Ucx).then(|| setting(line, syntax)) {
                Some(other @ Line::Setting(name, _)) if is_name(name) => other,
                _ => Line::Comment(rest),
            }
        }
        [b'-', ..] => argument(line).unwrap_or_else(|| setting(line, syntax)),
        _ => setting(line, syntax),
    }
}

#[inline]
fn setting(line: &[u8], syntax: Syntax) -> Line<'_> {
    let halves = split_once(line, |byte| matches!(byte, b'=' | b':'));
    let Some((name, rest)) = halves.filter(|(name, _)| !name.is_empty()) else {
        return Line::Malformed(&[], "expected NAME=value");
    };
    let (name, value) = (trim_end(name), trim_start(rest));
    if let [quote @ (b'"' | b'\''), inner @ ..] = value {
        match split_once(inner, |byte| byte == *quote) {
            Some((value, rest)) if is_blank(rest) => return Line::Setting(name, value),
            _ if syntax == Syntax::Ucx => return Line::Malformed(name, UNCLOSED),
            // To Open MPI a quote is text like any other.
            _ => {}
        }
    }
    let is_comment = |&at: &usize| {
        let (before, from) = rest.split_at(at);
        let is_mark = match (syntax, from) {
            (Syntax::Ucx, [b'#' | b';', ..]) => true,
            // There `;`, `#1` and `//host/share` are values.
            (Syntax::OpenMpi, [b'#', b' ', ..] | [b'/', b'/', b' ', ..]) => true,
            (Syntax::OpenMpi, [b'#', ..]) => from.len() < value.len(),
            (Syntax::OpenMpi, [b'/', b'*', b' ', ..]) => from.ends_with(b"*/"),
            _ => false,
        };
        is_mark && ends_with_space(before)
    };
    let marks = rest.iter().enumerate().filter(|(_, byte)| matches!(byte, b'#' | b';' | b'/'));
    let end = marks.map(|(at, _)| at).find(is_comment).unwrap_or(rest.len());
    Line::Setting(name, trim(&rest[..end]))
}

fn ends_with_space(text: &[u8]) -> bool {
    match text.last() {
        Some(byte) if byte.is_ascii() => matches!(byte, b' ' | b'\t'),
        _ => trim_end(text).len() < text.len(),
    }
}

/// The option that a line starts with, if it is one that Open MPI takes in a file.
fn argument(line: &[u8]) -> Option<Line<'_>> {
    let (word, rest) = split_word(line);
    if matches!(rest, [b'=' | b':', ..]) {
        return None;
    }
    if is_mca_option(word) {
        let (name, rest) = split_word(rest);
        return Some(match quoted_word(rest) {
            _ if rest.is_empty() => Line::Malformed(name, INCOMPLETE),
            Some((value, rest)) => Line::Argument(Some((name, value)), rest),
            None => Line::Malformed(name, UNCLOSED),
        });
    }
    (option(word)? == b"x").then(|| {
        let (word, after_word) = split_word(rest);
        let value = split_once(word, |byte| byte == b'=').map(|(name, _)| &rest[name.len() + 1..]);
        match value.filter(|value| matches!(value, [b'"' | b'\'', ..])).map(quoted_word) {
            None => Line::Argument(None, after_word),
            Some(Some((_, rest))) => Line::Argument(None, rest),
            Some(None) => Line::Malformed(&[], UNCLOSED),
        }
    })
}

/// A word, or what is within quotes, and the rest. `None` if the quotes do not end the word.
fn quoted_word(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let [quote @ (b'"' | b'\''), inner @ ..] = text else { return Some(split_word(text)) };
    let (value, rest) = split_once(inner, |byte| byte == *quote)?;
    let next = trim_start(rest);
    (rest.is_empty() || next.len() < rest.len()).then_some((value, next))
}
