//! The program's `errno`, which the runtime leaves as it finds it.

/// Runs a system call whose failure is expected, without disturbing the program's `errno`.
pub(super) fn keeping_errno(call: impl FnOnce()) {
    // SAFETY: the location is the calling thread's own.
    unsafe {
        let errno = *libc::__errno_location();
        call();
        *libc::__errno_location() = errno;
    }
}
