use core::cell::Cell;

use critical_section::Mutex;

use super::{Counter, Properties};

const DEMCR: usize = 0xe000_edfc;
const DWT_CTRL: usize = 0xe000_1000;
const DWT_CYCCNT: usize = 0xe000_1004;
const DWT_LAR: usize = 0xe000_1fb0;
const SYST_CSR: usize = 0xe000_e010;
const SYST_RVR: usize = 0xe000_e014;
const SYST_CVR: usize = 0xe000_e018;

fn get(register: usize) -> u32 {
    // SAFETY: the counters exist only on a Cortex-M, which has these registers.
    unsafe { core::ptr::with_exposed_provenance::<u32>(register).read_volatile() }
}

fn put(register: usize, value: u32) {
    // SAFETY: as in `get`; those who made the counters gave them these registers.
    unsafe { core::ptr::with_exposed_provenance_mut::<u32>(register).write_volatile(value) };
}

/// The 32-bit cycle counter of a Cortex-M's debug unit. Wrap it in [`Extended`](super::Extended).
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Dwt;

impl Dwt {
    /// Starts the counter, and returns it if it runs. Armv6-M has none.
    ///
    /// # Safety
    ///
    /// The caller is privileged code on a Cortex-M, and nothing else changes the debug unit.
    pub unsafe fn enable() -> Option<Self> {
        const TRCENA: u32 = 1 << 24;
        const UNLOCK: u32 = 0xc5ac_ce55;
        if cfg!(not(target_has_atomic = "32")) {
            return None;
        }
        put(DEMCR, get(DEMCR) | TRCENA);
        put(DWT_LAR, UNLOCK);
        put(DWT_CTRL, get(DWT_CTRL) | 1);
        let first = get(DWT_CYCCNT);
        (0..16).any(|_| get(DWT_CYCCNT) != first).then_some(Self)
    }
}

impl Counter for Dwt {
    #[inline]
    fn read(&self) -> u64 {
        get(DWT_CYCCNT).into()
    }

    fn bits(&self) -> u32 {
        32
    }

    fn properties(&self) -> Properties {
        Properties::PER_CORE
    }

    fn name(&self) -> &'static str {
        "dwt"
    }
}

/// A Cortex-M's 24-bit system timer, extended to 64 bits. It counts the processor's cycles.
///
/// It must be read once in each period; its interrupt handler is the place. The hardware flags each
/// wrap, so a read is right even between a wrap and that handler.
#[derive(Debug)]
pub struct SysTick {
    period: u32,
    /// The count at the last wrap that has been seen.
    base: Mutex<Cell<u64>>,
}

impl SysTick {
    /// Starts the timer with a period from 2 to 2²⁴ cycles, and its interrupt if that is wanted.
    ///
    /// # Errors
    ///
    /// If the period is out of that range.
    ///
    /// # Safety
    ///
    /// The caller is privileged code on a Cortex-M, and nothing else uses the timer's registers.
    pub unsafe fn enable(period: u32, interrupt: bool) -> Result<Self, crate::Error> {
        const ON_PROCESSOR_CLOCK: u32 = 0b101;
        if !(2..=1 << 24).contains(&period) {
            return Err(crate::Error::BadRate);
        }
        put(SYST_RVR, period - 1);
        put(SYST_CVR, 0);
        put(SYST_CSR, ON_PROCESSOR_CLOCK | u32::from(interrupt) << 1);
        Ok(Self { period, base: Mutex::new(Cell::new(0)) })
    }
}

impl Counter for SysTick {
    fn read(&self) -> u64 {
        /// Set as the timer counts down to zero, and cleared by reading it.
        const COUNTFLAG: u32 = 1 << 16;
        critical_section::with(|section| {
            let (base, mut left) = (self.base.borrow(section), get(SYST_CVR));
            if get(SYST_CSR) & COUNTFLAG != 0 {
                base.set(base.get() + u64::from(self.period));
                left = get(SYST_CVR);
            }
            base.get() + u64::from(if left == 0 { 0 } else { self.period - left })
        })
    }

    fn properties(&self) -> Properties {
        Properties::PER_CORE
    }

    fn name(&self) -> &'static str {
        "systick"
    }
}
