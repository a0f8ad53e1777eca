//! A program that installs its own clock. There is one for the process, so this is one test.

use std::time::Duration;

use timer::counter::Manual;
use timer::{Clock, Counter, Error, Frequency, Instant};

#[test]
fn the_first_clock_that_is_installed_is_the_programs() {
    static COUNTER: Manual = Manual::new();
    let clock = Clock::with_frequency(&COUNTER, Frequency::from_hz(1000).unwrap()).unwrap();
    let clock: &'static _ = Box::leak(Box::new(clock));
    COUNTER.advance(5);
    clock.by_ref().install().unwrap();

    let start = Instant::now();
    assert_eq!((start, start.since_start()), (clock.now(), Duration::from_millis(5)));
    COUNTER.advance(1500);
    assert_eq!(start.elapsed(), Duration::from_millis(1500));

    let other = Clock::with_frequency(&COUNTER, Frequency::GIGAHERTZ).unwrap();
    for _ in 0..10 {
        assert_eq!(other.install().err(), Some(Error::AlreadyInstalled));
    }
    assert_eq!(std::thread::spawn(Instant::now_ordered).join().unwrap(), clock.now());
    assert_eq!(Clock::global().unwrap().counter().name(), "manual");
}
