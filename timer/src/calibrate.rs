//! Measuring a counter's rate against another clock.

use core::time::Duration;

use crate::{Clock, Counter, Error, Frequency, Origin};

/// Readings to take the tightest of. An interrupt spoils only the one that it falls in.
const READINGS: u32 = 16;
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

/// The tightest of several points, none of them before `nanos`.
fn point_after(
    counter: &impl Counter,
    reference: &Clock<impl Counter>,
    nanos: u64,
) -> Result<Point, Error> {
    let mut best = next_step(counter, reference)?;
    let (mut latest, mut readings) = (best.nanos, 1);
    while readings < READINGS {
        let point = next_step(counter, reference)?;
        if point.nanos <= latest {
            return Err(Error::Jumped);
        }
        if best.nanos < nanos || point.width < best.width {
            best = point;
        }
        latest = point.nanos;
        readings += u32::from(latest >= nanos);
    }
    Ok(best)
}

/// The rate between two points, and the least and the most that it can be.
fn rate(from: Point, to: Point) -> Result<[Frequency; 3], Error> {
    let spans = to.ticks.checked_sub(from.ticks).zip(to.nanos.checked_sub(from.nanos));
    let (ticks, nanos) = spans.ok_or(Error::Jumped)?;
    // A system clock is steered by up to 500 ppm.
    let doubt = from.width / 2 + to.width / 2 + ticks / 500 + 2;
    let bound = |ticks: u64| Frequency::measured(ticks.max(1), nanos).map_err(|_| Error::Jumped);
    Ok([bound(ticks)?, bound(ticks.saturating_sub(doubt))?, bound(ticks.saturating_add(doubt))?])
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
        let half = u64::try_from(duration.as_nanos() / 2).unwrap_or(u64::MAX);
        let first = point_after(&counter, reference, 0)?;
        let middle = point_after(&counter, reference, first.nanos.saturating_add(half))?;
        let last = point_after(&counter, reference, middle.nanos.saturating_add(half))?;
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
