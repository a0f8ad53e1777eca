//! A driver for `embassy-time`, on the program's clock and any [`Alarm`].
//!
//! It works at whichever `tick-hz-*` feature of `embassy-time` the program chooses. A program has
//! one driver, so the binary registers it:
//!
//! ```
//! use timer::alarm::Periodic;
//! use timer::counter::Manual;
//! use timer::embassy::{Driver, time_driver_impl};
//! use timer::{Clock, Frequency};
//!
//! time_driver_impl!(static DRIVER: Driver = Driver::new());
//! static COUNTER: Manual = Manual::new(); // On a Cortex-M, a `SysTick`.
//!
//! Clock::with_frequency(&COUNTER, Frequency::from_hz(25_000_000)?)?.install()?;
//! DRIVER.start(&Periodic);
//!
//! // In the handler of the alarm's interrupt:
//! DRIVER.on_interrupt();
//! # Ok::<(), timer::Error>(())
//! ```
//!
//! With an executor other than Embassy's, turn on a `generic-queue-*` feature of `embassy-time`.

use core::cell::RefCell;
use core::fmt;
use core::task::Waker;
use core::time::Duration;

use critical_section::Mutex;
pub use embassy_time_driver::time_driver_impl;
use embassy_time_queue_utils::Queue;

use crate::frequency::Ratio;
use crate::{Alarm, Clock, Frequency};

const RATE: Frequency = match Frequency::from_hz(embassy_time_driver::TICK_HZ) {
    Ok(rate) => rate,
    Err(_) => panic!("Embassy's tick rate is out of range"),
};
const TICKS_PER_NANO: Ratio = RATE.ticks_per_nano();
const NANOS_PER_TICK: Ratio = RATE.nanos_per_tick();

/// Embassy demands a time, and no failure, from before the clock is installed.
fn nanos() -> u64 {
    Clock::global().map_or(0, Clock::nanos)
}

struct State {
    queue: Queue,
    alarm: Option<&'static dyn Alarm>,
}

impl State {
    /// Wakes the tasks that are due, and sets the alarm for the next.
    fn expire(&mut self) {
        let next = self.queue.next_expiration(TICKS_PER_NANO.floor(nanos()));
        let Some(alarm) = self.alarm else { return };
        match NANOS_PER_TICK.ceil(next).filter(|_| next != u64::MAX) {
            // The clock is read again, as waking took time.
            Some(due) => alarm.set(Duration::from_nanos(due.saturating_sub(nanos()))),
            None => alarm.clear(),
        }
    }
}

/// The driver. Its time is that of [`Instant::now`](crate::Instant::now), in Embassy's ticks.
pub struct Driver(Mutex<RefCell<State>>);

impl Driver {
    /// A driver with no alarm yet.
    pub const fn new() -> Self {
        Self(Mutex::new(RefCell::new(State { queue: Queue::new(), alarm: None })))
    }

    /// Gives the driver its alarm, and sets that for any timers that are waiting.
    pub fn start(&self, alarm: &'static dyn Alarm) {
        self.with(|state| {
            state.alarm = Some(alarm);
            state.expire();
        });
    }

    /// Wakes the tasks that are due. Call it from the handler of the alarm's interrupt.
    ///
    /// It always reads the clock, which is all that a `SysTick` needs in each period.
    pub fn on_interrupt(&self) {
        self.with(State::expire);
    }

    fn with(&self, change: impl FnOnce(&mut State)) {
        critical_section::with(|section| change(&mut self.0.borrow_ref_mut(section)));
    }
}

impl Default for Driver {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Driver").finish_non_exhaustive()
    }
}

impl embassy_time_driver::Driver for Driver {
    #[inline]
    fn now(&self) -> u64 {
        TICKS_PER_NANO.floor(nanos())
    }

    fn schedule_wake(&self, at: u64, waker: &Waker) {
        self.with(|state| {
            if state.queue.schedule_wake(at, waker) {
                state.expire();
            }
        });
    }
}
