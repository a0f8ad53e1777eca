//! The types that a field can have.

/// Gives plain data types their usual traits.
macro_rules! data {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        $item
    )*};
}

pub(crate) mod choice;
mod decimal;
mod list;
mod number;
mod signal;
mod units;
mod words;

use core::fmt::{self, Write};

pub use choice::{Choice, FlagSet, NumberOr, PerKey};
pub use list::{AllowList, List, Name, Names};
pub use number::{Bitmask, Hex, Limit, OrAuto, Positive};
pub use signal::Signal;
pub use units::{Bandwidth, Bytes, DeviceBandwidth};
pub use words::{
    AsyncMode, HandleError, LogComponent, LogLevel, OnOff, OnOffAuto, Ternary, TernaryAuto,
};

use crate::ValueError;

/// A type that can be read from a setting's text, and written back.
///
/// ```
/// use core::fmt;
/// use ucs_config::{Value, ValueError};
///
/// #[derive(Debug, PartialEq)]
/// struct Percent(u32);
///
/// impl Value for Percent {
///     fn parse(text: &str) -> Result<Self, ValueError> {
///         let number = u32::parse(text.trim().trim_end_matches('%'))?;
///         if number <= 100 { Ok(Self(number)) } else { Err(ValueError::Range) }
///     }
///
///     fn print(&self, out: &mut dyn fmt::Write) -> fmt::Result {
///         write!(out, "{}%", self.0)
///     }
///
///     fn syntax(out: &mut dyn fmt::Write) -> fmt::Result {
///         out.write_str("0% to 100%")
///     }
/// }
///
/// assert_eq!(Percent::parse(" 40% ")?.display().to_string(), "40%");
/// # Ok::<(), ValueError>(())
/// ```
pub trait Value: Sized {
    /// Reads all of `text`. The crate's types, but for strings, ignore spaces around it.
    ///
    /// # Errors
    ///
    /// If it is not a value of the type.
    fn parse(text: &str) -> Result<Self, ValueError>;

    /// Writes a text that [`parse`](Self::parse) reads as the same value.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    fn print(&self, out: &mut dyn Write) -> fmt::Result;

    /// Says in a few words what [`parse`](Self::parse) accepts.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    fn syntax(out: &mut dyn Write) -> fmt::Result;

    /// What [`print`](Self::print) writes, for use with `format!`.
    fn display(&self) -> impl fmt::Display {
        Printer(|out: &mut dyn Write| self.print(out))
    }

    /// The value of a field that has no default and has not been set.
    #[doc(hidden)]
    fn unset() -> Option<Self> {
        None
    }
}

/// Displays what a function writes.
pub(crate) struct Printer<F>(pub(crate) F);

impl<F: Fn(&mut dyn Write) -> fmt::Result> fmt::Display for Printer<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0(f)
    }
}

/// The type of a field that has no default. `None` prints as nothing.
impl<T: Value> Value for Option<T> {
    fn parse(text: &str) -> Result<Self, ValueError> {
        T::parse(text).map(Some)
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        self.as_ref().map_or(Ok(()), |value| value.print(out))
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        T::syntax(out)
    }

    fn unset() -> Option<Self> {
        Some(None)
    }
}

/// Whether `text` is one of `words`, in any letter case.
fn is_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Words of up to seven bytes, each packed into a number so that it is compared in one step.
struct Keys<const N: usize>([u64; N]);

impl<const N: usize> Keys<N> {
    const fn new(words: [&str; N]) -> Self {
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
    fn position(&self, text: &str) -> Option<usize> {
        let key = Self::pack(text.as_bytes())?;
        self.0.iter().position(|&known| known == key)
    }
}

/// What follows `prefix` in `text`, in any letter case.
fn after<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// The items of a comma-separated list, without the spaces around them, and without empty ones.
fn items(text: &str) -> impl Iterator<Item = &str> + Clone {
    let pieces = text.as_bytes().split(|&byte| byte == b',').scan(0, |start, piece| {
        let range = *start..*start + piece.len();
        *start = range.end + 1;
        text.get(range)
    });
    pieces.map(str::trim_ascii).filter(|item| !item.is_empty())
}

/// Writes items with commas between them.
fn join<T>(
    out: &mut dyn Write,
    items: impl IntoIterator<Item = T>,
    print: impl Fn(T, &mut dyn Write) -> fmt::Result,
) -> fmt::Result {
    items.into_iter().enumerate().try_for_each(|(index, item)| {
        out.write_str(if index == 0 { "" } else { "," })?;
        print(item, out)
    })
}
