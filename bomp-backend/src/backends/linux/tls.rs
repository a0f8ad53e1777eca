//! The pointer of each thread.
//!
//! A POSIX key holds the pointer, for the sake of its destructor. On x86-64 and AArch64 a copy
//! stands in one word of initial-exec storage, where reading it takes two instructions.

use core::ffi::c_void;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{AcqRel, Acquire};

use super::hooks::thread_ended;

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

/// The key plus one, or zero until it is made.
static KEY: AtomicUsize = AtomicUsize::new(0);

fn key() -> libc::pthread_key_t {
    // Acquire pairs with the exchange below.
    let mut known = KEY.load(Acquire);
    if known == 0 {
        let mut key = 0;
        // SAFETY: `key` is written on success, and is deleted only if nobody has seen it.
        unsafe {
            if libc::pthread_key_create(&mut key, Some(thread_ended)) != 0 {
                let text = "bomp: no thread-specific key is left\n";
                libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len());
                libc::abort();
            }
            known = KEY.compare_exchange(0, key as usize + 1, AcqRel, Acquire).map_or_else(
                |winner| {
                    libc::pthread_key_delete(key);
                    winner
                },
                |_| key as usize + 1,
            );
        }
    }
    (known - 1) as libc::pthread_key_t
}

/// Whether the calling thread has a value under any key but the one here.
pub(super) fn has_other_keys() -> bool {
    // SAFETY: glibc and musl both give null for a key below the limit that has not been made.
    unsafe {
        let mut keys = 0..libc::sysconf(libc::_SC_THREAD_KEYS_MAX).max(0) as libc::pthread_key_t;
        keys.any(|other| other != key() && !libc::pthread_getspecific(other).is_null())
    }
}

/// An address in this module's thread-local storage, or null if it has none.
pub(super) fn address() -> *const u8 {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    return word().cast();
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    core::ptr::null()
}

pub(super) fn set(pointer: *mut c_void) {
    // SAFETY: the key exists.
    unsafe { libc::pthread_setspecific(key(), pointer) };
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
        libc::pthread_getspecific(key())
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
