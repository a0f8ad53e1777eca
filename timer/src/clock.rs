//! A counter with its rate.

use core::time::Duration;

use crate::frequency::Ratio;
use crate::{Counter, Detected, Error, Frequency, Instant};

/// How a clock came by its rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Origin {
    /// From the caller.
    Given,
    /// From the hardware, or by the counter's definition.
    Hardware,
    /// By measuring it against another clock.
    Calibrated,
}

/// A moment that is waited for. Checking it takes no conversion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Deadline(u64);

/// Tells the time since it was made, from a 64-bit counter.
///
/// Ordered reads never go backwards on one core, nor between cores if the counter is
/// [`SHARED`](crate::Properties::SHARED). A relaxed read may be taken a little before or after the
/// instructions around it.
#[derive(Clone, Copy, Debug)]
pub struct Clock<C = Detected> {
    counter: C,
    start: u64,
    nanos_per_tick: Ratio,
    ticks_per_nano: Ratio,
    frequency: Frequency,
    origin: Origin,
}

impl<C: Counter> Clock<C> {
    /// A clock at the rate that the counter reports.
    ///
    /// # Errors
    ///
    /// If it reports none, or has fewer than 64 bits.
    pub fn new(counter: C) -> Result<Self, Error> {
        let frequency = counter.frequency().ok_or(Error::UnknownRate)?;
        Self::start(counter, frequency, Origin::Hardware)
    }

    /// A clock at a rate that the caller knows.
    ///
    /// # Errors
    ///
    /// If the counter has fewer than 64 bits.
    pub fn with_frequency(counter: C, frequency: Frequency) -> Result<Self, Error> {
        Self::start(counter, frequency, Origin::Given)
    }

    pub(crate) fn start(counter: C, frequency: Frequency, origin: Origin) -> Result<Self, Error> {
        if counter.bits() < u64::BITS {
            return Err(Error::Narrow);
        }
        Ok(Self {
            start: counter.read(),
            counter,
            nanos_per_tick: frequency.nanos_per_tick(),
            ticks_per_nano: frequency.ticks_per_nano(),
            frequency,
            origin,
        })
    }

    /// The counter.
    pub fn counter(&self) -> &C {
        &self.counter
    }

    /// The same clock, with the same start, on a reference to its counter.
    pub fn by_ref(&self) -> Clock<&C> {
        self.with_counter(&self.counter)
    }

    /// The same clock, on another view of its counter.
    pub(crate) fn with_counter<D>(&self, counter: D) -> Clock<D> {
        let Self { start, nanos_per_tick, ticks_per_nano, frequency, origin, .. } = *self;
        Clock { counter, start, nanos_per_tick, ticks_per_nano, frequency, origin }
    }

    /// Its rate.
    pub fn frequency(&self) -> Frequency {
        self.frequency
    }

    /// Where that rate came from.
    pub fn origin(&self) -> Origin {
        self.origin
    }

    /// The length of a tick, rounded up to a nanosecond.
    pub fn resolution(&self) -> Duration {
        Duration::from_nanos(self.nanos_per_tick.ceil(1).unwrap_or(u64::MAX))
    }

    /// Ticks since the start, by an ordered read.
    #[inline]
    pub fn ticks(&self) -> u64 {
        self.counter.read().saturating_sub(self.start)
    }

    /// Ticks since the start, by a relaxed read.
    #[inline]
    pub fn ticks_relaxed(&self) -> u64 {
        self.counter.read_relaxed().saturating_sub(self.start)
    }

    /// Nanoseconds since the start, by an ordered read.
    #[inline]
    pub fn nanos(&self) -> u64 {
        self.nanos_per_tick.floor(self.ticks())
    }

    /// Nanoseconds since the start, by a relaxed read.
    #[inline]
    pub fn nanos_relaxed(&self) -> u64 {
        self.nanos_per_tick.floor(self.ticks_relaxed())
    }

    /// Microseconds since the start, by an ordered read.
    #[inline]
    pub fn micros(&self) -> u64 {
        /// The reciprocal of 125, which is exact for numbers of 61 bits.
        const RECIPROCAL: u128 = (1_u128 << 68).div_ceil(125);
        ((u128::from(self.nanos() >> 3) * RECIPROCAL) >> 68) as u64
    }

    /// The present moment, by an ordered read.
    #[inline]
    pub fn now(&self) -> Instant {
        Instant::from_nanos(self.nanos())
    }

    /// The time that so many ticks take, to within a nanosecond, unless it is 584 years or more.
    pub fn to_duration(&self, ticks: u64) -> Option<Duration> {
        Some(self.nanos_per_tick.floor(ticks)).filter(|&n| n != u64::MAX).map(Duration::from_nanos)
    }

    /// Enough ticks to take that long, and at most one more, unless they do not fit.
    pub fn to_ticks(&self, duration: Duration) -> Option<u64> {
        self.ticks_per_nano.ceil(duration.as_nanos().try_into().ok()?)
    }

    /// A deadline at least that far ahead. One that is too far to count never passes.
    pub fn deadline(&self, after: Duration) -> Deadline {
        // Some of the present tick has gone already.
        let ticks = self.to_ticks(after).map(|ticks| ticks.saturating_add((ticks != 0).into()));
        Deadline(self.ticks().saturating_add(ticks.unwrap_or(u64::MAX)))
    }

    /// Whether the deadline has come.
    #[inline]
    pub fn has_passed(&self, deadline: Deadline) -> bool {
        self.ticks() >= deadline.0
    }

    /// The time until the deadline, or zero.
    pub fn remaining(&self, deadline: Deadline) -> Duration {
        self.to_duration(deadline.0.saturating_sub(self.ticks())).unwrap_or(Duration::MAX)
    }

    /// Spins for at least that long. The counter must be running.
    pub fn delay(&self, duration: Duration) {
        let deadline = self.deadline(duration);
        while !self.has_passed(deadline) {
            core::hint::spin_loop();
        }
    }
}

#[cfg(feature = "embedded-hal")]
impl<C: Counter> embedded_hal::delay::DelayNs for &Clock<C> {
    fn delay_ns(&mut self, nanos: u32) {
        self.delay(Duration::from_nanos(nanos.into()));
    }
}

#[cfg(feature = "embedded-hal")]
impl<C: Counter> embedded_hal::delay::DelayNs for Clock<C> {
    fn delay_ns(&mut self, nanos: u32) {
        (&*self).delay_ns(nanos);
    }
}
