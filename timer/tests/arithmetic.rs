//! Conversions, narrow counters and calibration, on counters that the tests control.

use std::cell::Cell;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use timer::counter::{Extended, Manual};
use timer::{Clock, Counter, Error, Frequency, Origin};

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
