//! The environment, with a memory of the OpenMP settings that it had when the library was loaded.
//!
//! Programs set a variable, load a library that uses OpenMP, and remove the variable again, because
//! libgomp reads it at load.

use core::ffi::{CStr, c_char};
use core::ptr;

use crate::Backend;
use crate::sync::Once;

const PREFIXES: [&[u8]; 4] = [b"OMP_", b"GOMP_", b"KMP_", b"BOMP_"];

/// `NAME=value` for each setting, with a zero after it.
static AT_LOAD: Once<&'static [u8]> = Once::new();

unsafe extern "C" {
    static environ: *const *const c_char;
}

/// Gives `each` the environment's settings, with their zeroes.
fn for_each_setting(mut each: impl FnMut(&[u8])) {
    // SAFETY: `environ` is null, or a list of strings that ends with null. POSIX leaves it to
    // whoever changes it to keep other threads from reading it meanwhile.
    unsafe {
        let mut next = environ;
        while let Some(&text) = next.as_ref().filter(|text| !text.is_null()) {
            let text = CStr::from_ptr(text).to_bytes_with_nul();
            if PREFIXES.iter().any(|prefix| text.starts_with(prefix)) {
                each(text);
            }
            next = next.add(1);
        }
    }
}

/// Copies the settings, as a program may free or overwrite the strings.
pub(super) fn remember(backend: &dyn Backend) {
    let mut size = 0;
    for_each_setting(|text| size += text.len());
    if size == 0 {
        return;
    }
    AT_LOAD.get_or_init(backend, || {
        // SAFETY: `calloc` gives null or so many zeroes, which are never freed.
        let copy = unsafe {
            let memory = libc::calloc(size, 1).cast::<u8>();
            ptr::slice_from_raw_parts_mut(memory, size).as_mut().unwrap_or_default()
        };
        let mut end = 0;
        for_each_setting(|text| {
            if let Some(room) = copy.get_mut(end..end + text.len()) {
                room.copy_from_slice(text);
                end += text.len();
            }
        });
        copy
    });
}

/// Gives `found` a variable's value, or else the one that it had at load.
pub(super) fn get(name: &CStr, found: &mut dyn FnMut(&[u8])) {
    // SAFETY: `getenv` gives null or a string, which lasts until the environment is changed.
    let now = unsafe {
        ptr::NonNull::new(libc::getenv(name.as_ptr())).map(|text| CStr::from_ptr(text.as_ptr()))
    };
    let at_load = || {
        let mut settings = AT_LOAD.get()?.split(|&byte| byte == 0);
        settings.find_map(|text| text.strip_prefix(name.to_bytes())?.strip_prefix(b"="))
    };
    now.map(CStr::to_bytes).or_else(at_load).map(found);
}
