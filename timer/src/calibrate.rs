//! Measuring a counter's rate against another clock.

use core::time::Duration;

use crate::{Clock, Counter, Error, Frequency, Origin};

/// The fewest readings in a mean. An interrupt spoils only the one that it falls in.
const READINGS: u32 = 16;
const FRACTION: u32 = 16;
/// Equal readings in a row after which a reference counts as stopped.
const PATIENCE: u32 = 1 << 24;

/// A step of the reference, and the counter's values on either side of it.
#[derive(Clone, Copy)]
struct Point {
    nanos: u64,
    ticks: u64,
    width: u64,
}

fn next_step(counter: &impl Counter, reference: &Clock<impl Counter>) -> Result<Point, Error> {
    let mut before = counter.read();
    let old = reference.nanos();
    for _ in 0..PATIENCE {
        let between = counter.read();
        let nanos = reference.nanos();
        if nanos != old {
            let width = counter.read().checked_sub(before).filter(|_| nanos > old);
            let point = width.map(|width| Point { nanos, ticks: before + width / 2, width });
            return point.ok_or(Error::Jumped);
        }
        before = between;
    }
    Err(Error::ReferenceStopped)
}

/// The mean of some points, with [`FRACTION`] bits after the point, and the width of the widest.
#[derive(Clone, Copy)]
struct Mean {
    nanos: u128,
    ticks: u128,
    width: u64,
}

/// Reads for at least `span` nanoseconds, and averages the points that were not disturbed. Some
/// counters move in steps of many ticks, which one point, however tight, cannot see through.
fn observe(
    counter: &impl Counter,
    reference: &Clock<impl Counter>,
    span: u64,
) -> Result<Mean, Error> {
    let first = next_step(counter, reference)?;
    let tolerance = |point: Point| point.width.saturating_add(point.width / 2 + 2);
    let only = |point: Point| (u128::from(point.nanos), u128::from(point.ticks), 1);
    let ((mut nanos, mut ticks, mut count), mut width) = (only(first), tolerance(first));
    let (mut latest, mut readings) = (first.nanos, 1_u32);
    while readings < READINGS || latest - first.nanos < span {
        let point = next_step(counter, reference)?;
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
    /// `duration`. With a fine reference, a millisecond is enough for one part in a million.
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
        let eighth = u64::try_from(duration.as_nanos()).unwrap_or(u64::MAX) / 8;
        let observe = |eighths: u64| observe(&counter, reference, eighths * eighth);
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
