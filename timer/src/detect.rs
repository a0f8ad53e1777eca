//! Finding the best clock of the machine.

use crate::{Clock, Detected, Error};

impl Clock {
    /// The best clock of this machine: the processor's counter where that can be trusted, and else
    /// the system's. It takes about a millisecond if the rate has to be measured.
    ///
    /// # Errors
    ///
    /// With no operating system, if the processor has no counter or does not say its rate.
    pub fn detect() -> Result<Self, Error> {
        Self::of_processor().or_else(|error| Self::of_system().map_err(|_| error))
    }

    pub(crate) fn of_processor() -> Result<Self, Error> {
        let counter = Detected::native().ok_or(Error::Unsupported)?;
        Self::new(counter).or_else(|error| {
            let reference = Self::of_system().map_err(|_| error)?;
            Self::calibrate(counter, &reference, core::time::Duration::from_micros(1750))
        })
    }

    pub(crate) fn of_system() -> Result<Self, Error> {
        Self::new(Detected::system().ok_or(Error::Unsupported)?)
    }
}
