//! Users' text: cutting it, and showing it safely.

use core::fmt::{self, Write};

/// How much of a user's text a message shows, in characters.
const SHOWN: usize = 120;

/// What looks like a space, or like nothing, and comes with text copied from a web page: the
/// no-break spaces, the thin, the ideographic and the zero-width one, and a byte-order mark.
const WIDE_SPACES: [&str; 7] =
    ["\u{a0}", "\u{2007}", "\u{202f}", "\u{2009}", "\u{3000}", "\u{200b}", "\u{feff}"];

/// A user's bytes, made safe for a terminal.
pub(crate) struct Escaped<'a>(pub(crate) &'a [u8]);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for &byte in self.0.iter().take(SHOWN) {
            match byte {
                b' '..=b'~' => f.write_char(byte.into())?,
                _ => write!(f, "\\x{byte:02x}")?,
            }
        }
        f.write_str(if self.0.len() > SHOWN { "..." } else { "" })
    }
}

/// Keeps a value on its line, and off the terminal's controls.
pub(crate) struct OneLine<'a>(pub(crate) &'a mut dyn Write);

impl Write for OneLine<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.chars().try_for_each(|c| match c.is_control() {
            true => write!(self.0, "\\x{:02x}", u32::from(c)),
            false => self.0.write_char(c),
        })
    }
}

/// Displays what a function writes.
pub(crate) struct Printer<F>(pub(crate) F);

impl<F: Fn(&mut dyn Write) -> fmt::Result> fmt::Display for Printer<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0(f)
    }
}

/// What comes before and after the first byte that is `wanted`.
pub(crate) fn split_once(text: &[u8], wanted: impl Fn(u8) -> bool) -> Option<(&[u8], &[u8])> {
    let at = text.iter().position(|&byte| wanted(byte))?;
    Some((&text[..at], &text[at + 1..]))
}

/// The text without the spaces of any kind at its start.
#[inline]
pub(crate) fn trim_start(mut text: &[u8]) -> &[u8] {
    loop {
        text = text.trim_ascii_start();
        if text.first().is_none_or(u8::is_ascii) {
            return text;
        }
        match WIDE_SPACES.iter().find_map(|space| text.strip_prefix(space.as_bytes())) {
            Some(rest) => text = rest,
            None => return text,
        }
    }
}

/// The text without the spaces of any kind at its end.
#[inline]
pub(crate) fn trim_end(mut text: &[u8]) -> &[u8] {
    loop {
        text = text.trim_ascii_end();
        if text.last().is_none_or(u8::is_ascii) {
            return text;
        }
        match WIDE_SPACES.iter().find_map(|space| text.strip_suffix(space.as_bytes())) {
            Some(rest) => text = rest,
            None => return text,
        }
    }
}

#[inline]
pub(crate) fn trim(text: &[u8]) -> &[u8] {
    trim_end(trim_start(text))
}

#[inline]
pub(crate) fn trim_str(text: &str) -> &str {
    let rest = trim_start(text.as_bytes());
    // Only whole characters are taken off, so both cuts are between two.
    &text[text.len() - rest.len()..][..trim_end(rest).len()]
}

/// The first word of a text that starts with one, and what follows the spaces after it.
pub(crate) fn split_word(text: &[u8]) -> (&[u8], &[u8]) {
    let is_space = |&at: &usize| trim_start(&text[at..]).len() < text.len() - at;
    let (word, rest) = text.split_at((0..text.len()).find(is_space).unwrap_or(text.len()));
    (word, trim_start(rest))
}
