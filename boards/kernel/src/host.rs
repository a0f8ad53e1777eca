//! The program's arguments, settings, output and exit status, through semihosting.

use core::ffi::{CStr, c_char, c_int};
use core::sync::atomic::{AtomicUsize, Ordering};
use core::{fmt, ptr};

use semihosting::io::{Read, Write};
use spin::{Mutex, Once};

use crate::{board, libc};

/// The status of a program that the kernel has stopped.
const FAILURE: u8 = 134;

/// Each record is `A` and an argument, or `E` and a setting, and ends with a zero.
static LAUNCH: Once<&'static [u8]> = Once::new();

fn records(kind: u8) -> impl Iterator<Item = &'static CStr> + Clone {
    let all = LAUNCH.get().copied().unwrap_or_default().split_inclusive(|&byte| byte == 0);
    all.filter_map(move |record| CStr::from_bytes_with_nul(record.strip_prefix(&[kind])?).ok())
}

/// An array of strings with a null after it.
fn pointers(strings: impl Iterator<Item = &'static CStr> + Clone) -> &'static [*const c_char] {
    let array = libc::leak(strings.clone().count() + 1, ptr::null());
    array.iter_mut().zip(strings).for_each(|(place, string)| *place = string.as_ptr());
    &array[..array.len() - 1]
}

/// Sets the environment, and returns the arguments.
pub(crate) fn receive_launch() -> &'static [*const c_char] {
    let read = || {
        let mut file = semihosting::fs::File::open(c"launch")?;
        let text = libc::leak(file.metadata()?.len() as usize, 0);
        file.read_exact(text).map(|()| &*text)
    };
    LAUNCH.call_once(|| read().unwrap_or_default());
    unsafe extern "C" {
        static mut environ: *const *const c_char;
    }
    // SAFETY: the program has not started, so nothing reads it.
    unsafe { environ = pointers(records(b'E')).as_ptr() };
    pointers([c"program"].into_iter().chain(records(b'A')))
}

/// The first argument, which stands for a boot loader's command line.
pub fn command_line() -> &'static [u8] {
    records(b'A').next().unwrap_or_default().to_bytes()
}

/// The last value that a setting was given.
pub(crate) fn setting(name: &CStr) -> Option<&'static [u8]> {
    let value =
        |record: &'static CStr| record.to_bytes().strip_prefix(name.to_bytes())?.strip_prefix(b"=");
    records(b'E').filter_map(value).last()
}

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
fn claim_the_end() {
    static ENDER: AtomicUsize = AtomicUsize::new(0);
    let own = board::core() as usize + 1;
    // Relaxed: it guards no data.
    while ENDER
        .compare_exchange(0, own, Ordering::Relaxed, Ordering::Relaxed)
        .is_err_and(|e| e != own)
    {
        board::halt(None);
    }
}

fn end(status: u8) -> ! {
    let _ = semihosting::fs::write(c"status", [status]);
    semihosting::process::exit(status.into())
}

#[unsafe(no_mangle)]
pub(crate) extern "C" fn board_exit(status: c_int) -> ! {
    claim_the_end();
    if setting(c"BOARD_STATS").is_some() {
        crate::port::print_statistics();
    }
    end(status as u8)
}

/// Ends the program with a message, from any state.
pub(crate) fn fail(why: fmt::Arguments<'_>) -> ! {
    claim_the_end();
    semihosting::eprintln!("board: {why}");
    end(FAILURE)
}
