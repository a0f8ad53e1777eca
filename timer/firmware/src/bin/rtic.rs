//! An RTIC application, with `SysTick` as its clock and another timer as its alarm.
#![no_std]
#![no_main]

#[rtic::app(device = timer_firmware::board, peripherals = false, dispatchers = [UART0])]
mod app {
    use timer::rtic::{Duration, Mono, Timebase};
    use timer_firmware::{board, report};

    /// Microseconds for the work.
    const SLACK: u32 = 200;

    #[shared]
    struct Shared {}

    #[local]
    struct Local {}

    #[init]
    fn init(_: init::Context) -> (Shared, Local) {
        assert_eq!(Mono::start(&board::Timer0), Err(timer::Error::NotInstalled));
        board::install_clock(45).unwrap();
        Mono::start(&board::Timer0).unwrap();
        wait::spawn().unwrap();
        repeat::spawn().unwrap();
        (Shared {}, Local {})
    }

    #[idle]
    fn idle(_: idle::Context) -> ! {
        loop {
            cortex_m::asm::wfi();
        }
    }

    #[task(binds = TIMER0, priority = 2)]
    fn alarm(_: alarm::Context) {
        Mono::on_interrupt();
    }

    /// It only keeps count of the wraps, so that the alarm alone wakes the tasks.
    #[task(binds = SysTick, priority = 2)]
    fn wrap(_: wrap::Context) {
        timer::Instant::now();
    }

    #[task(priority = 1)]
    async fn repeat(_: repeat::Context) {
        let start = board::other_micros();
        for turn in 1..=3 {
            Mono::delay(Duration::from_millis(20)).await;
            report("delay", start, turn * 20, turn * SLACK);
        }
    }

    #[task(priority = 1)]
    async fn wait(_: wait::Context) {
        let (start, hour) = (board::other_micros(), Mono::delay(Duration::from_secs(3600)));
        assert!(Mono::timeout_after(Duration::from_millis(100), hour).await.is_err());
        report("time-out", start, 100, SLACK);
        semihosting::process::exit(0);
    }
}
