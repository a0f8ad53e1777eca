use super::{Counter, Properties};
use crate::Frequency;

/// The operating system's monotonic clock, in nanoseconds.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Monotonic;

impl Counter for Monotonic {
    #[cfg(unix)]
    fn read(&self) -> u64 {
        // SAFETY: the struct is integers only, and the call only fills it.
        let now = unsafe {
            let mut now: libc::timespec = core::mem::zeroed();
            libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now);
            now
        };
        now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
    }

    #[cfg(not(unix))]
    fn read(&self) -> u64 {
        static START: std::sync::OnceLock<std::time::Instant> = std::sync::OnceLock::new();
        START.get_or_init(std::time::Instant::now).elapsed().as_nanos() as u64
    }

    fn frequency(&self) -> Option<Frequency> {
        Some(Frequency::GIGAHERTZ)
    }

    fn properties(&self) -> Properties {
        Properties::SYSTEM
    }

    fn name(&self) -> &'static str {
        "monotonic"
    }
}
