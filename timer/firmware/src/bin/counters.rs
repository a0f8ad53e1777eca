//! RISC-V's counters in machine mode, across the carry out of their low words.
#![no_std]
#![no_main]

use core::time::Duration;

use timer::counter::{Mcycle, RiscvTime};
use timer::{Alarm, Clock, Counter};
use timer_firmware::{board, report};

/// Reads until the count has carried, in small steps and never backwards.
fn carry(counter: impl Counter) {
    let mut last = counter.read();
    assert_eq!(last >> 32, 0);
    while last < (1 << 32) + 1000 {
        let count = counter.read();
        assert!((last..last + 100_000).contains(&count), "{last:#x} and then {count:#x}");
        last = count;
    }
    semihosting::println!("{} carries", counter.name());
}

#[riscv_rt::entry]
fn main() -> ! {
    board::install_clock().unwrap();
    let clock = Clock::global().unwrap();
    let (before, time, after) = (board::MTIME.read(), RiscvTime.read(), board::MTIME.read());
    assert!((before..=after).contains(&time));

    let cycles = Clock::calibrate(Mcycle, clock, Duration::from_millis(10)).unwrap();
    semihosting::println!("mcycle at {:.0} MHz", cycles.frequency().mhz());
    carry(board::MTIME);
    assert_eq!(RiscvTime.read() >> 32, 1);

    let start = board::other_micros();
    cycles.delay(Duration::from_millis(5));
    report("mcycle's delay", start, 5, 100);

    // The emulator's clock skips ahead while the hart sleeps, and so do its cycles.
    board::MTIMECMP.set(Duration::from_nanos((1 << 32) - Mcycle.read() - 1_000_000));
    // SAFETY: interrupts are off as a whole, so this one only ends the sleep.
    unsafe { riscv::register::mie::set_mtimer() };
    riscv::asm::wfi();
    carry(Mcycle);
    semihosting::process::exit(0)
}
