//! Exact integer quantities. Times are [`core::time::Duration`].

use core::fmt::{self, Write};
use core::time::Duration;

/// An amount of memory or data.
///
/// It displays in binary units, with one decimal, rounded to the nearest.
///
/// ```
/// assert_eq!(pstat::Bytes(1536).to_string(), "1.5K");
/// assert_eq!(pstat::Bytes(1023).to_string(), "1023B");
/// assert_eq!(pstat::Bytes((1 << 20) - 1).to_string(), "1.0M");
/// assert_eq!(pstat::Bytes(u64::MAX).to_string(), "16.0E");
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Bytes(pub u64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 < 1024 {
            return pad(f, format_args!("{}B", self.0));
        }
        let (mut tenths, mut unit) = (0, 'K');
        for (power, symbol) in (1..).zip("KMGTPE".chars()) {
            let size = 1_u128 << (10 * power);
            tenths = ((u128::from(self.0) * 10 + size / 2) >> (10 * power)) as u64;
            unit = symbol;
            if tenths < 10240 {
                break;
            }
        }
        pad(f, format_args!("{}.{}{unit}", tenths / 10, tenths % 10))
    }
}

/// A share of one processor, in hundredths of a percent. Two busy threads make 200%.
///
/// It displays with one decimal, rounded to the nearest, and without the sign.
///
/// ```
/// use core::time::Duration;
/// let share = pstat::Percent::of(Duration::from_secs(2), Duration::from_secs(3)).unwrap();
/// assert_eq!(share.hundredths(), 6666);
/// assert_eq!(format!("{share:>6}%"), "  66.7%");
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Percent(u32);

impl Percent {
    /// `hundredths` / 100 percent.
    pub const fn from_hundredths(hundredths: u32) -> Self {
        Self(hundredths)
    }

    /// `part` as a share of `whole`, rounded down. `None` if `whole` is zero or the share does not fit.
    pub fn of(part: Duration, whole: Duration) -> Option<Self> {
        // Long division for a quotient of 32 bits is far less code than a whole one of 128.
        let (mut rest, mut divisor) = (part.as_nanos() * 10_000, whole.as_nanos() << u32::BITS);
        if rest >= divisor {
            return None;
        }
        let mut hundredths = 0;
        for _ in 0..u32::BITS {
            (divisor, hundredths) = (divisor >> 1, hundredths << 1);
            if rest >= divisor {
                (rest, hundredths) = (rest - divisor, hundredths | 1);
            }
        }
        Some(Self(hundredths))
    }

    /// The share in hundredths of a percent: 10,000 is one processor.
    pub const fn hundredths(self) -> u32 {
        self.0
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tenths = self.0 / 10 + u32::from(self.0 % 10 >= 5);
        pad(f, format_args!("{}.{}", tenths / 10, tenths % 10))
    }
}

/// A mean number of tasks that run or wait to, in hundredths. It displays with two decimals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Load(u32);

impl Load {
    /// `hundredths` / 100 tasks.
    pub const fn from_hundredths(hundredths: u32) -> Self {
        Self(hundredths)
    }

    /// The load in hundredths of a task.
    pub const fn hundredths(self) -> u32 {
        self.0
    }
}

impl fmt::Display for Load {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        pad(f, format_args!("{}.{:02}", self.0 / 100, self.0 % 100))
    }
}

/// Writes a number with the width and alignment that the caller asked for.
fn pad(f: &mut fmt::Formatter<'_>, number: fmt::Arguments<'_>) -> fmt::Result {
    let mut text = heapless::String::<16>::new();
    text.write_fmt(number)?;
    f.pad_integral(true, "", &text)
}
