//! Measuring a counter's rate against another clock.

use core::time::Duration;

use crate::instant::saturating_nanos;
use crate::{Clock, Counter, Error, Frequency, Origin};

/// The fewest readings in a mean, if the reference is fine. An interrupt spoils only the one that
/// it falls in.
const READINGS: u32 = 16;
/// Nanoseconds that those readings may take, however short the calibration.
const READINGS_TIME: u64 = 100_000;
const FRACTION: u32 = 16;
/// The fewest equal readings in a row after which a reference counts as stopped.
const PATIENCE: u64 = 1 << 24;
/// More than any counter has in a nanosecond.
const TICKS_PER_NANO: u64 = 16;
/// A point that is wider than so many polls was interrupted.
const POLLS: u64 = 64;

/// A step of the reference, and the counter's values on either side of it.
#[derive(Clone, Copy)]
struct Point {
    nanos: u64,
    ticks: u64,
    width: u64,
}

/// The mean of some points, with [`FRACTION`] bits after the point, and the width of the widest.
#[derive(Clone, Copy)]
struct Mean {
    nanos: u128,
    ticks: u128,
    width: u64,
}

/// Polls a counter and a reference, and learns how fine they are.
struct Sampler<'a, C, R> {
    counter: &'a C,
    reference: &'a Clock<R>,
    /// Nanoseconds for which a running reference may stand still.
    stall: u64,
    /// The reference's smallest step so far, in nanoseconds.
    step: u64,
    /// The counter's smallest move in one poll so far.
    poll: u64,
    /// A width that was seen twice in a row, as where an interrupt is what steps the reference.
    usual_width: u64,
}

impl<C: Counter, R: Counter> Sampler<'_, C, R> {
    fn note_poll(&mut self, from: u64, to: u64) {
        if to > from {
            self.poll = self.poll.min(to - from);
        }
    }

    fn next_step(&mut self) -> Result<Point, Error> {
        let start = self.counter.read();
        let (mut before, old) = (start, self.reference.nanos());
        for polls in 0_u64.. {
            let between = self.counter.read();
            let nanos = self.reference.nanos();
            if nanos != old {
                let after = self.counter.read();
                let width = after.checked_sub(before).filter(|_| nanos > old);
                let width = width.ok_or(Error::Jumped)?;
                self.note_poll(before, between);
                self.note_poll(between, after);
                self.step = self.step.min(nanos - old);
                return Ok(Point { nanos, ticks: before + width / 2, width });
            }
            before = between;
            // Nothing tells the time now, but a poll takes a nanosecond at the least.
            let least_nanos = polls.max(between.saturating_sub(start) / TICKS_PER_NANO);
            if polls >= PATIENCE && least_nanos > self.stall {
                break;
            }
        }
        Err(Error::ReferenceStopped)
    }

    /// The next step, or the one after if an interrupt fell in it. A slow reference gives so few
    /// points that a mean cannot leave a bad one out.
    fn next_point(&mut self) -> Result<Point, Error> {
        let first = self.next_step()?;
        if first.width <= self.poll.saturating_mul(POLLS).max(self.usual_width) {
            return Ok(first);
        }
        let second = self.next_step()?;
        let tighter = if first.width < second.width { first } else { second };
        self.usual_width = tighter.width.saturating_mul(2);
        Ok(tighter)
    }

    /// Reads the steps that fit in `span` nanoseconds, and averages the points that were not
    /// disturbed. Some counters move in steps of many ticks, which one point, however tight, cannot
    /// see through.
    fn observe(&mut self, span: u64) -> Result<Mean, Error> {
        let first = self.next_point()?;
        let tolerance = |point: Point| point.width.saturating_add(point.width / 2 + 2);
        let only = |point: Point| (u128::from(point.nanos), u128::from(point.ticks), 1);
        let ((mut nanos, mut ticks, mut count), mut width) = (only(first), tolerance(first));
        let (mut latest, mut readings) = (first.nanos, 1_u32);
        let fine_step = span.max(READINGS_TIME) / u64::from(READINGS);
        while readings < READINGS && self.step <= fine_step
            || (latest - first.nanos).saturating_add(self.step) <= span
        {
            let point = self.next_point()?;
            if point.nanos <= latest {
                return Err(Error::Jumped);
            }
            (latest, readings) = (point.nanos, readings.saturating_add(1));
            let tolerated = tolerance(point);
            if tolerated < width / 2 || readings <= READINGS && tolerated < width {
                ((nanos, ticks, count), width) = (only(point), tolerated);
            } else if point.width <= width {
                (nanos, ticks, count) = (nanos + only(point).0, ticks + only(point).1, count + 1);
            }
        }
        Ok(Mean { nanos: (nanos << FRACTION) / count, ticks: (ticks << FRACTION) / count, width })
    }
}

/// The rate between two means, and the least and the most that it can be.
fn rate(from: Mean, to: Mean) -> Result<[Frequency; 3], Error> {
    let spans = to.ticks.checked_sub(from.ticks).zip(to.nanos.checked_sub(from.nanos));
    let (ticks, nanos) = spans.ok_or(Error::Jumped)?;
    // A system clock is steered by up to 500 ppm.
    let doubt = ((u128::from(from.width / 2 + to.width / 2) + 2) << FRACTION) + ticks / 500;
    let bound = |ticks: u128| Frequency::measured(ticks.max(1), nanos).map_err(|_| Error::Jumped);
    Ok([bound(ticks)?, bound(ticks.saturating_sub(doubt))?, bound(ticks + doubt)?])
}

impl<C: Counter> Clock<C> {
    /// A clock at the rate that the counter is seen to have against `reference`, over about
    /// `duration`. With a fine reference, a millisecond is enough for one part in a million. A
    /// slow one, such as a battery clock, adds at most three of its ticks, and one more for each
    /// that an interrupt falls on.
    ///
    /// # Errors
    ///
    /// If either stands still or jumps, or the counter has fewer than 64 bits.
    pub fn calibrate(
        counter: C,
        reference: &Clock<impl Counter>,
        duration: Duration,
    ) -> Result<Self, Error> {
        if counter.bits() < u64::BITS {
            return Err(Error::Narrow);
        }
        // The rate comes from the two ends, so they are short and far apart. The middle checks it.
        let eighth = saturating_nanos(duration) / 8;
        // A reference may step by more than its unit, so the duration bounds a step too.
        let stall = saturating_nanos(reference.resolution().max(duration)).saturating_mul(2);
        let (step, poll, usual_width) = (u64::MAX, u64::MAX, 0);
        let mut sampler = Sampler { counter: &counter, reference, stall, step, poll, usual_width };
        let mut observe = |eighths: u64| sampler.observe(eighths * eighth);
        let (first, middle, last) = (observe(1)?, observe(6)?, observe(1)?);
        if last.ticks == first.ticks {
            return Err(Error::CounterStopped);
        }
        let (early, late) = (rate(first, middle)?, rate(middle, last)?);
        if early[2] < late[1] || late[2] < early[1] {
            return Err(Error::Jumped);
        }
        Self::start(counter, rate(first, last)?[0], Origin::Calibrated)
    }
}
