//! The library for Linux, under all its names: both ABIs on the Linux backend, which installs itself at
//! first use.

#![no_std]

mod old_locks;
mod openacc;

use bomp::backend::linux::Linux;
use {bomp_gomp as _, bomp_kmp as _};

/// The library may be preloaded into programs that never use it, so this changes nothing that they
/// could notice. Nor does anything depend on it: other libraries' constructors may run first.
extern "C" fn load() {
    Linux::remember_settings();
}

#[used]
#[unsafe(link_section = ".init_array")]
static LOAD: extern "C" fn() = load;

#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    bomp::__private::warn(&Linux, format_args!("internal error: {info}"));
    // SAFETY: it has no preconditions.
    unsafe { libc::abort() }
}
