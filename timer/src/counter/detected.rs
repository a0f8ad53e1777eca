//! The counters that need no set-up, and which of them this machine has.

use super::{Counter, Properties};
use crate::Frequency;

/// One of the counters that need no set-up, chosen at run time.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Detected(Choice);

impl Detected {
    /// The processor's counter, if it can be trusted.
    pub(crate) fn native() -> Option<Self> {
        native().map(Choice::Native).map(Self)
    }

    /// The operating system's clock.
    pub(crate) fn system() -> Option<Self> {
        system().map(Choice::System).map(Self)
    }
}

#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
enum Choice {
    Native(Native),
    System(System),
}

/// Stands for a counter that this target does not have.
#[allow(dead_code, reason = "most targets have both counters")]
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
enum Absent {}

impl Counter for Absent {
    fn read(&self) -> u64 {
        match *self {}
    }
}

cfg_if::cfg_if! {
    if #[cfg(any(target_arch = "x86_64", all(target_arch = "x86", target_feature = "sse2")))] {
        type Native = super::Tsc;
        pub(crate) const NATIVE: &str = "tsc";
        fn native() -> Option<Native> {
            #[cfg(all(feature = "libc", target_os = "linux"))]
            // The kernel keeps time by it only if it is steady and the same on every core.
            return kernel_uses_tsc().then(super::Tsc::synchronized);
            #[cfg(not(all(feature = "libc", target_os = "linux")))]
            // Without the kernel's word for it, a system's own clock is the safer choice.
            super::Tsc::new().filter(|_| system().is_none())
        }
    } else if #[cfg(target_arch = "aarch64")] {
        type Native = super::Cntvct;
        pub(crate) const NATIVE: &str = "cntvct";
        fn native() -> Option<Native> {
            Some(super::Cntvct)
        }
    } else if #[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))] {
        type Native = super::RiscvTime;
        pub(crate) const NATIVE: &str = "time";
        fn native() -> Option<Native> {
            Some(super::RiscvTime)
        }
    } else if #[cfg(all(target_arch = "powerpc64", not(target_os = "aix")))] {
        type Native = super::TimeBase;
        pub(crate) const NATIVE: &str = "timebase";
        fn native() -> Option<Native> {
            Some(super::TimeBase)
        }
    } else {
        type Native = Absent;
        pub(crate) const NATIVE: &str = "native";
        fn native() -> Option<Native> {
            None
        }
    }
}

cfg_if::cfg_if! {
    if #[cfg(target_os = "aix")] {
        type System = super::Aix;
        pub(crate) const SYSTEM: &str = "aix";
        fn system() -> Option<System> {
            Some(super::Aix::open())
        }
    } else if #[cfg(any(feature = "std", all(feature = "libc", unix)))] {
        type System = super::Monotonic;
        pub(crate) const SYSTEM: &str = "monotonic";
        fn system() -> Option<System> {
            Some(super::Monotonic)
        }
    } else {
        type System = Absent;
        pub(crate) const SYSTEM: &str = "monotonic";
        fn system() -> Option<System> {
            None
        }
    }
}

#[cfg(all(
    feature = "libc",
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "x86")
))]
fn kernel_uses_tsc() -> bool {
    let path = c"/sys/devices/system/clocksource/clocksource0/current_clocksource";
    let mut name = [0_u8; 8];
    // SAFETY: the path ends with a zero, and the read stays within the buffer.
    unsafe {
        let file = libc::open(path.as_ptr(), libc::O_RDONLY | libc::O_CLOEXEC);
        if file >= 0 {
            libc::read(file, name.as_mut_ptr().cast(), name.len());
            libc::close(file);
        }
    }
    name.starts_with(b"tsc\n")
}

macro_rules! either {
    ($this:expr, $method:ident) => {
        match &$this.0 {
            Choice::Native(counter) => counter.$method(),
            Choice::System(counter) => counter.$method(),
        }
    };
}

impl Counter for Detected {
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
        if matches!(self.0, Choice::Native(_)) { NATIVE } else { SYSTEM }
    }
}
