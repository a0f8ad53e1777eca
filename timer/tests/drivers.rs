//! The drivers for Embassy and RTIC, on a counter and an alarm that the test controls.

use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use embassy_time_driver::Driver as _;
use timer::counter::Manual;
use timer::rtic::{self, Mono, Timebase};
use timer::{Alarm, Clock, Frequency, Instant, embassy};

/// It counts milliseconds.
static COUNTER: Manual = Manual::new();

struct Recorded(Mutex<Option<Duration>>);

impl Recorded {
    fn micros(&self) -> Option<u128> {
        self.0.lock().unwrap().map(|after| after.as_micros())
    }
}

impl Alarm for Recorded {
    fn set(&self, after: Duration) {
        *self.0.lock().unwrap() = Some(after);
    }

    fn clear(&self) {
        *self.0.lock().unwrap() = None;
    }
}

#[derive(Default)]
struct Task(AtomicUsize);

impl Task {
    fn new() -> (Arc<Self>, Waker) {
        let task = Arc::new(Self::default());
        (task.clone(), task.into())
    }

    fn wakes(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }
}

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }
}

/// Installs the clock, and keeps the other tests from moving it.
fn clock() -> impl Sized {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock();
    _ = Clock::with_frequency(&COUNTER, Frequency::from_hz(1000).unwrap()).unwrap().install();
    turn
}

#[test]
fn embassy_wakes_each_task_when_it_is_due() {
    static ALARM: Recorded = Recorded(Mutex::new(None));
    let (_clock, driver) = (clock(), embassy::Driver::new());
    let ((late, late_waker), (soon, soon_waker)) = (Task::new(), Task::new());
    COUNTER.advance(7);
    let start = driver.now();
    assert_eq!(start * 1000, Instant::now().as_nanos());

    driver.schedule_wake(start + 5000, &late_waker);
    driver.start(&ALARM);
    assert_eq!(ALARM.micros(), Some(5000));
    driver.schedule_wake(start + 2000, &soon_waker);
    assert_eq!(ALARM.micros(), Some(2000));

    let after = |millis| {
        COUNTER.advance(millis);
        driver.on_interrupt();
        (soon.wakes(), late.wakes(), ALARM.micros())
    };
    assert_eq!(after(1), (0, 0, Some(1000)));
    assert_eq!(after(1), (1, 0, Some(3000)));
    assert_eq!(after(9), (1, 1, None));

    driver.schedule_wake(start, &soon_waker);
    driver.schedule_wake(u64::MAX - 1, &late_waker);
    assert_eq!((soon.wakes(), late.wakes(), ALARM.micros()), (2, 1, None));
}

#[test]
fn rtic_delays_are_never_short() {
    static ALARM: Recorded = Recorded(Mutex::new(None));
    let (_clock, (task, waker)) = (clock(), Task::new());
    let context = &mut Context::from_waker(&waker);
    Mono::start(&ALARM).unwrap();
    assert_eq!(Mono::now().as_ticks(), Instant::now().as_nanos());

    let mut delay = pin!(Mono::delay(rtic::Duration::from_millis(2)));
    assert!(delay.as_mut().poll(context).is_pending());
    assert_eq!(ALARM.micros(), Some(0));
    let after = |millis| {
        COUNTER.advance(millis);
        Mono::on_interrupt();
        (task.wakes(), ALARM.micros())
    };
    // The counter's first tick may have been nearly over.
    assert_eq!(after(0), (0, Some(3000)));
    assert_eq!(after(2), (0, Some(1000)));
    assert_eq!(after(1), (1, None));
    assert!(delay.poll(context).is_ready());

    let for_ever = Mono::delay(rtic::Duration::from_ticks(u64::MAX));
    let mut limited = pin!(Mono::timeout_after(rtic::Duration::from_millis(5), for_ever));
    assert!(limited.as_mut().poll(context).is_pending());
    assert_eq!(after(6).0, 2);
    assert!(matches!(limited.poll(context), Poll::Ready(Err(_))));
}
