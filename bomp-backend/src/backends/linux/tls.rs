//! The pointer of each thread.
//!
//! A POSIX key holds the pointer, for the sake of its destructor. On x86-64 and AArch64 a copy
//! stands in one word of initial-exec storage, where reading it takes two instructions.

use core::ffi::c_void;

use super::hooks::thread_ended;
use crate::Backend;
use crate::sync::Once;

/// The word's name, which has the version in it so that two versions can be linked together.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! symbol {
    () => {
        concat!(
            "bomp_backend_tls_",
            env!("CARGO_PKG_VERSION_MAJOR"),
            "_",
            env!("CARGO_PKG_VERSION_MINOR")
        )
    };
}

static KEY: Once<libc::pthread_key_t> = Once::new();

fn make_key(backend: &dyn Backend) -> libc::pthread_key_t {
    let mut key = 0;
    // SAFETY: it writes only `key`, and the destructor takes any pointer that `set` stores.
    if unsafe { libc::pthread_key_create(&mut key, Some(thread_ended)) } != 0 {
        backend.message("bomp: no thread-specific key is left\n");
        backend.abort();
    }
    key
}

/// Whether the calling thread has a value under any key but the one here.
pub(super) fn has_other_keys() -> bool {
    // SAFETY: glibc and musl both give null for a key below the limit that has not been made.
    unsafe {
        let mut keys = 0..libc::sysconf(libc::_SC_THREAD_KEYS_MAX).max(0) as libc::pthread_key_t;
        keys.any(|other| KEY.get() != Some(&other) && !libc::pthread_getspecific(other).is_null())
    }
}

/// An address in this module's thread-local storage, or null if it has none.
pub(super) fn address() -> *const u8 {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    return word().cast();
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    core::ptr::null()
}

pub(super) fn set(backend: &dyn Backend, pointer: *mut c_void) {
    // SAFETY: the key exists.
    unsafe { libc::pthread_setspecific(*KEY.get_or_init(backend, || make_key(backend)), pointer) };
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: the word is the calling thread's own.
    unsafe {
        word().write(pointer);
    }
}

#[inline(always)]
pub(super) fn get() -> *mut c_void {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it reads the calling thread's own word, by the initial-exec sequence of the ABI.
    unsafe {
        let pointer;
        core::arch::asm!(
            concat!("mov {0}, qword ptr [rip + ", symbol!(), "@GOTTPOFF]"),
            "mov {0}, qword ptr fs:[{0}]",
            out(reg) pointer,
            options(nostack, pure, readonly, preserves_flags),
        );
        pointer
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the word is the calling thread's own.
    unsafe {
        word().read()
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    // SAFETY: the key exists.
    unsafe {
        KEY.get().map_or(core::ptr::null_mut(), |&key| libc::pthread_getspecific(key))
    }
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
core::arch::global_asm!(
    concat!(".pushsection .tbss.", symbol!(), ",\"awT\",%nobits"),
    concat!(".globl ", symbol!()),
    concat!(".hidden ", symbol!()),
    concat!(".type ", symbol!(), ",%object"),
    concat!(".size ", symbol!(), ",8"),
    ".p2align 3",
    concat!(symbol!(), ":"),
    ".zero 8",
    ".popsection",
);

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[inline(always)]
fn word() -> *mut *mut c_void {
    let address;
    // SAFETY: the initial-exec sequence of the ABI, which only computes an address.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        core::arch::asm!(
            "mov {0}, qword ptr fs:[0]",
            concat!("add {0}, qword ptr [rip + ", symbol!(), "@GOTTPOFF]"),
            out(reg) address,
            options(nostack, pure, readonly),
        );
        #[cfg(target_arch = "aarch64")]
        core::arch::asm!(
            "mrs {0}, tpidr_el0",
            concat!("adrp {1}, :gottprel:", symbol!()),
            concat!("ldr {1}, [{1}, :gottprel_lo12:", symbol!(), "]"),
            "add {0}, {0}, {1}",
            out(reg) address,
            out(reg) _,
            options(nostack, pure, readonly, preserves_flags),
        );
    }
    address
}
