//! The program's output and exit status, through semihosting.

use core::fmt;
use core::sync::atomic::{AtomicUsize, Ordering};

use semihosting::io::Write;
use spin::Mutex;

use crate::cpu;

/// The status of a program that the kernel has stopped.
const FAILURE: u8 = 134;

/// Writes to standard output or standard error.
pub(crate) fn write(is_error: bool, bytes: &[u8]) {
    static OUTPUT: Mutex<Option<semihosting::io::Stdout>> = Mutex::new(None);
    if is_error {
        let _ = semihosting::io::stderr().and_then(|mut stream| stream.write_all(bytes));
    } else {
        let mut output = OUTPUT.lock();
        *output = output.take().or_else(|| semihosting::io::stdout().ok());
        output.as_mut().map(|stream| stream.write_all(bytes));
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn board_write(is_error: bool, bytes: *const u8, length: usize) {
    // SAFETY: the C library passes its buffer.
    write(is_error, unsafe { core::slice::from_raw_parts(bytes, length) });
}

/// Lets the first core that ends the program do so undisturbed.
pub(crate) fn claim_the_end() {
    static ENDER: AtomicUsize = AtomicUsize::new(0);
    let own = cpu::core() as usize + 1;
    // Relaxed: it guards no data.
    while ENDER
        .compare_exchange(0, own, Ordering::Relaxed, Ordering::Relaxed)
        .is_err_and(|e| e != own)
    {
        cpu::halt(None);
    }
}

pub(crate) fn end(status: u8) -> ! {
    let _ = semihosting::fs::write(c"status", [status]);
    semihosting::process::exit(status.into())
}

/// Ends the program with a message, from any state.
pub(crate) fn fail(why: fmt::Arguments<'_>) -> ! {
    claim_the_end();
    semihosting::eprintln!("board: {why}");
    end(FAILURE)
}
