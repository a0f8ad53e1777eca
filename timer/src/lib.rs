#![doc = include_str!("../README.md")]
#![no_std]

#[cfg(any(feature = "std", test))]
extern crate std;

mod calibrate;
mod clock;
pub mod counter;
mod detect;
mod error;
mod frequency;
#[cfg(feature = "mca")]
pub mod mca;

pub use clock::{Clock, Deadline, Instant, Origin};
pub use counter::{Counter, Properties};
pub use detect::Detected;
pub use error::Error;
pub use frequency::Frequency;

/// Stamps `defmt`'s messages with a clock's microseconds. The argument is an expression of type
/// `Option<&Clock<_>>`, so that messages from before the clock exists have time zero.
///
/// A program has one timestamp, so only the binary should use this.
#[cfg(feature = "defmt")]
#[macro_export]
macro_rules! defmt_timestamp {
    ($clock:expr) => {
        ::defmt::timestamp!("{=u64:us}", ($clock).map_or(0, $crate::Clock::micros));
    };
}
