//! Sizes, times and bandwidths.

use core::fmt::{self, Write};
use core::time::Duration;

use super::data::data;
use super::decimal::Decimal;
use super::error::ValueError;
use super::integer::{INFINITE, fit, natural};
use super::mca;
use super::number::{OrAuto, print_float};
use super::scan::{after, is_any};
use super::string::Name;
use super::traits::Value;

/// Each is 1024 times the one before.
const PREFIXES: [&str; 7] = ["", "K", "M", "G", "T", "P", "E"];
const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// The factor of a unit's prefix, such as `k` or `Mi`, and the rest of the unit.
#[inline]
fn split_prefix(unit: &str) -> (u64, &str) {
    let prefixed = (1..PREFIXES.len()).find_map(|power| {
        let rest = after(unit, PREFIXES[power])?;
        Some((1 << (10 * power), after(rest, "i").unwrap_or(rest)))
    });
    prefixed.unwrap_or((1, unit))
}

data! {
    /// A size: `512`, `8k`, `1.5 GiB`. Every prefix is a power of 1024, and a fraction is rounded
    /// to the nearest byte. UCX's `memunits` is a [`Limit`](crate::Limit) of these.
    #[derive(Copy, Eq, PartialOrd, Ord, Hash)]
    pub struct Bytes(pub u64);

    /// A rate: `10MB/s`, `100Gbps`. `B` is bytes and `b` bits, and every prefix is a power of 1024.
    #[derive(Copy, PartialOrd)]
    pub struct Bandwidth(f64);

    /// A device and its bandwidth: `mlx5_0:1:10GBs`.
    pub struct DeviceBandwidth {
        /// All that comes before the last colon.
        pub device: Name,
        /// Its bandwidth.
        pub bandwidth: OrAuto<Bandwidth>,
    }
}

impl Value for Bytes {
    fn parse(text: &str) -> Result<Self, ValueError> {
        let text = text.trim_ascii();
        if after(text, "0x").is_some() {
            return natural(text).map(Self);
        }
        let (number, unit) = Decimal::read(text)?;
        let (factor, unit) = split_prefix(unit);
        if !is_any(unit, &["", "b", "byte", "bytes"]) || factor == 1 && text.contains('.') {
            return Err(ValueError::Syntax);
        }
        fit(number.times(factor)?.0).map(Self)
    }

    fn parse_mca(text: &str, _: Option<&str>) -> Result<Self, ValueError> {
        mca::integer(text).map_or_else(|| Self::parse(text), |number| fit(number).map(Self))
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        let power = if self.0 == 0 { 0 } else { self.0.trailing_zeros() as usize / 10 };
        write!(out, "{}{}", self.0 >> (10 * power), PREFIXES[power])
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        out.write_str("memory units: <number>[b|kb|mb|gb]")
    }
}

fn nanos_in(unit: &str) -> Option<u64> {
    let units: [(&[&str], u64); 6] = [
        (&["us", "usec", "µs", "μs"], 1_000),
        (&["ms", "msec"], 1_000_000),
        (&["s", "sec", "second", "seconds"], NANOS_PER_SECOND),
        (&["ns", "nsec"], 1),
        (&["m", "min", "minute", "minutes"], 60 * NANOS_PER_SECOND),
        (&["h", "hour", "hours"], 3600 * NANOS_PER_SECOND),
    ];
    units.iter().find(|(names, _)| is_any(unit, names)).map(|unit| unit.1)
}

