//! `libgomp.so.1`: the runtime on the Linux backend, installed as the library is loaded.

#![no_std]

mod old_locks;
mod openacc;

use bomp::backend::linux::Linux;
use bomp_gomp as _;

extern "C" fn load() {
    // Nothing else can reach this copy of the runtime, and the backend has a heap.
    let _ = bomp::install(&Linux, Linux::config());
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
