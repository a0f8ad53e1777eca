//! The functions that only `libbomp-tools.a` has.

use core::cell::UnsafeCell;
use core::ffi::{c_int, c_void};

use bomp::backend::Backend;

use crate::failure::Global;

type Drain = unsafe extern "C" fn(*mut c_void, *const u8, usize) -> c_int;

static DRAIN: Global<(Option<Drain>, *mut c_void)> =
    Global(UnsafeCell::new((None, core::ptr::null_mut())));

fn drain(bytes: &[u8]) -> bool {
    // SAFETY: `bomp.h` has it set only while no runtime is installed, to a function that takes these.
    unsafe {
        let (drain, context) = *DRAIN.0.get();
        drain.is_some_and(|drain| drain(context, bytes.as_ptr(), bytes.len()) == 0)
    }
}

/// # Safety
///
/// The caller is about to install a runtime, as only one thread at a time may.
pub(crate) unsafe fn enable(backend: &dyn Backend) {
    // SAFETY: no other thread is in `bomp_trace` meanwhile.
    bomp_tools::enable(backend, unsafe { (*DRAIN.0.get()).0 }.map(|_| drain as _));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bomp_trace(drain: Option<Drain>, context: *mut c_void) {
    // SAFETY: the contract in `bomp.h`.
    unsafe { *DRAIN.0.get() = (drain, context) };
}

#[unsafe(no_mangle)]
extern "C" fn bomp_trace_flush() {
    bomp_tools::flush();
}
