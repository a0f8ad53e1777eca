//! Where the threads of a region say which construct they have come to.
//!
//! A region has two meetings, which are used in turn, one between each barrier and the next. A
//! thread may still look at one after its barrier, as no other can reuse it before the next.

use core::any::TypeId;
use core::cell::UnsafeCell;
use core::mem::MaybeUninit;

use bomp_backend::{Lock, Schedule, State};

use crate::sync::{AtomicUsize, Relaxed};

/// What a thread has come to do.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Intent {
    Single,
    Loop { start: usize, length: usize, schedule: Schedule },
    Write { address: usize, length: usize, schedule: Schedule },
    Reduce(TypeId),
}

/// Room for a reduction's value.
#[repr(C, align(16))]
pub(super) struct Total([MaybeUninit<u8>; 64]);

pub(super) struct Minutes {
    /// How many barriers came before it, and what its first thread came for.
    subject: Option<(u64, Intent)>,
    /// Threads that have come for the same.
    pub(super) present: u32,
    pub(super) total: Total,
}

pub(super) struct Meeting {
    lock: Lock,
    minutes: UnsafeCell<Minutes>,
    /// Chunks claimed.
    pub(super) counter: AtomicUsize,
}

// SAFETY: the minutes are written under the lock, and read under it or after a barrier.
unsafe impl Sync for Meeting {}

impl Meeting {
    #[inline]
    pub(super) fn new() -> Self {
        let total = Total([MaybeUninit::uninit(); 64]);
        let minutes = UnsafeCell::new(Minutes { subject: None, present: 0, total });
        Self { lock: Lock::new(), minutes, counter: AtomicUsize::new(0) }
    }

    /// Lets `speak` see the minutes and then counts the thread, unless the first had another intent.
    ///
    /// # Safety
    ///
    /// The caller has passed `phase` barriers, and this is the meeting for that.
    pub(super) unsafe fn attend<R>(
        &self,
        state: &State,
        phase: u64,
        intent: Intent,
        speak: impl FnOnce(&mut Minutes) -> R,
    ) -> Option<R> {
        let _guard = self.lock.lock(state);
        // SAFETY: the lock keeps writers out, and all readers have since come to another barrier.
        let minutes = unsafe { &mut *self.minutes.get() };
        if minutes.subject.is_none_or(|(held, _)| held != phase) {
            (minutes.subject, minutes.present) = (Some((phase, intent)), 0);
            // Relaxed: the lock comes before each thread's first claim.
            self.counter.store(0, Relaxed);
        }
        (minutes.subject == Some((phase, intent))).then(|| {
            let said = speak(minutes);
            minutes.present += 1;
            said
        })
    }

    /// # Safety
    ///
    /// The caller has just passed the barrier that ends the meeting, and is done before its next.
    pub(super) unsafe fn minutes(&self) -> &Minutes {
        // SAFETY: nothing writes them between those barriers.
        unsafe { &*self.minutes.get() }
    }
}
