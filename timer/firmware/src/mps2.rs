//! QEMU's `mps2-an386`, a Cortex-M4. It is also the device crate that RTIC asks for.

use core::ptr::with_exposed_provenance_mut;
use core::time::Duration;

use cortex_m_rt as _;
use timer::counter::SysTick;
use timer::{Alarm, Clock, Frequency};

const HERTZ: u32 = 25_000_000;

/// Starts the system timer with an interrupt in each period, and makes it the program's clock.
pub fn install_clock(period_millis: u32) -> Result<(), timer::Error> {
    // SAFETY: the program is privileged, and this is its only use of the timer.
    let counter = unsafe { SysTick::enable(HERTZ / 1000 * period_millis, true) }?;
    let counter = &*cortex_m::singleton!(: SysTick = counter).expect("it is started once");
    Clock::with_frequency(counter, Frequency::from_hz(HERTZ.into())?)?.install().map(drop)
}

/// The time by the FPGA's cycle counter.
pub fn other_micros() -> u32 {
    // SAFETY: the board has that register there.
    unsafe { with_exposed_provenance_mut::<u32>(0x4002_8018).read_volatile() / (HERTZ / 1_000_000) }
}

/// The board's first timer, which counts down and interrupts at zero.
pub struct Timer0;

impl Timer0 {
    const CONTROL: usize = 0;
    const VALUE: usize = 4;
    const RELOAD: usize = 8;
    const ACKNOWLEDGE: usize = 12;

    fn put(register: usize, value: u32) {
        // SAFETY: the board has the timer's registers there, and nothing else uses them.
        unsafe { with_exposed_provenance_mut::<u32>(0x4000_0000 + register).write_volatile(value) };
    }
}

impl Alarm for Timer0 {
    fn set(&self, after: Duration) {
        const ON_WITH_INTERRUPT: u32 = 0b1001;
        let cycles = after.as_nanos().div_ceil((1_000_000_000 / HERTZ).into());
        self.clear();
        Self::put(Self::RELOAD, u32::MAX);
        Self::put(Self::VALUE, cycles.clamp(1, u32::MAX.into()) as u32);
        Self::put(Self::CONTROL, ON_WITH_INTERRUPT);
    }

    fn clear(&self) {
        Self::put(Self::CONTROL, 0);
        Self::put(Self::ACKNOWLEDGE, 1);
    }
}

pub const NVIC_PRIO_BITS: u8 = 3;

pub use Interrupt as interrupt;

#[derive(Clone, Copy)]
pub enum Interrupt {
    UART0 = 0,
    TIMER0 = 8,
}

// SAFETY: each has its own number, which is its place in the table below.
unsafe impl cortex_m::interrupt::InterruptNumber for Interrupt {
    fn number(self) -> u16 {
        self as u16
    }
}

unsafe extern "C" {
    fn UART0();
    fn TIMER0();
}

#[unsafe(no_mangle)]
#[unsafe(link_section = ".vector_table.interrupts")]
static __INTERRUPTS: [Option<unsafe extern "C" fn()>; 9] =
    [Some(UART0), None, None, None, None, None, None, None, Some(TIMER0)];
