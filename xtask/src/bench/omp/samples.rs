//! The figures that one measurement has given.

use std::fmt;

/// All of them, in the order in which they were taken. There is at least one.
#[derive(Clone, Debug, Default)]
pub(super) struct Samples(pub(super) Vec<f64>);

impl Samples {
    /// The figure that this fraction of them are below, between two if need be.
    pub(super) fn quantile(&self, fraction: f64) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        let place = fraction * (sorted.len() - 1) as f64;
        let (low, high) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
        low + (high - low) * place.fract()
    }

    pub(super) fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    /// A figure from each round's pair. The machine's speed changes less within a round than between two.
    pub(super) fn paired(&self, other: &Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(&own, &other)| combine(own, other)).collect())
    }

    pub(super) fn scaled(&self, factor: f64) -> Self {
        Self(self.0.iter().map(|figure| figure * factor).collect())
    }
}

/// A number with at least three digits.
pub(super) struct Figure(pub(super) f64);

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.*}", usize::from(self.0 < 100.0) + usize::from(self.0 < 10.0), self.0)
    }
}

/// The median, and half the distance between the quartiles.
impl fmt::Display for Samples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spread = (self.quantile(0.75) - self.quantile(0.25)) / 2.0 / self.median();
        write!(f, "{} ±{:.0}%", Figure(self.median()), 100.0 * spread)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_odd_sample_counts_like_any_other() {
        assert_eq!(Samples(vec![900.0, 10.0, 30.0, 20.0]).median(), 25.0);
        assert_eq!(Samples(vec![8.0, 10.0, 12.0, 1.0, 99.0]).to_string(), "10.0 ±20%");
        assert_eq!(Samples(vec![2.5]).to_string(), "2.50 ±0%");
    }
}
