//! Checking that the threads of a region have come to the same construct.
//!
//! Compiled OpenMP code promises that. Safe Rust cannot, and overlapping `&mut` would follow. So each
//! thread declares its construct in a record on the stack of the thread that started the region.
//!
//! A region has two records, which are used in turn, one between each barrier and the next. A thread may
//! still read one after its barrier, as no other can reuse it before the next.

use core::any::TypeId;
use core::cell::UnsafeCell;

use bomp_backend::{Lock, Schedule, State};

/// What a thread has come to do.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Construct {
    Single,
    Loop {
        start: usize,
        length: usize,
        schedule: Schedule,
    },
    /// A loop that writes the region's slice with this number.
    Write {
        slice: usize,
        schedule: Schedule,
    },
    Reduce(TypeId),
}

struct Declared {
    /// How many barriers came before, and what the first thread came for.
    construct: Option<(u64, Construct)>,
    /// Threads that have come for the same.
    threads: u32,
}

pub(super) struct Agreement {
    lock: Lock,
    declared: UnsafeCell<Declared>,
}

// SAFETY: the cell is written under the lock, and read under it or after a barrier.
unsafe impl Sync for Agreement {}

impl Agreement {
    #[inline]
    pub(super) fn new() -> Self {
        let declared = UnsafeCell::new(Declared { construct: None, threads: 0 });
        Self { lock: Lock::new(), declared }
    }

    /// Counts the thread. Returns false instead if the first came for something else.
    ///
    /// # Safety
    ///
    /// The caller has passed `phase` barriers, and this is the record for that.
    pub(super) unsafe fn declare(&self, state: &State, phase: u64, construct: Construct) -> bool {
        let _guard = self.lock.lock(state);
        // SAFETY: the lock keeps writers out, and all readers have since come to another barrier.
        let declared = unsafe { &mut *self.declared.get() };
        if declared.construct.is_none_or(|(earlier, _)| earlier != phase) {
            (declared.construct, declared.threads) = (Some((phase, construct)), 0);
        }
        let agrees = declared.construct == Some((phase, construct));
        declared.threads += u32::from(agrees);
        agrees
    }

    /// How many threads came for the same construct.
    ///
    /// # Safety
    ///
    /// The last barrier that the caller passed is the one that ends the record's phase.
    pub(super) unsafe fn threads(&self) -> u32 {
        // SAFETY: nothing writes it between that barrier and the next.
        unsafe { (*self.declared.get()).threads }
    }
}
