//! Conversions, narrow counters and calibration, on counters that the tests control.

use std::cell::Cell;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use timer::counter::{Extended, Manual};
use timer::{Clock, Counter, Error, Frequency, Instant, Origin};

const TERA: u128 = 1_000_000_000_000;
const CENTURY: u64 = 100 * 366 * 86_400 * 1_000_000_000;

/// A counter of so many bits that is whatever a function says.
struct Script<F>(u32, F);

impl<F: Fn() -> u64> Counter for Script<F> {
    fn read(&self) -> u64 {
        self.1() & (u64::MAX >> (64 - self.0))
    }

    fn bits(&self) -> u32 {
        self.0
    }
}

/// From 32,768 Hz to 10 GHz, with every magnitude as likely.
fn millihertz() -> impl Strategy<Value = u64> {
    (0..19_u32, 0..10_000_000_000_000_u64).prop_map(|(shift, rate)| (rate >> shift).max(32_768_000))
}

fn nanos() -> impl Strategy<Value = u64> {
    (0..62_u32, 0..CENTURY).prop_map(|(shift, nanos)| nanos >> shift)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, failure_persistence: None, ..Default::default() })]

    #[test]
    fn conversions_agree_with_wide_arithmetic(rate in millihertz(), nanos in nanos()) {
        let counter = Manual::new();
        let clock = Clock::with_frequency(&counter, Frequency::from_millihertz(rate)?)?;
        let exact = (u128::from(nanos) * u128::from(rate)).div_ceil(TERA);
        let Some(ticks) = clock.to_ticks(Duration::from_nanos(nanos)) else {
            // Above 5.8 GHz the counter itself does not last a century.
            prop_assert!(exact >= u64::MAX.into());
            return Ok(());
        };
        prop_assert!((exact..=exact + 1).contains(&ticks.into()));

        counter.advance(ticks);
        let exact = u128::from(ticks) * TERA / u128::from(rate);
        prop_assert!((exact..=exact + 1).contains(&clock.nanos().into()));
        prop_assert_eq!(clock.micros(), clock.nanos() / 1000);
        prop_assert_eq!(clock.to_duration(ticks), Some(clock.now().since_start()));
    }

    #[test]
    fn a_narrow_counter_loses_no_wrap(bits in 1..64_u32, steps in prop::collection::vec(any::<u64>(), 0..50)) {
        let truth = Cell::new(0_u64);
        let extended = Extended::new(Script(bits, || truth.get()));
        for step in steps {
            truth.set(truth.get().wrapping_add(step >> (64 - bits)));
            prop_assert_eq!(extended.read(), truth.get());
        }
    }
}

#[test]
fn threads_that_race_with_the_wrap_count_it_once() {
    let truth = Manual::new();
    let extended = Extended::new(Script(24, || truth.read()));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for _ in 0..50_000 {
                    truth.advance((1 << 22) - 1);
                    let (before, count, after) = (truth.read(), extended.read(), truth.read());
                    assert!((before..=after).contains(&count));
                }
            });
        }
    });
}

#[test]
fn a_deadline_allows_for_the_tick_that_is_under_way() {
    let counter = Manual::new();
    let clock = Clock::with_frequency(&counter, Frequency::from_hz(1000).unwrap()).unwrap();
    let (soon, never) =
        (clock.deadline(Duration::from_micros(1500)), clock.deadline(Duration::MAX));
    counter.advance(2);
    assert_eq!((clock.has_passed(soon), clock.remaining(soon)), (false, clock.resolution()));
    counter.advance(1 << 62);
    assert!(clock.has_passed(soon) && !clock.has_passed(never));
}

/// Calibrates one function of time against another. Each read takes 10 ns.
fn calibrate(ticks: impl Fn(u64) -> u64, nanos: impl Fn(u64) -> u64) -> Result<Frequency, Error> {
    let time = Cell::new(0);
    let now = || time.replace(time.get() + 10);
    let reference = Clock::with_frequency(Script(64, || nanos(now())), Frequency::GIGAHERTZ)?;
    let clock =
        Clock::calibrate(Script(64, || ticks(now())), &reference, Duration::from_millis(1))?;
    assert_eq!(clock.origin(), Origin::Calibrated);
    Ok(clock.frequency())
}

#[test]
fn calibration_finds_a_fractional_rate_even_from_a_coarse_reference() {
    for step in [1, 30_517] {
        let rate = calibrate(|t| t * 2_445_406 / 1_000_000, |t| t / step * step).unwrap();
        assert!((rate.mhz() / 2445.406 - 1.0).abs() < 2e-5, "{rate}");
    }
}

