//! Taking a value's text apart, and putting a list together.

use core::fmt::{self, Write};

/// Whether `text` is one of `words`, in any letter case.
pub(super) fn is_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Words of up to seven bytes, each packed into a number so that it is compared in one step.
pub(super) struct Keys<const N: usize>([u64; N]);

impl<const N: usize> Keys<N> {
    pub(super) const fn new(words: [&str; N]) -> Self {
        let (mut keys, mut index) = ([0; N], 0);
        while index < N {
            keys[index] = Self::pack(words[index].as_bytes()).unwrap();
            index += 1;
        }
        Self(keys)
    }

    const fn pack(mut word: &[u8]) -> Option<u64> {
        let mut key = 1;
        if word.len() > 7 {
            return None;
        }
        while let [byte, rest @ ..] = word {
            (key, word) = (key << 8 | byte.to_ascii_lowercase() as u64, rest);
        }
        Some(key)
    }

    /// Which word `text` is, in any letter case.
    #[inline]
    pub(super) fn position(&self, text: &str) -> Option<usize> {
        let key = Self::pack(text.as_bytes())?;
        self.0.iter().position(|&known| known == key)
    }
}

/// What follows `prefix` in `text`, in any letter case.
pub(super) fn after<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// The items of a comma-separated list, without the spaces around them, and without empty ones.
pub(super) fn items(text: &str) -> impl Iterator<Item = &str> + Clone {
    let pieces = text.as_bytes().split(|&byte| byte == b',').scan(0, |start, piece| {
        let range = *start..*start + piece.len();
        *start = range.end + 1;
        text.get(range)
    });
    pieces.map(str::trim_ascii).filter(|item| !item.is_empty())
}

/// Writes items with commas between them.
pub(super) fn join<T>(
    out: &mut dyn Write,
    items: impl IntoIterator<Item = T>,
    print: impl Fn(T, &mut dyn Write) -> fmt::Result,
) -> fmt::Result {
    items.into_iter().enumerate().try_for_each(|(index, item)| {
        out.write_str(if index == 0 { "" } else { "," })?;
        print(item, out)
    })
}
