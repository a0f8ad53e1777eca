use core::ffi::{c_int, c_uint};

use crate::Frequency;

/// `timebasestruct_t`: the time base as it was read, and then seconds and nanoseconds.
#[derive(Default)]
#[repr(C)]
struct Time {
    flag: c_int,
    high: c_uint,
    low: c_uint,
}

/// `mread_real_time` or `time_base_to_time`.
type Call = unsafe extern "C" fn(*mut Time, usize) -> c_int;

fn nanos(read: Call, convert: Call) -> u64 {
    let mut time = Time::default();
    // IBM's manual advises converting always: the call leaves a time that needs none as it is.
    // SAFETY: each is given a struct and its size, which is also all that could make it fail.
    unsafe {
        read(&mut time, size_of::<Time>());
        convert(&mut time, size_of::<Time>());
    }
    u64::from(time.high) * 1_000_000_000 + u64::from(time.low)
}

/// The result of `pm_cycles`, which is zero if it fails.
fn frequency(hz: f64) -> Option<Frequency> {
    Frequency::from_millihertz(if hz.is_finite() { (hz * 1000.0) as u64 } else { 0 }).ok()
}

fn cycles(nanos: u64, frequency: Frequency) -> u64 {
    frequency.ticks_per_nano().floor(nanos)
}

#[cfg(target_os = "aix")]
pub use system::Aix;

#[cfg(target_os = "aix")]
mod system {
    use super::*;
    use crate::{Counter, Properties};

    unsafe extern "C" {
        fn mread_real_time(time: *mut Time, size: usize) -> c_int;
        fn time_base_to_time(time: *mut Time, size: usize) -> c_int;
    }

    #[cfg(feature = "pmapi")]
    #[link(name = "pmapi")]
    unsafe extern "C" {
        safe fn pm_cycles() -> f64;
    }

    #[cfg(not(feature = "pmapi"))]
    fn pm_cycles() -> f64 {
        0.0
    }

    /// AIX's time base, in nanoseconds.
    ///
    /// It is read by `mread_real_time`, since setting the date can move `read_real_time` backwards.
    #[derive(Clone, Copy, Debug)]
    #[cfg_attr(feature = "defmt", derive(defmt::Format))]
    pub struct Aix {
        processor: Option<Frequency>,
    }

    impl Aix {
        /// The clock. With feature `pmapi` this asks for the processor's rate.
        pub fn open() -> Self {
            Self { processor: frequency(pm_cycles()) }
        }

        /// The processor's rate, if it is known.
        pub fn processor_frequency(&self) -> Option<Frequency> {
            self.processor
        }

        /// The processor's cycles in so many nanoseconds, if its rate is known.
        pub fn to_cycles(&self, nanos: u64) -> Option<u64> {
            self.processor.map(|frequency| cycles(nanos, frequency))
        }
    }

    impl Counter for Aix {
        fn read(&self) -> u64 {
            nanos(mread_real_time, time_base_to_time)
        }

        fn frequency(&self) -> Option<Frequency> {
            Some(Frequency::GIGAHERTZ)
        }

        fn properties(&self) -> Properties {
            Properties::SYSTEM
        }

        fn name(&self) -> &'static str {
            "aix"
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    unsafe extern "C" fn read(time: *mut Time, size: usize) -> c_int {
        assert_eq!(size, 12);
        // SAFETY: `nanos` passes a struct.
        unsafe { time.write(Time { flag: 2, high: 3, low: 0x8000_0000 }) };
        2
    }

    /// As on a machine whose time base runs at 512 MHz.
    unsafe extern "C" fn convert(time: *mut Time, _: usize) -> c_int {
        // SAFETY: `nanos` passes a struct.
        let time = unsafe { &mut *time };
        let nanos = (u64::from(time.high) << 32 | u64::from(time.low)) * 125 / 64;
        (time.high, time.low) = ((nanos / 1_000_000_000) as _, (nanos % 1_000_000_000) as _);
        0
    }

    #[test]
    fn the_time_base_is_converted_before_it_is_used() {
        assert_eq!(nanos(read, convert), 29_360_128_000);
    }

    #[test]
    fn the_rate_keeps_its_fraction_or_is_unknown() {
        assert_eq!(cycles(2_000_000_000, frequency(3_425_500_000.5).unwrap()), 6_851_000_001);
        assert_eq!([0.0, -1.0, f64::NAN, f64::INFINITY].map(frequency), [None; 4]);
    }
}
