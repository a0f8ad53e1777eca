//! Times as people read them.

use std::fmt;

/// So many microseconds. It is shown with three figures or more, in a unit that suits it.
pub(super) struct Time(pub(super) f64);

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (value, unit) = match self.0 {
            micros if micros < 0.005 => return f.pad("0"),
            micros if micros < 1e3 => (micros, "µs"),
            micros if micros < 1e6 => (micros / 1e3, "ms"),
            micros => (micros / 1e6, "s"),
        };
        let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
        f.pad(&format!("{value:.decimals$} {unit}"))
    }
}
