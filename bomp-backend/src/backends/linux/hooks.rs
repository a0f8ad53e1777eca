//! The calls that the runtime gets when a thread ends, and when the process exits or forks.

use core::cell::UnsafeCell;
use core::ffi::c_void;

use crate::sync::Once;
use crate::{Backend, Hooks};

/// There is one pointer for each thread, so there can be only one runtime to tell.
static HOOKS: Once<&'static Hooks> = Once::new();

struct ForkLock(UnsafeCell<libc::pthread_mutex_t>);

// SAFETY: it is a POSIX mutex, used only through the C library.
unsafe impl Sync for ForkLock {}

static FORK_LOCK: ForkLock = ForkLock(UnsafeCell::new(libc::PTHREAD_MUTEX_INITIALIZER));

pub(super) fn watch(backend: &dyn Backend, hooks: &'static Hooks) {
    /// A `fork` in the middle of this leaves it to be done again in the child.
    static mut REGISTERED: libc::pthread_once_t = libc::PTHREAD_ONCE_INIT;
    extern "C" fn register() {
        // SAFETY: the handlers may run on any thread, and the library is never unloaded before them.
        unsafe {
            libc::pthread_atfork(Some(hold_forks), Some(allow_forks), Some(forked));
            libc::atexit(exiting);
        }
    }
    HOOKS.get_or_init(backend, || hooks);
    // SAFETY: only the C library touches the word.
    unsafe { libc::pthread_once(&raw mut REGISTERED, register) };
}

/// Runs `call` while no thread forks. It may take a lock of the loader's, which a child would find
/// held for good.
pub(super) fn between_forks<R>(call: impl FnOnce() -> R) -> R {
    hold_forks();
    let result = call();
    allow_forks();
    result
}

extern "C" fn hold_forks() {
    // SAFETY: the mutex is static and initialised.
    unsafe { libc::pthread_mutex_lock(FORK_LOCK.0.get()) };
}

extern "C" fn allow_forks() {
    // SAFETY: this thread, or the one that it is a copy of, took the mutex in `hold_forks`.
    unsafe { libc::pthread_mutex_unlock(FORK_LOCK.0.get()) };
}

unsafe extern "C" fn forked() {
    allow_forks();
    if let Some(hooks) = HOOKS.get() {
        // SAFETY: the C library calls this in the child, before `fork` returns.
        unsafe { (hooks.forked)() };
    }
}

extern "C" fn exiting() {
    if let Some(exiting) = HOOKS.get().and_then(|hooks| hooks.exiting) {
        // SAFETY: the C library calls this on the thread that called `exit`.
        unsafe { exiting() };
    }
}

/// The destructor of the key that holds each thread's pointer.
pub(super) unsafe extern "C" fn thread_ended(pointer: *mut c_void) {
    if let Some(hooks) = HOOKS.get() {
        // SAFETY: the C library calls this on a thread that is ending, with what was its pointer.
        unsafe { (hooks.thread_ended)(pointer) };
    }
}
