//! Checking that the threads of a region have come to the same construct.
//!
//! Compiled OpenMP code promises that. Safe Rust cannot, and overlapping `&mut` would follow. So each
//! thread declares its construct in a record on the stack of the thread that started the region.
//!
//! A region has two records, which are used in turn, one between each barrier and the next. A thread may
//! still read one after its barrier, as no other can reuse it before the next.

use core::any::TypeId;
use core::cell::UnsafeCell;
use core::mem::MaybeUninit;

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

/// Room for a reduction's value.
#[repr(C, align(16))]
pub(super) struct Total([MaybeUninit<u8>; 64]);

pub(super) struct Declared {
    /// How many barriers came before, and what the first thread came for.
    construct: Option<(u64, Construct)>,
    /// Threads that have come for the same.
    pub(super) threads: u32,
    pub(super) total: Total,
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
        let total = Total([MaybeUninit::uninit(); 64]);
        let declared = UnsafeCell::new(Declared { construct: None, threads: 0, total });
        Self { lock: Lock::new(), declared }
    }

    /// Calls `contribute` and counts the thread. Returns false instead if the first came for something else.
    ///
    /// # Safety
    ///
    /// The caller has passed `phase` barriers, and this is the record for that.
    pub(super) unsafe fn declare(
        &self,
        state: &State,
        phase: u64,
        construct: Construct,
        contribute: impl FnOnce(&mut Declared),
    ) -> bool {
        let _guard = self.lock.lock(state);
        // SAFETY: the lock keeps writers out, and all readers have since come to another barrier.
        let declared = unsafe { &mut *self.declared.get() };
        if declared.construct.is_none_or(|(earlier, _)| earlier != phase) {
            (declared.construct, declared.threads) = (Some((phase, construct)), 0);
        }
        let agrees = declared.construct == Some((phase, construct));
        if agrees {
            contribute(declared);
            declared.threads += 1;
        }
        agrees
    }

    /// # Safety
    ///
    /// The caller has just passed the barrier that ends the record's phase, and is done before its next.
    pub(super) unsafe fn outcome(&self) -> &Declared {
        // SAFETY: nothing writes it between those barriers.
        unsafe { &*self.declared.get() }
    }
}
