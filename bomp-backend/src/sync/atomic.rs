//! The atomics and cells of every protocol, so that loom or a simulated machine can stand in for them.

pub use core::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

pub use crossbeam_utils::CachePadded;

cfg_if::cfg_if! {
    if #[cfg(loom)] {
        pub use loom::cell::Cell;
        pub use loom::hint::spin_loop;
        pub use super::tracked::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize, fence};
    } else if #[cfg(simulation)] {
        pub use core::sync::atomic::fence;
        pub use super::observed::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize, Cell, spin_loop};
    } else {
        pub use core::cell::Cell;
        pub use core::hint::spin_loop;
        pub use core::sync::atomic::fence;
        #[cfg(target_has_atomic = "32")]
        pub use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize};
        #[cfg(not(target_has_atomic = "32"))]
        pub use portable_atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize};
    }
}

/// The ordering of a read-modify-write that releases nothing, and needs only the
/// [`fence_after_update`] that follows it. On x86 it must be that fence itself.
pub const BEFORE_FENCE: Ordering =
    if cfg!(all(any(target_arch = "x86", target_arch = "x86_64"), not(loom))) {
        SeqCst
    } else {
        Relaxed
    };

/// A sequentially consistent fence, straight after a `SeqCst` read-modify-write.
///
/// On x86 that instruction was a full fence already.
#[inline(always)]
#[cfg_attr(loom, track_caller)]
pub fn fence_after_update() {
    if cfg!(all(any(target_arch = "x86", target_arch = "x86_64"), not(loom))) {
        core::sync::atomic::compiler_fence(SeqCst);
    } else {
        fence(SeqCst);
    }
}

/// A plain store to a word that other threads update at the same time.
///
/// Loom does not order a store after an update that the storing thread has not seen, so there it is a swap.
#[inline(always)]
#[cfg_attr(loom, track_caller)]
pub fn overwrite(word: &AtomicU32, value: u32, ordering: Ordering) {
    #[cfg(loom)]
    word.swap(value, ordering);
    #[cfg(not(loom))]
    word.store(value, ordering);
}

/// Sets a cell unless it has that value, so that other processors keep their copy of its line.
#[inline(always)]
pub fn update<T: Copy + PartialEq>(cell: &Cell<T>, value: T) {
    if cell.get() != value {
        cell.set(value);
    }
}

/// Passes so many moments before the first look at a line that the caller has just written.
///
/// No answer can come before the line has gone to the other thread. A look while it is there would take it
/// away before that thread has written, and so cost two more transfers.
#[inline(always)]
pub fn hold_off(moments: u32) {
    if cfg!(all(target_pointer_width = "64", not(loom))) {
        (0..moments).for_each(|_| spin_loop());
    }
}

/// Starts to fetch the line at any address, valid or not.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
    // SAFETY: a prefetch cannot fault, and has no effect that a program can see.
    unsafe {
        core::arch::x86_64::_mm_prefetch(address.cast(), core::arch::x86_64::_MM_HINT_T0);
    }
    let _ = address;
}

/// An atomic that can be in a `static`, which loom's cannot.
#[cfg(loom)]
pub type StaticU32 = core::sync::atomic::AtomicU32;
/// An atomic that can be in a `static`, which loom's cannot.
#[cfg(not(loom))]
pub type StaticU32 = AtomicU32;