#[test]
fn each_fault_is_an_error_and_not_a_hang() {
    assert_eq!(Frequency::from_hz(0), Err(Error::BadRate));
    assert_eq!(Frequency::from_hz(u64::MAX), Err(Error::BadRate));
    assert_eq!(Clock::new(Manual::new()).err(), Some(Error::UnknownRate));
    assert_eq!(
        Clock::with_frequency(Script(32, || 0), Frequency::GIGAHERTZ).err(),
        Some(Error::Narrow)
    );
    assert_eq!(calibrate(|_| 7, |t| t), Err(Error::CounterStopped));
    assert_eq!(calibrate(|t| t, |t| t.min(300_000)), Err(Error::ReferenceStopped));
    let late = |t| u64::from(t > 700_000);
    assert_eq!(calibrate(|t| t, |t| t + late(t) * 100_000), Err(Error::Jumped));
    assert_eq!(calibrate(|t| t, |t| t - late(t) * 100_000), Err(Error::Jumped));
    assert_eq!(calibrate(|t| t + late(t) * 100_000, |t| t), Err(Error::Jumped));
}

/// Calibrates a 10 MHz counter against a reference that steps by `period` nanoseconds and counts in
/// `unit`s. A read at time `t` takes `cost(t)`. Returns the rate's error, and the periods it took.
fn against_slow(period: u64, unit: u64, duration: u64, cost: impl Fn(u64) -> u64) -> (f64, u64) {
    let time = Cell::new(period / 3);
    let now = || time.replace(time.get() + cost(time.get()));
    let rate = Frequency::from_millihertz(TERA as u64 / unit).unwrap();
    let reference = Script(64, || now() / period * (period / unit));
    let reference = Clock::with_frequency(reference, rate).unwrap();
    let clock =
        Clock::calibrate(Script(64, || now() / 100), &reference, Duration::from_nanos(duration));
    ((clock.unwrap().frequency().mhz() / 10.0 - 1.0).abs(), time.get() / period)
}

const SECOND: u64 = 1_000_000_000;

#[test]
fn a_slow_reference_adds_at_most_three_of_its_ticks() {
    for period in [2 * SECOND, SECOND, SECOND / 100, SECOND / 1000] {
        for (unit, periods) in [period, 1].into_iter().flat_map(|u| [0, 1, 2, 20].map(|p| (u, p))) {
            let (error, taken) = against_slow(period, unit, periods * period, |_| period / 20_000);
            assert!(error < 2e-4 && taken <= periods + 3, "{period} {periods}: {error} {taken}");
        }
    }
}

#[test]
fn a_slow_reference_that_is_quick_to_read_has_not_stopped() {
    let (error, taken) = against_slow(SECOND, SECOND, 0, |t| if t < SECOND { 15 } else { 1000 });
    assert!(error < 1e-5 && taken == 3, "{error} {taken}");
}

#[test]
fn an_interrupt_on_a_slow_references_tick_costs_one_more() {
    let is_tick = |t| t % SECOND < 20_000;
    for tick in 1..=3 {
        let once = |t| if is_tick(t) && t / SECOND == tick { SECOND / 5 } else { 20_000 };
        let (error, taken) = against_slow(SECOND, SECOND, 0, once);
        assert!(error < 1e-4 && taken == 4, "{tick}: {error} {taken}");
    }
    // As where a handler is what counts the ticks.
    let always = |t| if is_tick(t) { SECOND / 100 } else { 20_000 };
    let (error, taken) = against_slow(SECOND, SECOND, 0, always);
    assert!(error < 1e-4 && taken == 4, "{error} {taken}");
}

#[test]
fn a_slow_reference_that_has_stopped_is_an_error() {
    let reference = Clock::with_frequency(Script(64, || 0), Frequency::from_hz(1).unwrap());
    let ticks = Cell::new(0);
    let counter = Script(64, || ticks.replace(ticks.get() + 3000));
    let result = Clock::calibrate(counter, &reference.unwrap(), Duration::ZERO);
    assert_eq!(result.err(), Some(Error::ReferenceStopped));
}

#[test]
fn moments_neither_wrap_nor_panic() {
    let (early, step) = (Instant::from_nanos(5), Duration::from_nanos(7));
    let late = early + step;
    assert_eq!((late.as_nanos(), late - early, early - late), (12, step, Duration::ZERO));
    assert_eq!((late.checked_sub(step), early.checked_sub(step)), (Some(early), None));
    assert_eq!(late.checked_duration_since(early), Some(step));
    assert_eq!(early.checked_duration_since(late), None);
    assert_eq!((late + Duration::MAX).as_nanos(), u64::MAX);
    assert_eq!(late.checked_add(Duration::MAX), None);
}
