//! Mutexes that inherit priority, as futex(2) describes them under `FUTEX_LOCK_PI`.
//!
//! The first four bytes of a mutex's word are zero, or its holder's thread ID and the kernel's flags. They
//! order nothing: a mutex only decides who goes on to the lock behind it.
//!
//! The kernel hands a mutex straight to a sleeper, and everyone else then waits for that one to wake. So a
//! thread spins and yields first, which nearly always ends the wait unless the holder has a lower priority.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicUsize};

use super::caller::keeping_errno;
use crate::Mutexes;

/// Looks at the word before each yield, and yields before the thread sleeps.
const LOOKS: u32 = 16;
const YIELDS: u32 = 16;
/// The longest pause between two looks, in spins.
const LONGEST_BACK_OFF: u32 = 64;

pub(super) struct PriorityFutexes;

fn futex_of(word: &AtomicUsize) -> &AtomicU32 {
    // SAFETY: the word is at least as large and as aligned, and is never used whole while it is shared.
    unsafe { AtomicU32::from_ptr(word.as_ptr().cast()) }
}

/// The calling thread's ID, with no system call: the kernel's name for its CPU-time clock is made of it.
fn thread_id() -> u32 {
    let mut clock = 0;
    // SAFETY: the thread exists, and the call writes only `clock`.
    unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) };
    !(clock >> 3) as u32
}

fn call(futex: &AtomicU32, operation: i32) -> bool {
    let (operation, no_timeout) = (operation | libc::FUTEX_PRIVATE_FLAG, 0_usize);
    // SAFETY: the kernel changes only the futex, and does so atomically.
    keeping_errno(|| unsafe { libc::syscall(libc::SYS_futex, futex, operation, 0, no_timeout) })
        == 0
}

#[cold]
fn contend(futex: &AtomicU32, own: u32) {
    let mut pause = 4;
    // The system call fails if the holder is ending, or if a sandbox forbids it.
    loop {
        for _ in 0..YIELDS {
            for _ in 0..LOOKS {
                (0..pause).for_each(|_| core::hint::spin_loop());
                pause = (2 * pause).min(LONGEST_BACK_OFF);
                if futex.load(Relaxed) == 0
                    && futex.compare_exchange(0, own, Relaxed, Relaxed).is_ok()
                {
                    return;
                }
            }
            // SAFETY: it takes no arguments and cannot fail.
            unsafe { libc::sched_yield() };
        }
        if call(futex, libc::FUTEX_LOCK_PI) {
            return;
        }
        // SAFETY: it only sleeps. A yield would not let a holder of lower priority run.
        super::caller::undisturbed(|| unsafe { libc::usleep(50) });
    }
}

// SAFETY: a thread gets past `lock` only with its own ID in the futex.
unsafe impl Mutexes for PriorityFutexes {
    fn create(&self) -> Option<usize> {
        Some(0)
    }

    unsafe fn lock(&self, mutex: &AtomicUsize) {
        let (futex, own) = (futex_of(mutex), thread_id());
        if futex.compare_exchange(0, own, Relaxed, Relaxed).is_err() {
            contend(futex, own);
        }
    }

    unsafe fn unlock(&self, mutex: &AtomicUsize) {
        let futex = futex_of(mutex);
        let own = futex.load(Relaxed) & libc::FUTEX_TID_MASK;
        if futex.compare_exchange(own, 0, Relaxed, Relaxed).is_err() {
            call(futex, libc::FUTEX_UNLOCK_PI);
        }
    }

    unsafe fn destroy(&self, _: usize) {}
}
