//! QEMU's RISC-V `virt`, in machine mode.

use core::ptr::with_exposed_provenance_mut;

use timer::alarm::Mtimecmp;
use timer::counter::Mtime;
use timer::{Clock, Frequency};

const CLINT: usize = 0x200_0000;
const RATE: Frequency = match Frequency::from_hz(10_000_000) {
    Ok(rate) => rate,
    Err(_) => unreachable!(),
};

// SAFETY: the board has the register there.
pub static MTIME: Mtime = unsafe { Mtime::at(CLINT + 0xbff8) };
// SAFETY: the board has hart 0's register there.
pub static MTIMECMP: Mtimecmp = unsafe { Mtimecmp::at(CLINT + 0x4000, MTIME, RATE) };

/// Makes `mtime` the program's clock, 25 ms before its low word carries.
pub fn install_clock() -> Result<(), timer::Error> {
    // SAFETY: it is that word, and nothing has read it yet.
    unsafe { with_exposed_provenance_mut::<u32>(CLINT + 0xbff8).write_volatile(!250_000) };
    Clock::with_frequency(&MTIME, RATE)?.install().map(drop)
}

/// The time by the board's battery clock.
pub fn other_micros() -> u32 {
    let words = with_exposed_provenance_mut::<u32>(0x10_1000);
    // SAFETY: the board has its nanoseconds there. Reading the low word holds the high one.
    let (low, high) = unsafe { (words.read_volatile(), words.add(1).read_volatile()) };
    ((u64::from(high) << 32 | u64::from(low)) / 1000 % 1_000_000_000) as u32
}
