#![doc = include_str!("../README.md")]
#![no_std]

#[cfg(any(feature = "std", test))]
extern crate std;

pub mod alarm;
mod calibrate;
mod clock;
pub mod counter;
mod detect;
#[cfg(feature = "embassy")]
pub mod embassy;
mod error;
mod frequency;
// Loom's atomics cannot be in a static.
#[cfg(not(all(test, loom)))]
mod global;
mod instant;
#[cfg(feature = "mca")]
pub mod mca;
mod once;
#[cfg(feature = "rtic")]
pub mod rtic;

pub use alarm::Alarm;
pub use clock::{Clock, Deadline, Origin};
pub use counter::detected::Detected;
pub use counter::{Counter, Properties};
pub use error::Error;
pub use frequency::Frequency;
#[cfg(not(all(test, loom)))]
pub use global::Global;
pub use instant::Instant;

/// Stamps `defmt`'s messages with a clock's microseconds. The argument is an expression of type
/// `Option<&Clock<_>>`, so that messages from before the clock exists have time zero. For the
/// program's clock it is `Clock::global().ok()`.
///
/// A program has one timestamp, so only the binary should use this.
#[cfg(feature = "defmt")]
#[macro_export]
macro_rules! defmt_timestamp {
    ($clock:expr) => {
        ::defmt::timestamp!("{=u64:us}", ($clock).map_or(0, $crate::Clock::micros));
    };
}
