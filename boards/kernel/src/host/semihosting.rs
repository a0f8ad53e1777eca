//! The launcher, through semihosting.

use core::ffi::CStr;

use semihosting::io::{Read, Write};
use spin::Mutex;

/// Writes to standard output or standard error. The second takes no lock.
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

/// The arguments and settings, in memory from `allocate`.
pub(crate) fn launch(allocate: fn(usize) -> &'static mut [u8]) -> Option<&'static [u8]> {
    let mut file = semihosting::fs::File::open(c"launch").ok()?;
    let text = allocate(file.metadata().ok()?.len() as usize);
    file.read_exact(text).ok().map(|()| &*text)
}

/// Makes the launcher's file `trace`, and returns what writes to it.
#[cfg(feature = "tools")]
pub(crate) fn start_trace() -> bomp_tools::Drain {
    static FILE: spin::Once<Option<semihosting::fs::File>> = spin::Once::new();
    FILE.call_once(|| semihosting::fs::File::create(c"trace").ok());
    |bytes| {
        FILE.get().and_then(Option::as_ref).is_some_and(|mut file| file.write_all(bytes).is_ok())
    }
}

fn leave(file: &CStr, bytes: &[u8]) {
    let _ = semihosting::fs::write(file, bytes);
}

pub(crate) fn report_trap(instruction: usize) {
    leave(c"trap", &(instruction as u64).to_le_bytes());
}

pub(crate) fn exit(status: u8) -> ! {
    leave(c"status", &[status]);
    semihosting::process::exit(status.into())
}
