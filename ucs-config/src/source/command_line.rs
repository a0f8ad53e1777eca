//! A kernel's command line.

use super::entry::Entry;
use crate::origin::Origin;
use crate::text::split_once;

/// The settings in a line such as `quiet UCX_TLS=rc,sm UCX_LOG_FILE="my log" -- init arguments`.
///
/// As in Linux, double quotes go round a value or a whole word, and the line ends at `--`. Single
/// quotes may go round a value too.
pub fn command_line<L>(line: &L) -> impl Iterator<Item = Entry<'_>> + Clone
where
    L: AsRef<[u8]> + ?Sized,
{
    let mut rest = line.as_ref();
    core::iter::from_fn(move || {
        let word;
        (word, rest) = split_word(rest.trim_ascii_start());
        if word == b"--" {
            rest = &[];
        }
        (!word.is_empty() && word != b"--").then(|| entry(word))
    })
}

fn split_word(line: &[u8]) -> (&[u8], &[u8]) {
    let (mut quote, mut previous) = (None, 0);
    let is_inside = |&&byte: &&u8| {
        let opens = byte == b'"' || byte == b'\'' && previous == b'=';
        quote = if quote.is_none() { opens.then_some(byte) } else { quote.filter(|&q| q != byte) };
        previous = byte;
        quote.is_some() || !byte.is_ascii_whitespace()
    };
    line.split_at(line.iter().take_while(is_inside).count())
}

/// The text within its quotes, if it has any and they are closed at its end.
fn unquote(text: &[u8]) -> Option<&[u8]> {
    match text {
        [quote @ (b'"' | b'\''), inner @ ..] => inner.strip_suffix(&[*quote]),
        _ if text.iter().filter(|&&byte| byte == b'"').count() % 2 == 1 => None,
        _ => Some(text),
    }
}

fn entry(word: &[u8]) -> Entry<'_> {
    let origin = Origin::CommandLine;
    let inner = word.strip_prefix(b"\"").unwrap_or(word);
    let Some((name, text)) = split_once(inner, |byte| byte == b'=') else {
        return Entry::malformed(inner, word, origin, "there is no = after the name");
    };
    let text = if inner.len() < word.len() { text.strip_suffix(b"\"") } else { unquote(text) };
    match text {
        Some(text) => Entry::new(name, text, origin),
        None => Entry::malformed(name, word, origin, "the quotes do not end with the value"),
    }
}
