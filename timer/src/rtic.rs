//! A monotonic for RTIC, on the program's clock and any [`Alarm`].
//!
//! ```
//! use timer::alarm::Periodic;
//! use timer::counter::Manual;
//! use timer::rtic::{Duration, Mono, Timebase};
//! use timer::{Clock, Frequency};
//!
//! static COUNTER: Manual = Manual::new(); // On a Cortex-M, a `SysTick`.
//!
//! // In `init`:
//! Clock::with_frequency(&COUNTER, Frequency::from_hz(25_000_000)?)?.install()?;
//! Mono::start(&Periodic)?;
//!
//! // In the task that is bound to the alarm's interrupt:
//! Mono::on_interrupt();
//!
//! async fn task() {
//!     Mono::delay(Duration::from_millis(100)).await;
//! }
//! # Ok::<(), timer::Error>(())
//! ```

use core::cell::Cell;

use critical_section::Mutex;
use rtic_time::timer_queue::{TimerQueue, TimerQueueBackend};
pub use rtic_time::{Monotonic, Timebase, TimeoutError, fugit};

use crate::instant::saturating_nanos;
use crate::{Alarm, Clock, Error};

/// A moment of [`Mono`]. Its ticks are the nanoseconds of [`Instant::now`](crate::Instant::now).
pub type Instant = fugit::MonotonicInstant<u64, 1, 1_000_000_000>;
/// A length of time on [`Mono`], in nanoseconds.
pub type Duration = fugit::Duration<u64, 1, 1_000_000_000>;

static QUEUE: TimerQueue<Backend> = TimerQueue::new();
static ALARM: Mutex<Cell<Option<&'static dyn Alarm>>> = Mutex::new(Cell::new(None));

fn with_alarm(change: impl FnOnce(&dyn Alarm)) {
    critical_section::with(|section| ALARM.borrow(section).get().map(change));
}

struct Backend;

impl TimerQueueBackend for Backend {
    type Ticks = u64;

    fn now() -> u64 {
        Clock::global().map_or(0, Clock::nanos)
    }

    fn set_compare(nanos: u64) {
        let after = || core::time::Duration::from_nanos(nanos.saturating_sub(Self::now()));
        with_alarm(|alarm| alarm.set(after()));
    }

    fn clear_compare_flag() {
        with_alarm(|alarm| alarm.clear());
    }

    fn pend_interrupt() {
        with_alarm(|alarm| alarm.set(core::time::Duration::ZERO));
    }

    /// A `SysTick` must be read in each period, even while the queue is empty.
    fn on_interrupt() {
        Self::now();
    }

    fn timer_queue() -> &'static TimerQueue<Self> {
        &QUEUE
    }
}

/// The queue takes a moment that is 292 years or more ahead for one in the past.
fn ticks(instant: Instant) -> u64 {
    instant.as_ticks().min(i64::MAX as u64)
}

/// A moment that is at least so far ahead, though some of the counter's present tick has gone.
fn after(duration: Duration) -> Instant {
    let tick = Clock::global().map_or(0, |clock| saturating_nanos(clock.resolution()));
    let nanos = if duration.as_ticks() == 0 { 0 } else { duration.as_ticks().saturating_add(tick) };
    Instant::from_ticks(Backend::now().saturating_add(nanos))
}

/// The monotonic.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Mono;

impl Mono {
    /// Gives the monotonic its alarm. A delay before this panics, as on any monotonic of RTIC's.
    ///
    /// # Errors
    ///
    /// If the program has no clock.
    pub fn start(alarm: &'static dyn Alarm) -> Result<(), Error> {
        Clock::global()?;
        critical_section::with(|section| ALARM.borrow(section).set(Some(alarm)));
        QUEUE.initialize(Backend);
        Self::on_interrupt();
        Ok(())
    }

    /// Wakes the tasks that are due. Call it from the handler of the alarm's interrupt.
    ///
    /// It always reads the clock, which is all that a `SysTick` needs in each period.
    pub fn on_interrupt() {
        // The section also keeps this from setting the alarm over the earlier time that a task of
        // higher priority has just asked for.
        // SAFETY: the section lets only one call at a time work on the queue, as a handler would.
        critical_section::with(|_| unsafe { QUEUE.on_monotonic_interrupt() });
    }
}

impl Timebase for Mono {
    type Instant = Instant;
    type Duration = Duration;

    fn now() -> Instant {
        Instant::from_ticks(Backend::now())
    }

    async fn delay(duration: Duration) {
        Self::delay_until(after(duration)).await;
    }

    async fn delay_until(instant: Instant) {
        QUEUE.delay_until(ticks(instant)).await;
    }

    async fn timeout_at<F: Future>(instant: Instant, future: F) -> Result<F::Output, TimeoutError> {
        QUEUE.timeout_at(ticks(instant), future).await
    }

    async fn timeout_after<F: Future>(
        duration: Duration,
        future: F,
    ) -> Result<F::Output, TimeoutError> {
        Self::timeout_at(after(duration), future).await
    }
}

impl rtic_time::embedded_hal_async::delay::DelayNs for Mono {
    async fn delay_ns(&mut self, nanos: u32) {
        Self::delay(Duration::from_ticks(nanos.into())).await;
    }
}
