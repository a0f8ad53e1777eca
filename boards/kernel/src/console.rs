//! The program's output, and its end.

use core::fmt::{self, Write};
use core::sync::atomic::{AtomicUsize, Ordering};

use crate::{cpu, host};

/// The status of a program that the kernel has stopped.
const FAILURE: u8 = 134;

struct Stream {
    is_error: bool,
}

impl Write for Stream {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        host::write(self.is_error, text.as_bytes());
        Ok(())
    }
}

/// Writes a line to standard output or standard error.
#[doc(hidden)]
pub fn write_line(is_error: bool, line: fmt::Arguments<'_>) {
    let _ = writeln!(Stream { is_error }, "{line}");
}

/// Prints a line on standard output.
#[macro_export]
macro_rules! println {
    ($($argument:tt)*) => {
        $crate::write_line(false, format_args!($($argument)*))
    };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn board_write(is_error: bool, bytes: *const u8, length: usize) {
    // SAFETY: the C library passes its buffer.
    host::write(is_error, unsafe { core::slice::from_raw_parts(bytes, length) });
}

/// Lets the first core that ends the program do so undisturbed.
pub(crate) fn claim_the_end() {
    static ENDER: AtomicUsize = AtomicUsize::new(0);
    cpu::allow_interrupts(false);
    let own = cpu::core() as usize + 1;
    // Relaxed: it guards no data.
    while ENDER
        .compare_exchange(0, own, Ordering::Relaxed, Ordering::Relaxed)
        .is_err_and(|e| e != own)
    {
        cpu::set_alarm(None);
        cpu::halt();
        cpu::acknowledge();
    }
}

/// Ends the program with a message, from any state.
pub(crate) fn fail(why: fmt::Arguments<'_>) -> ! {
    claim_the_end();
    write_line(true, format_args!("board: {why}"));
    exit(FAILURE)
}

/// For the core that has claimed the end.
pub(crate) fn exit(status: u8) -> ! {
    #[cfg(feature = "tools")]
    {
        // A trap in the first attempt comes back here.
        static IS_TRIED: core::sync::atomic::AtomicBool =
            core::sync::atomic::AtomicBool::new(false);
        if !IS_TRIED.swap(true, Ordering::Relaxed) {
            bomp_tools::flush();
        }
    }
    host::exit(status)
}
