//! Rates, and converting by them without division.

use core::fmt;
use core::num::NonZeroU64;

use crate::Error;

/// Nanoseconds in a second, times millihertz in a hertz.
const TERA: u64 = 1_000_000_000_000;

/// A rate that is not zero, to a thousandth of a hertz.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Frequency(NonZeroU64);

impl Frequency {
    /// One tick for each nanosecond.
    pub const GIGAHERTZ: Self = Self(NonZeroU64::new(TERA).unwrap());

    /// A whole number of hertz.
    ///
    /// # Errors
    ///
    /// If it is zero, or above 18 PHz.
    pub const fn from_hz(hz: u64) -> Result<Self, Error> {
        match hz.checked_mul(1000) {
            Some(millihertz) => Self::from_millihertz(millihertz),
            None => Err(Error::BadRate),
        }
    }

    /// Thousandths of a hertz.
    ///
    /// # Errors
    ///
    /// If it is zero.
    pub const fn from_millihertz(millihertz: u64) -> Result<Self, Error> {
        match NonZeroU64::new(millihertz) {
            Some(millihertz) => Ok(Self(millihertz)),
            None => Err(Error::BadRate),
        }
    }

    /// The rate of so many ticks in so many nanoseconds.
    pub(crate) fn measured(ticks: u128, nanos: u128) -> Result<Self, Error> {
        let rate = ticks.saturating_mul(TERA.into()).checked_div(nanos);
        Self::from_millihertz(rate.and_then(|rate| rate.try_into().ok()).unwrap_or(0))
    }

    /// In thousandths of a hertz.
    pub const fn millihertz(self) -> u64 {
        self.0.get()
    }

    /// In hertz, to the nearest.
    pub const fn hz(self) -> u64 {
        self.0.get().saturating_add(500) / 1000
    }

    /// In megahertz, with the fraction.
    pub const fn mhz(self) -> f64 {
        self.0.get() as f64 / 1e9
    }

    pub(crate) const fn nanos_per_tick(self) -> Ratio {
        Ratio::new(TERA, self.0)
    }

    pub(crate) const fn ticks_per_nano(self) -> Ratio {
        Ratio::new(self.0.get(), Self::GIGAHERTZ.0)
    }
}

/// In megahertz, to the hertz: `2445.406000 MHz`.
impl fmt::Display for Frequency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:06} MHz", self.hz() / 1_000_000, self.hz() % 1_000_000)
    }
}

/// A factor with 64 bits on each side of the point, rounded up. A product is therefore never too
/// small, is exact where the true one is whole, and is too large by less than one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ratio {
    whole: u64,
    fraction: u64,
}

impl Ratio {
    const fn new(numerator: u64, denominator: NonZeroU64) -> Self {
        let denominator = denominator.get();
        let fraction = (((numerator % denominator) as u128) << 64).div_ceil(denominator as u128);
        Self { whole: numerator / denominator, fraction: fraction as u64 }
    }

    /// The whole part of the product, or the largest number if that does not fit.
    #[inline(always)]
    pub(crate) fn floor(self, count: u64) -> u64 {
        let part = (u128::from(count) * u128::from(self.fraction)) >> 64;
        count.saturating_mul(self.whole).saturating_add(part as u64)
    }

    /// The product rounded up, if that fits.
    pub(crate) fn ceil(self, count: u64) -> Option<u64> {
        let part = u128::from(count) * u128::from(self.fraction);
        count
            .checked_mul(self.whole)?
            .checked_add((part >> 64) as u64 + u64::from(part as u64 != 0))
    }
}
