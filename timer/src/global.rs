//! The one clock of the whole program.

use core::fmt;
use core::time::Duration;

use crate::once::Once;
use crate::{Clock, Counter, Detected, Error, Frequency, Instant, Properties};

/// Whether there is an operating system, on which the clock is found at first use.
const IS_HOSTED: bool = cfg!(any(unix, windows, feature = "std"));

/// Where the clock is found at first use, any thread or signal handler may be setting it.
static CLOCK: Once<Clock<Global>, { if IS_HOSTED { 4 } else { 1 } }> = Once::new();

/// The counter of the program's clock: a [`Detected`] one, or a `&'static` reference to any other.
#[derive(Clone, Copy)]
pub struct Global(Choice);

#[derive(Clone, Copy)]
enum Choice {
    Detected(Detected),
    Given(&'static (dyn Counter + Sync)),
}

impl From<Detected> for Global {
    fn from(counter: Detected) -> Self {
        Self(Choice::Detected(counter))
    }
}

impl<C: Counter + Sync> From<&'static C> for Global {
    fn from(counter: &'static C) -> Self {
        Self(Choice::Given(counter))
    }
}

macro_rules! either {
    ($this:expr, $method:ident) => {
        match &$this.0 {
            Choice::Detected(counter) => counter.$method(),
            Choice::Given(counter) => counter.$method(),
        }
    };
}

impl Counter for Global {
    #[inline(always)]
    fn read(&self) -> u64 {
        either!(self, read)
    }

    #[inline(always)]
    fn read_relaxed(&self) -> u64 {
        either!(self, read_relaxed)
    }

    fn frequency(&self) -> Option<Frequency> {
        either!(self, frequency)
    }

    fn properties(&self) -> Properties {
        either!(self, properties)
    }

    fn name(&self) -> &'static str {
        either!(self, name)
    }
}

impl fmt::Debug for Global {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Global").field(&self.name()).finish()
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Global {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Global({=str})", self.name());
    }
}

impl<C: Counter + Copy + Into<Global>> Clock<C> {
    /// Makes this the program's clock, which [`Instant::now`] reads.
    ///
    /// It is a detected clock, or one on a `&'static` counter; [`by_ref`](Self::by_ref) makes that
    /// of a clock in a `static`. If several cores will read it, the counter should be
    /// [`SHARED`](Properties::SHARED).
    ///
    /// # Errors
    ///
    /// If the program has its clock already. On an operating system the first read finds one.
    pub fn install(self) -> Result<&'static Clock<Global>, Error> {
        CLOCK.set(self.with_counter((*self.counter()).into())).ok_or(Error::AlreadyInstalled)
    }
}

impl Clock<Global> {
    /// The program's clock. On an operating system, if none is installed, the first call installs
    /// that of [`Clock::detect`].
    ///
    /// # Errors
    ///
    /// If none is installed, and there is no operating system or no feature to reach its clock.
    #[inline(always)]
    pub fn global() -> Result<&'static Self, Error> {
        match CLOCK.get() {
            Some(clock) => Ok(clock),
            None if IS_HOSTED => Self::find(),
            None => Err(Error::NotInstalled),
        }
    }

    #[cold]
    #[inline(never)]
    fn find() -> Result<&'static Self, Error> {
        // Threads that come together each measure the rate, so that none waits for another.
        let installed = Clock::detect().map_err(|_| Error::NotInstalled)?.install();
        installed.or_else(|_| {
            loop {
                // It is there at once, unless every slot's writer was stopped between two stores.
                match CLOCK.get() {
                    Some(clock) => return Ok(clock),
                    None => core::hint::spin_loop(),
                }
            }
        })
    }
}

/// The moment that `read` takes from the program's clock.
#[inline(always)]
fn moment(read: impl FnOnce(&Clock<Global>) -> u64) -> Instant {
    Instant::from_nanos(match Clock::global() {
        Ok(clock) => read(clock),
        // A feature is missing, and time would stand still for good.
        Err(error) if IS_HOSTED => panic!("{error}"),
        Err(_) => 0,
    })
}

impl Instant {
    /// The present moment on the [program's clock](Clock::global), by a relaxed read. In a kernel it
    /// is zero until that clock is installed.
    ///
    /// With no fence, it may be some nanoseconds before a moment that another thread has just
    /// handed over; their difference is then zero. [`now_ordered`](Self::now_ordered) never is.
    ///
    /// # Panics
    ///
    /// On an operating system, if the crate has neither feature `std` nor `libc`, and no clock was
    /// installed or can be found without them. [`Clock::global`] returns that as an error.
    #[inline(always)]
    pub fn now() -> Self {
        moment(Clock::nanos_relaxed)
    }

    /// As [`now`](Self::now), but taken after all earlier loads of this thread.
    #[inline(always)]
    pub fn now_ordered() -> Self {
        moment(Clock::nanos)
    }

    /// The time since this moment of the program's clock. The read is ordered, so it counts all the
    /// work before it.
    #[inline]
    pub fn elapsed(self) -> Duration {
        Self::now_ordered() - self
    }
}
