//! Lines, words and numbers.

use core::time::Duration;

use memchr::memchr;

use crate::{Bytes, Malformed};

pub(super) type Parsed<T> = Result<T, Malformed>;

/// The units of `stat`, which depend on the machine that it is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Units {
    ticks_per_second: u32,
    pub(super) page_size: u32,
}

impl Units {
    /// The values of `_SC_CLK_TCK` and `_SC_PAGESIZE`.
    pub const fn new(ticks_per_second: u32, page_size: u32) -> Self {
        Self { ticks_per_second, page_size }
    }

    pub(super) fn time(self, ticks: u64) -> Option<Duration> {
        let rate = u64::from(self.ticks_per_second);
        Some(Duration::new(ticks.checked_div(rate)?, (ticks % rate * 1_000_000_000 / rate) as u32))
    }
}

#[inline]
pub(crate) fn number(digits: &[u8]) -> Option<u64> {
    let step = |sum: u64, &digit: &u8| {
        let digit = Some(digit.wrapping_sub(b'0')).filter(|&digit| digit < 10)?;
        sum.checked_mul(10)?.checked_add(digit.into())
    };
    digits.iter().try_fold(0, step).filter(|_| !digits.is_empty())
}

/// The words of a text, which spaces and control characters separate.
pub(crate) struct Words<'a>(&'a [u8]);

pub(crate) fn words(text: &[u8]) -> Words<'_> {
    Words(text)
}

impl<'a> Words<'a> {
    #[inline]
    fn advance_over(&mut self, is_word: bool) -> &'a [u8] {
        let length =
            self.0.iter().position(|&byte| (byte > b' ') != is_word).unwrap_or(self.0.len());
        let taken;
        (taken, self.0) = self.0.split_at(length);
        taken
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        self.advance_over(false);
        Some(self.advance_over(true)).filter(|word| !word.is_empty())
    }

    /// Most of `stat` is passed over, so this counts the starts of words eight bytes at a time.
    #[inline]
    fn nth(&mut self, mut skipped: usize) -> Option<&'a [u8]> {
        const ONES: u64 = u64::MAX / 0xff;
        let mut last_in_word = 0;
        while let Some((chunk, rest)) = self.0.split_first_chunk().filter(|_| skipped > 1) {
            let bytes = u64::from_le_bytes(*chunk);
            // The low bit of each byte that is above a space: the sum carries into its top bit.
            let in_word = (((bytes & (0x7f * ONES)) + 0x5f * ONES) | bytes) >> 7 & ONES;
            let starts = in_word & !(in_word << 8 | last_in_word);
            let Some(left) = skipped.checked_sub((starts.wrapping_mul(ONES) >> 56) as usize) else {
                break;
            };
            (skipped, last_in_word, self.0) = (left, in_word >> 56, rest);
        }
        if last_in_word != 0 {
            self.advance_over(true);
        }
        for _ in 0..skipped {
            self.next()?;
        }
        self.next()
    }
}

pub(crate) fn lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    core::iter::from_fn(move || {
        let line = text.split_off(..memchr(b'\n', text).map_or(text.len(), |end| end + 1))?;
        (!line.is_empty()).then_some(line)
    })
}

/// Reads the words of one line, and blames the field that is wrong.
pub(super) struct Fields<I> {
    pub(super) file: &'static str,
    pub(super) words: I,
}

impl<'a, I: Iterator<Item = &'a [u8]>> Fields<I> {
    /// Passes over `skipped` words, and converts the next.
    #[inline]
    pub(super) fn take<T>(
        &mut self,
        skipped: usize,
        field: &'static str,
        convert: impl FnOnce(&[u8]) -> Option<T>,
    ) -> Parsed<T> {
        self.words.nth(skipped).and_then(convert).ok_or(Malformed::new(self.file, field))
    }

    pub(super) fn number<T: TryFrom<u64>>(
        &mut self,
        skipped: usize,
        field: &'static str,
    ) -> Parsed<T> {
        self.take(skipped, field, |word| number(word)?.try_into().ok())
    }

    pub(super) fn bytes(
        &mut self,
        skipped: usize,
        field: &'static str,
        unit: u32,
    ) -> Parsed<Bytes> {
        self.take(skipped, field, |word| number(word)?.checked_mul(unit.into()).map(Bytes))
    }

    pub(super) fn millis(&mut self, field: &'static str) -> Parsed<Duration> {
        self.number(0, field).map(Duration::from_millis)
    }
}

/// Sets each field whose name starts a line such as `VmRSS:  1024 kB`.
#[inline]
pub(super) fn sizes(
    file: &'static str,
    text: &[u8],
    fields: &mut [(&'static str, &mut Option<Bytes>)],
) -> Parsed<()> {
    let mut missing = fields.len();
    for line in lines(text) {
        let is_named =
            |name: &str| line.get(name.len()) == Some(&b':') && line.starts_with(name.as_bytes());
        if let Some((name, field)) = fields.iter_mut().find(|(name, _)| is_named(name)) {
            **field =
                Some(Fields { file, words: words(&line[name.len() + 1..]) }.bytes(0, name, 1024)?);
            missing = missing.saturating_sub(1);
        }
        if missing == 0 {
            break;
        }
    }
    Ok(())
}

/// What follows `name` and a colon or a space, on the first line that starts so.
pub(crate) fn value<'a>(text: &'a [u8], name: &str) -> Option<&'a [u8]> {
    lines(text).find_map(|line| match line.strip_prefix(name.as_bytes())? {
        [b':' | b' ', rest @ ..] => Some(rest.trim_ascii()),
        _ => None,
    })
}

/// The number on the line of `name`, if there is such a line.
pub(super) fn counter(file: &'static str, text: &[u8], name: &'static str) -> Parsed<Option<u64>> {
    value(text, name).map(|digits| number(digits).ok_or(Malformed::new(file, name))).transpose()
}

#[cfg(test)]
mod tests {
    extern crate std;

    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn skipping_words_is_as_taking_them(text in "[ \t\n!0é\x7f]{0,90}", first in 0..12_usize, second in 0..12_usize) {
            let (mut ours, mut plain) = (super::words(text.as_bytes()), text.split_ascii_whitespace().map(str::as_bytes));
            prop_assert_eq!((ours.nth(first), ours.nth(second)), (plain.nth(first), plain.nth(second)));
        }
    }
}
