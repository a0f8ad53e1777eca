//! The pointer of each thread, and the calls made when a thread ends or the process forks.
//!
//! A POSIX key holds the pointer, for the sake of its destructor. On x86-64 and AArch64 a copy
//! stands in one word of initial-exec storage, where reading it takes two instructions.

use core::ffi::c_void;
use core::ptr;
use core::sync::atomic::Ordering::{AcqRel, Acquire};
use core::sync::atomic::{AtomicPtr, AtomicUsize};

use crate::Hooks;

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
static HOOKS: AtomicPtr<Hooks> = AtomicPtr::new(ptr::null_mut());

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

fn hooks() -> Option<&'static Hooks> {
    // SAFETY: only `watch` stores here, and Acquire pairs with its swap.
    unsafe { HOOKS.load(Acquire).as_ref() }
}

unsafe extern "C" fn thread_ended(pointer: *mut c_void) {
    if let Some(hooks) = hooks() {
        // SAFETY: the thread is ending, and this was its pointer.
        unsafe { (hooks.thread_ended)(pointer) };
    }
}

unsafe extern "C" fn forked() {
    if let Some(hooks) = hooks() {
        // SAFETY: libc calls this in the child, before `fork` returns.
        unsafe { (hooks.forked)() };
    }
}

pub(super) fn watch(hooks: &'static Hooks) {
    if HOOKS.swap(ptr::from_ref(hooks).cast_mut(), AcqRel).is_null() {
        // SAFETY: the handler may run in any child.
        unsafe { libc::pthread_atfork(None, None, Some(forked)) };
    }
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
