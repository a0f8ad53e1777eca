//! The counters of the machine, real or emulated, that the tests run on.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use timer::mca::{COMPONENTS, SelectError, Selection, select};
use timer::{Clock, Counter, Properties};

fn clocks() -> Vec<Clock> {
    let clocks: Vec<Clock> = COMPONENTS.iter().filter_map(|component| component.open()).collect();
    let source = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
    let kernel_shuns_tsc = cfg!(target_arch = "x86_64")
        && std::fs::read_to_string(source).map_or(true, |name| name != "tsc\n");
    assert_eq!(clocks.len(), if kernel_shuns_tsc { 1 } else { 2 }, "{clocks:?}");
    clocks
}

#[test]
fn each_clock_keeps_the_systems_time() {
    for clock in clocks() {
        // The system's readings bracket ours from outside and inside, however long threads wait.
        let (outer, start, inner) = (Instant::now(), clock.now(), Instant::now());
        std::thread::sleep(Duration::from_millis(100));
        let (least, own, most) = (inner.elapsed(), clock.now() - start, outer.elapsed());
        assert!((least.mul_f64(0.995)..most.mul_f64(1.005)).contains(&own), "{own:?} {clock:?}");
    }
}

#[test]
fn ordered_reads_never_go_backwards_between_threads() {
    for clock in clocks() {
        assert!(clock.counter().properties().contains(Properties::MONOTONIC | Properties::SHARED));
        let latest = AtomicU64::new(0);
        let race = || {
            for _ in 0..100_000 {
                let (seen, now) = (latest.load(Ordering::Acquire), clock.nanos());
                assert!(now >= seen, "{clock:?}");
                latest.store(now, Ordering::Release);
            }
        };
        std::thread::scope(|scope| [scope.spawn(race), scope.spawn(race)].map(drop));
    }
}

#[test]
fn a_delay_is_never_short() {
    let clock = Clock::detect().unwrap();
    for delay in [0, 1, 999, 50_000].map(Duration::from_nanos) {
        let start = clock.now();
        clock.delay(delay);
        assert!(clock.now() - start >= delay);
    }
}

#[test]
fn a_list_chooses_the_counter() {
    let chosen = |list| select(COMPONENTS, Selection::parse(list)?).map(|c| c.1.counter().name());
    assert_eq!(chosen(""), Ok(clocks()[0].counter().name()));
    assert_eq!(chosen(" Monotonic "), Ok("monotonic"));
    assert_eq!(chosen("^tsc,cntvct,timebase,time"), Ok("monotonic"));
    assert_eq!(chosen("sundial"), Err(SelectError::Missing("sundial")));
}

#[test]
fn threads_that_come_together_find_one_clock_for_the_program() {
    let barrier = std::sync::Barrier::new(8);
    let first_use = || {
        barrier.wait();
        (timer::Instant::now(), Clock::global().unwrap())
    };
    let found = std::thread::scope(|scope| {
        [(); 8].map(|()| scope.spawn(first_use)).map(|thread| thread.join().unwrap())
    });
    let clock = Clock::global().unwrap();
    assert!(found.iter().all(|first| first.0 <= clock.now() && std::ptr::eq(first.1, clock)));
    assert_eq!(clock.counter().name(), clocks()[0].counter().name());
    assert_eq!(clocks()[0].install().err(), Some(timer::Error::AlreadyInstalled));

    let (outer, start, inner) = (Instant::now(), timer::Instant::now(), Instant::now());
    std::thread::sleep(Duration::from_millis(50));
    let (least, own, most) = (inner.elapsed(), start.elapsed(), outer.elapsed());
    assert!((least.mul_f64(0.995)..most.mul_f64(1.005)).contains(&own), "{own:?}");
}
