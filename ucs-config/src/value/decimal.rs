//! Decimal numbers, read exactly and with no floating point.

use super::error::ValueError;

/// `digits` times ten to the power of `exponent`.
#[derive(Clone, Copy)]
pub(super) struct Decimal {
    digits: u128,
    exponent: i32,
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

impl Decimal {
    /// Reads a number that is not negative from the start of `text`, and returns the rest.
    #[inline]
    pub(super) fn read(text: &str) -> Result<(Self, &str), ValueError> {
        let (whole, rest) = split_digits(text.strip_prefix('+').unwrap_or(text));
        let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        if whole.is_empty() && fraction.is_empty() {
            let is_negative = text.strip_prefix('-').is_some_and(|n| !split_digits(n).0.is_empty());
            return Err(if is_negative { ValueError::Range } else { ValueError::Syntax });
        }
        let fraction = fraction.trim_end_matches('0');
        let digits = whole
            .bytes()
            .chain(fraction.bytes())
            .try_fold(0_u128, |sum, digit| sum.checked_mul(10)?.checked_add((digit - b'0').into()));
        let (power, rest) = Self::read_exponent(rest)?;
        let exponent =
            i32::try_from(fraction.len()).ok().and_then(|shift| power.checked_sub(shift));
        let (digits, exponent) = digits.zip(exponent).ok_or(ValueError::Range)?;
        Ok((Self { digits, exponent }, rest.trim_ascii_start()))
    }

    /// An `e` with no digits after it is a unit.
    #[inline]
    fn read_exponent(text: &str) -> Result<(i32, &str), ValueError> {
        let Some(signed) = text.strip_prefix(['e', 'E']) else { return Ok((0, text)) };
        let (digits, rest) = split_digits(signed.strip_prefix(['+', '-']).unwrap_or(signed));
        if digits.is_empty() {
            return Ok((0, text));
        }
        let power = signed[..signed.len() - rest.len()].parse().map_err(|_| ValueError::Range)?;
        Ok((power, rest))
    }

    /// The number times `unit`, to the nearest integer, and whether that is exact.
    #[inline]
    pub(super) fn times(self, unit: u64) -> Result<(u128, bool), ValueError> {
        let product = self.digits.checked_mul(unit.into()).ok_or(ValueError::Range)?;
        if self.exponent == 0 || product == 0 {
            return Ok((product, true));
        }
        let scale = 10_u128.checked_pow(self.exponent.unsigned_abs()).ok_or(ValueError::Range)?;
        if self.exponent > 0 {
            return Ok((product.checked_mul(scale).ok_or(ValueError::Range)?, true));
        }
        let remainder = product % scale;
        match product / scale + u128::from(remainder >= scale / 2) {
            0 => Err(ValueError::Range),
            rounded => Ok((rounded, remainder == 0)),
        }
    }
}
