//! Integers of every width.

use core::fmt::{self, Write};
use core::num::{IntErrorKind, NonZero, ParseIntError};

use super::decimal::Decimal;
use super::error::ValueError;
use super::mca;
use super::scan::{after, is_any};
use super::traits::Value;

pub(super) const INFINITE: &[&str] = &["inf", "-1", "infinity", "infinite"];

pub(super) fn fit<T: TryFrom<U>, U>(number: U) -> Result<T, ValueError> {
    T::try_from(number).map_err(|_| ValueError::Range)
}

/// What digits are gathered in. Only the types that need 128 bits pay for them.
pub(super) trait Magnitude: core::str::FromStr + TryFrom<u128> + Into<u128> {
    fn from_digits(digits: &str, radix: u32) -> Result<Self, ParseIntError>;
}

impl Magnitude for u64 {
    #[inline]
    fn from_digits(digits: &str, radix: u32) -> Result<Self, ParseIntError> {
        Self::from_str_radix(digits, radix)
    }
}

impl Magnitude for u128 {
    #[inline]
    fn from_digits(digits: &str, radix: u32) -> Result<Self, ParseIntError> {
        Self::from_str_radix(digits, radix)
    }
}

#[inline]
pub(super) fn in_radix<M: Magnitude>(digits: &str, radix: u32) -> Result<M, ValueError> {
    if digits.starts_with('+') {
        return Err(ValueError::Syntax);
    }
    M::from_digits(digits, radix).map_err(|error| match error.kind() {
        IntErrorKind::PosOverflow => ValueError::Range,
        _ => ValueError::Syntax,
    })
}

/// A whole number in decimal, with an exponent if it likes, or in hexadecimal.
#[inline]
pub(super) fn natural<M: Magnitude>(text: &str) -> Result<M, ValueError> {
    if let Ok(number) = text.parse() {
        return Ok(number);
    }
    if let Some(digits) = after(text, "0x") {
        return in_radix(digits, 16);
    }
    // Whether `1.000` is one or a thousand depends on who wrote it.
    let is_grouped = text.contains('.') && !text.contains(['e', 'E']);
    match Decimal::read(text)? {
        (number, "") if !is_grouped => match number.times(1)? {
            (whole, true) => fit(whole),
            (_, false) => Err(ValueError::Syntax),
        },
        _ => Err(ValueError::Syntax),
    }
}

#[inline]
fn signed<M: Magnitude>(text: &str) -> Result<i128, ValueError> {
    let text = text.trim_ascii();
    let (is_negative, digits) = match text.strip_prefix('-') {
        Some(digits) => (true, digits),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    };
    let magnitude: M = match digits.as_bytes() {
        [b'0', b'0'..=b'9', ..] => in_radix(digits, 8),
        [b'0'..=b'9', ..] => natural(digits),
        _ => Err(ValueError::Syntax),
    }?;
    let magnitude: u128 = magnitude.into();
    if is_negative {
        0_i128.checked_sub_unsigned(magnitude).ok_or(ValueError::Range)
    } else {
        fit(magnitude)
    }
}

macro_rules! signed {
    ($($type:ty, $magnitude:ty, $syntax:literal;)*) => {$(
        /// As UCX's `int`: a leading zero makes it octal, as in C.
        impl Value for $type {
            #[inline]
            fn parse(text: &str) -> Result<Self, ValueError> {
                fit(signed::<$magnitude>(text)?)
            }

            fn parse_mca(text: &str, _: Option<&str>) -> Result<Self, ValueError> {
                mca::integer(text).map_or_else(|| Self::parse(text), fit)
            }

            fn print(&self, out: &mut dyn Write) -> fmt::Result {
                write!(out, "{self}")
            }

            fn syntax(out: &mut dyn Write) -> fmt::Result {
                out.write_str($syntax)
            }
        }
    )*};
}

signed! {
    i8, u64, "integer from -128 to 127";
    i16, u64, "integer from -32768 to 32767";
    i32, u64, "integer";
    i64, u64, "integer";
    i128, u128, "integer";
    isize, u64, "integer";
}

macro_rules! unsigned {
    ($($type:ty, $magnitude:ty, $syntax:literal $(, $largest:literal)?;)*) => {$(
        /// As UCX's `uint` and `ulong`: `inf` and `-1` are the largest value.
        impl Value for $type {
            fn parse(text: &str) -> Result<Self, ValueError> {
                let text = text.trim_ascii();
                if is_any(text, INFINITE) { Ok(Self::MAX) } else { fit(natural::<$magnitude>(text)?) }
            }

            fn parse_mca(text: &str, _: Option<&str>) -> Result<Self, ValueError> {
                match mca::integer(text) {
                    Some(-1) => Ok(Self::MAX),
                    Some(number) => fit(number),
                    None => Self::parse(text),
                }
            }

            fn print(&self, out: &mut dyn Write) -> fmt::Result {
                $(if *self == Self::MAX {
                    return out.write_str($largest);
                })?
                write!(out, "{self}")
            }

            fn syntax(out: &mut dyn Write) -> fmt::Result {
                out.write_str($syntax)
            }
        }
    )*};
}

unsigned! {
    u8, u64, "integer from 0 to 255";
    u16, u64, "integer from 0 to 65535";
    u32, u64, "unsigned integer", "inf";
    u64, u64, "unsigned long";
    u128, u128, "unsigned integer";
    usize, u64, "unsigned long";
}

macro_rules! non_zero {
    ($($type:ty),*) => {$(
        impl Value for NonZero<$type> {
            fn parse(text: &str) -> Result<Self, ValueError> {
                fit(<$type>::parse(text)?)
            }

            fn parse_mca(text: &str, home: Option<&str>) -> Result<Self, ValueError> {
                fit(<$type>::parse_mca(text, home)?)
            }

            fn print(&self, out: &mut dyn Write) -> fmt::Result {
                self.get().print(out)
            }

            fn syntax(out: &mut dyn Write) -> fmt::Result {
                <$type>::syntax(out)?;
                out.write_str(", but not 0")
            }
        }
    )*};
}

non_zero!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);
