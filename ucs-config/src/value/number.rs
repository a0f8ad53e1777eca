//! Other numbers with no unit, and the words that can stand in for a number.

use core::fmt::{self, Write};
use core::ops::RangeInclusive;

use super::data::data;
use super::error::ValueError;
use super::integer::{INFINITE, fit, in_radix, natural};
use super::scan::{after, is_any};
use super::traits::Value;

/// Writes `number` with so many decimals, or with as many as it takes to read back.
pub(super) fn print_float(out: &mut dyn Write, number: f64, decimals: usize) -> fmt::Result {
    let mut short = heapless::String::<32>::new();
    if write!(short, "{number:.decimals$}").is_ok() && short.parse() == Ok(number) {
        out.write_str(&short)
    } else {
        write!(out, "{number:?}")
    }
}

/// Reads a floating-point number, unless it is NaN or has become zero or infinite by rounding.
#[inline]
fn float<F: core::str::FromStr + Into<f64> + Copy>(text: &str) -> Result<F, ValueError> {
    let text = text.trim_ascii();
    let number: F = text.parse().map_err(|_| ValueError::Syntax)?;
    let mantissa = || text.bytes().take_while(|byte| !byte.eq_ignore_ascii_case(&b'e'));
    let wide: f64 = number.into();
    let is_lost = wide.is_infinite() || wide == 0.0;
    match number {
        _ if wide.is_nan() => Err(ValueError::Syntax),
        _ if is_lost && mantissa().any(|byte| matches!(byte, b'1'..=b'9')) => {
            Err(ValueError::Range)
        }
        _ => Ok(number),
    }
}

/// UCX's `double`. It is never NaN.
impl Value for f64 {
    fn parse(text: &str) -> Result<Self, ValueError> {
        float(text)
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        print_float(out, *self, 3)
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        out.write_str("floating point number")
    }
}

/// It is never NaN.
impl Value for f32 {
    fn parse(text: &str) -> Result<Self, ValueError> {
        float(text)
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        write!(out, "{self:?}")
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        f64::syntax(out)
    }
}

/// UCX's `range`: `5` or `1-10`.
impl Value for RangeInclusive<u32> {
    fn parse(text: &str) -> Result<Self, ValueError> {
        let end = |text: &str| fit::<u32, u64>(natural(text.trim_ascii())?);
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let range = end(first)?..=end(last)?;
        if range.is_empty() { Err(ValueError::Other("the range is reversed")) } else { Ok(range) }
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        write!(out, "{}", self.start())?;
        if self.start() == self.end() { Ok(()) } else { write!(out, "-{}", self.end()) }
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        out.write_str("numbers range: <number>-<number>")
    }
}

data! {
    /// A number that is written in hexadecimal, with `0x`.
    #[derive(Copy, Eq, Hash)]
    pub struct Hex(pub u32);

    /// A floating-point number above zero.
    #[derive(Copy, PartialOrd)]
    pub struct Positive(f64);

    /// A mask of the lowest bits of a word, written as how many they are.
    #[derive(Copy, Eq, Hash)]
    pub struct Bitmask(u32);

    /// A value, or `auto`.
    #[derive(Copy, Eq, Hash)]
    pub enum OrAuto<T> {
        /// The program chooses.
        Auto,
        /// The user has chosen.
        Value(T),
    }

    /// A value, `inf` or `auto`. As in UCX, `-1` is also `inf`.
    #[derive(Copy, Eq, Hash)]
    pub enum Limit<T> {
        /// The program chooses.
        Auto,
        /// There is no limit.
        Infinite,
        /// The limit.
        Value(T),
    }
}

impl Value for Hex {
    fn parse(text: &str) -> Result<Self, ValueError> {
        fit(in_radix::<u64>(after(text.trim_ascii(), "0x").ok_or(ValueError::Syntax)?, 16)?)
            .map(Self)
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        write!(out, "{:#x}", self.0)
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        out.write_str("hex representation of a number")
    }
}

impl Positive {
    /// The number, if it is above zero.
    pub fn new(number: f64) -> Option<Self> {
        (number > 0.0).then_some(Self(number))
    }

    /// The number.
    pub const fn get(self) -> f64 {
        self.0
    }
}

impl Value for Positive {
    fn parse(text: &str) -> Result<Self, ValueError> {
        Self::new(f64::parse(text)?).ok_or(ValueError::Range)
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        self.0.print(out)
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        out.write_str("positive floating point number")
    }
}

impl Bitmask {
    /// The mask of this many bits, if they are at most 32.
    pub fn new(bits: u32) -> Option<Self> {
        Some(Self(u32::MAX.unbounded_shr(u32::BITS.checked_sub(bits)?)))
    }

    /// The mask.
    pub const fn get(self) -> u32 {
        self.0
    }
}

impl Value for Bitmask {
    fn parse(text: &str) -> Result<Self, ValueError> {
        Self::new(u32::parse(text)?).ok_or(ValueError::Range)
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        self.0.count_ones().print(out)
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        out.write_str("bit count, from 0 to 32")
    }
}

impl<T: Value> Value for OrAuto<T> {
    fn parse(text: &str) -> Result<Self, ValueError> {
        let is_auto = is_any(text.trim_ascii(), &["auto"]);
        if is_auto { Ok(Self::Auto) } else { T::parse(text).map(Self::Value) }
    }

    fn parse_mca(text: &str, home: Option<&str>) -> Result<Self, ValueError> {
        match Self::parse(text) {
            Ok(Self::Auto) => Ok(Self::Auto),
            _ => T::parse_mca(text, home).map(Self::Value),
        }
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        match self {
            Self::Auto => out.write_str("auto"),
            Self::Value(value) => value.print(out),
        }
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        T::syntax(out)?;
        out.write_str(" or \"auto\"")
    }
}

impl<T: Value> Value for Limit<T> {
    fn parse(text: &str) -> Result<Self, ValueError> {
        if is_any(text.trim_ascii(), INFINITE) {
            return Ok(Self::Infinite);
        }
        OrAuto::parse(text).map(|value| match value {
            OrAuto::Auto => Self::Auto,
            OrAuto::Value(value) => Self::Value(value),
        })
    }

    fn parse_mca(text: &str, home: Option<&str>) -> Result<Self, ValueError> {
        match Self::parse(text) {
            Ok(word @ (Self::Auto | Self::Infinite)) => Ok(word),
            _ => T::parse_mca(text, home).map(Self::Value),
        }
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        match self {
            Self::Auto => out.write_str("auto"),
            Self::Infinite => out.write_str("inf"),
            Self::Value(value) => value.print(out),
        }
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        T::syntax(out)?;
        out.write_str(", \"inf\", or \"auto\"")
    }
}