/// UCX's `time`: `1.5s`, `20 ms`, `1m30s`, or seconds with no unit. It is rounded to the nearest
/// nanosecond, and `inf` is [`Duration::MAX`].
impl Value for Duration {
    fn parse(text: &str) -> Result<Self, ValueError> {
        let mut rest = text.trim_ascii();
        if is_any(rest, INFINITE) || after(rest, "inf").and_then(nanos_in).is_some() {
            return Ok(Self::MAX);
        }
        let (mut nanos, mut last_unit) = (0_u128, u64::MAX);
        loop {
            let (number, tail) = Decimal::read(rest)?;
            let name = tail.bytes().take_while(|byte| !byte.is_ascii_digit() && *byte != b' ');
            let (name, tail) = tail.split_at(name.count());
            let is_bare = name.is_empty() && tail.is_empty() && last_unit == u64::MAX;
            let unit = if is_bare { Some(NANOS_PER_SECOND) } else { nanos_in(name) };
            last_unit = unit.filter(|&unit| unit < last_unit).ok_or(ValueError::Syntax)?;
            nanos = nanos.checked_add(number.times(last_unit)?.0).ok_or(ValueError::Range)?;
            rest = tail.trim_ascii_start();
            if rest.is_empty() {
                let second = u128::from(NANOS_PER_SECOND);
                return match u64::try_from(nanos) {
                    Ok(nanos) => Ok(Self::from_nanos(nanos)),
                    Err(_) => Ok(Self::new(fit(nanos / second)?, (nanos % second) as u32)),
                };
            }
        }
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        let (micros, nanos) = (self.as_micros(), self.subsec_nanos() % 1000);
        match nanos % 10 {
            _ if *self == Self::MAX => out.write_str("infus"),
            0 => write!(out, "{micros}.{:02}us", nanos / 10),
            _ => write!(out, "{micros}.{nanos:03}us"),
        }
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        out.write_str("time value: <number>[s|us|ms|ns]")
    }
}

impl Bandwidth {
    /// The rate, unless it is negative or NaN.
    pub fn new(bytes_per_second: f64) -> Option<Self> {
        (bytes_per_second >= 0.0).then_some(Self(bytes_per_second.abs()))
    }

    /// The rate.
    pub const fn bytes_per_second(self) -> f64 {
        self.0
    }
}

impl Value for Bandwidth {
    fn parse(text: &str) -> Result<Self, ValueError> {
        let text = text.trim_ascii();
        let digits = text.bytes().rposition(|byte| byte.is_ascii_digit() || byte == b'.');
        let length = if after(text, "inf").is_some() { 3 } else { digits.map_or(0, |at| at + 1) };
        let (number, unit) = text.split_at(length);
        let (factor, unit) = split_prefix(unit.trim_ascii_start());
        let factor = match unit {
            "B" | "Bs" | "Bps" | "B/s" => factor as f64,
            "b" | "bs" | "bps" | "b/s" | "bit/s" => factor as f64 / 8.0,
            "BS" | "BPS" | "B/S" => {
                return Err(ValueError::Other("write Bps for bytes, or bps for bits"));
            }
            _ => return Err(ValueError::Syntax),
        };
        let number = f64::parse(number)?;
        let rate =
            Self::new(number * factor).filter(|rate| rate.0.is_finite() == number.is_finite());
        rate.ok_or(ValueError::Range)
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        let (mut number, mut power) = (self.0, 0);
        while number > 50_000.0 && power < PREFIXES.len() - 1 {
            (number, power) = (number / 1024.0, power + 1);
        }
        print_float(out, number, 2)?;
        write!(out, "{}Bps", PREFIXES[power])
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        out.write_str("bandwidth value: <number>[T|G|M|K]B|b[[p|/]s]")
    }
}

impl Value for DeviceBandwidth {
    fn parse(text: &str) -> Result<Self, ValueError> {
        let (device, bandwidth) = text.rsplit_once(':').ok_or(ValueError::Syntax)?;
        match device.trim_ascii() {
            "" => Err(ValueError::Other("the device has no name")),
            device => {
                Ok(Self { device: Name::parse(device)?, bandwidth: Value::parse(bandwidth)? })
            }
        }
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        write!(out, "{}:{}", self.device, self.bandwidth.display())
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        out.write_str("device_name:<number>[T|G|M|K]B|b[[p|/]s] or device_name:auto")
    }
}
