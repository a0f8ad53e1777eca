use core::ptr::with_exposed_provenance_mut;
use core::time::Duration;

use super::Alarm;
use crate::counter::Mtime;
use crate::frequency::Ratio;
use crate::instant::saturating_nanos;
use crate::{Counter, Frequency};

/// One RISC-V hart's `mtimecmp` register, which raises its machine timer interrupt.
#[derive(Clone, Copy, Debug)]
pub struct Mtimecmp {
    address: usize,
    time: Mtime,
    ticks_per_nano: Ratio,
}

impl Mtimecmp {
    /// The register at `address`, which is compared with `time`, of that rate. In a CLINT it is
    /// 0x4000 from the base, and 8 more for each hart.
    ///
    /// # Safety
    ///
    /// The register is at that address, and may be written, for as long as this is used.
    pub const unsafe fn at(address: usize, time: Mtime, frequency: Frequency) -> Self {
        Self { address, time, ticks_per_nano: frequency.ticks_per_nano() }
    }

    fn write(&self, count: u64) {
        let word = with_exposed_provenance_mut::<usize>(self.address);
        // SAFETY: the register has 64 bits at this address, as `at` demands.
        unsafe {
            if cfg!(target_arch = "riscv32") {
                // So that it is never, between the halves, less than both the old and the new.
                word.write_volatile(usize::MAX);
                word.add(1).write_volatile((count >> 32) as usize);
            }
            word.write_volatile(count as usize);
        }
    }
}

impl Alarm for Mtimecmp {
    fn set(&self, after: Duration) {
        let ticks = self.ticks_per_nano.ceil(saturating_nanos(after)).unwrap_or(u64::MAX);
        self.write(self.time.read().saturating_add(ticks));
    }

    fn clear(&self) {
        self.write(u64::MAX);
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Mtimecmp {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Mtimecmp({=usize:#x})", self.address);
    }
}
