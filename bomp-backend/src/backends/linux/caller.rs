//! Calls into the C library that the calling thread must not notice.

use core::ffi::c_int;

/// `PTHREAD_CANCEL_DISABLE`, in glibc and musl.
const CANCEL_DISABLE: c_int = 1;

unsafe extern "C" {
    safe fn pthread_setcancelstate(state: c_int, old: &mut c_int) -> c_int;
}

/// Runs a call whose failure is expected, without disturbing the program's `errno`.
pub(super) fn keeping_errno<R>(call: impl FnOnce() -> R) -> R {
    // SAFETY: the location is the calling thread's own, and lasts as long as the thread.
    unsafe {
        let errno = *libc::__errno_location();
        let result = call();
        *libc::__errno_location() = errno;
        result
    }
}

/// As [`keeping_errno`], for a call that has cancellation points. A pending `pthread_cancel` would
/// end the thread there, in the middle of the runtime; it now waits for the program's next one.
pub(super) fn undisturbed<R>(call: impl FnOnce() -> R) -> R {
    let mut state = 0;
    pthread_setcancelstate(CANCEL_DISABLE, &mut state);
    let result = keeping_errno(call);
    pthread_setcancelstate(state, &mut 0);
    result
}
