use core::fmt;

/// Why there is no clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// The rate is zero, or too high to be a counter's.
    BadRate,
    /// The counter does not know its rate. Give one, or calibrate it.
    UnknownRate,
    /// The counter has fewer than 64 bits. Wrap it in [`Extended`](crate::counter::Extended).
    Narrow,
    /// The counter does not advance.
    CounterStopped,
    /// The reference does not advance.
    ReferenceStopped,
    /// The reference or the counter jumped, or changed its rate, during calibration.
    Jumped,
    /// This machine has no such counter, or it cannot be trusted.
    Unsupported,
    /// The program has no clock: none was installed, and none can be found.
    NotInstalled,
    /// The program has its clock already: one was installed, or was found at first use.
    AlreadyInstalled,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::BadRate => "the rate is zero or too high",
            Self::UnknownRate => "the counter's rate is unknown",
            Self::Narrow => "the counter has fewer than 64 bits, and must be extended",
            Self::CounterStopped => "the counter does not advance",
            Self::ReferenceStopped => "the reference clock does not advance",
            Self::Jumped => "the reference clock or the counter jumped during calibration",
            Self::Unsupported => "this machine has no such counter",
            Self::NotInstalled => {
                "the program has no clock: install one, or turn on feature `std` or `libc` of \
                 cycle-timer"
            }
            Self::AlreadyInstalled => "the program has its clock already",
        })
    }
}

impl core::error::Error for Error {}
