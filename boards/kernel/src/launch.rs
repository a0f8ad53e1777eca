//! The program's arguments and settings.

use core::ffi::{CStr, c_char};
use core::ptr;

use spin::Once;

use crate::{host, libc};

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
    LAUNCH.call_once(|| host::launch(|size| libc::leak(size, 0)).unwrap_or_default());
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
