//! Embassy's tasks and timers: on `SysTick` alone, and on `mtime` with `mtimecmp`.
#![no_std]
#![no_main]

use core::sync::atomic::{AtomicU32, Ordering};

use embassy_executor::Spawner;
use embassy_time::{Duration, Instant, Timer, with_timeout};
use timer::embassy::{Driver, time_driver_impl};
use timer_firmware::{board, report};

time_driver_impl!(static DRIVER: Driver = Driver::new());
static INTERRUPTS: AtomicU32 = AtomicU32::new(0);

fn on_interrupt() {
    INTERRUPTS.fetch_add(1, Ordering::Relaxed);
    DRIVER.on_interrupt();
}

#[cfg(target_arch = "arm")]
mod interrupt {
    /// One period, and the work.
    pub const SLACK: u32 = 1200;

    #[cortex_m_rt::exception]
    fn SysTick() {
        super::on_interrupt();
    }

    pub fn start() {
        super::board::install_clock(1).unwrap();
        super::DRIVER.start(&timer::alarm::Periodic);
    }
}

#[cfg(not(target_arch = "arm"))]
mod interrupt {
    use riscv::interrupt::Interrupt;

    pub const SLACK: u32 = 200;

    #[riscv_rt::core_interrupt(Interrupt::MachineTimer)]
    fn machine_timer() {
        super::on_interrupt();
    }

    pub fn start() {
        super::board::install_clock().unwrap();
        super::DRIVER.start(&super::board::MTIMECMP);
        // SAFETY: no critical section is open.
        unsafe {
            riscv::interrupt::enable_interrupt(Interrupt::MachineTimer);
            riscv::interrupt::enable();
        }
    }
}

#[embassy_executor::task(pool_size = 2)]
async fn repeat(name: &'static str, period: u32, times: u32, start: (Instant, u32)) {
    for millis in (1..=times).map(|turn| turn * period) {
        Timer::at(start.0 + Duration::from_millis(millis.into())).await;
        report(name, start.1, millis, interrupt::SLACK);
    }
}

#[embassy_executor::main]
async fn main(spawner: Spawner) {
    assert_eq!((timer::Instant::now().as_nanos(), Instant::now().as_ticks()), (0, 0));
    interrupt::start();
    let (other, start) = (board::other_micros(), Instant::now());
    spawner.spawn(repeat("slow", 35, 2, (start, other)).unwrap());
    spawner.spawn(repeat("fast", 20, 3, (start, other)).unwrap());

    assert!(with_timeout(Duration::from_millis(100), Timer::after_secs(3600)).await.is_err());
    report("time-out", other, 100, interrupt::SLACK);
    semihosting::println!("{} interrupts", INTERRUPTS.load(Ordering::Relaxed));
    semihosting::process::exit(0);
}
