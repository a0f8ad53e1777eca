//! A value that is made at first use.
//!
//! | State | Meaning |
//! |---|---|
//! | `EMPTY` | there is no value |
//! | `BUSY` + a process's number | one thread of that process is making the value, and owns the cell |
//! | `READY` | the value is there, and is only read |
//!
//! Waiters poll, so no wake-up can be lost. In the child of a `fork`, the thread that was making the
//! value does not exist. The state then names another process, and counts as `EMPTY`.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::time::Duration;

use super::atomic::{Acquire, AtomicU32, Relaxed, Release};
use crate::{Backend, Sleep};

const EMPTY: u32 = 0;
const READY: u32 = 1;
const BUSY: u32 = 1 << 31;

const POLL_INTERVAL: Duration = Duration::from_micros(50);

/// A cell for a `static`, written once. It needs no runtime, survives a `fork` at any moment, and
/// does not drop its value.
pub struct Once<T> {
    #[cfg(not(loom))]
    state: AtomicU32,
    /// Loom's atomics have no `const` constructor.
    #[cfg(loom)]
    state: std::sync::LazyLock<AtomicU32>,
    value: UnsafeCell<MaybeUninit<T>>,
}

// SAFETY: the state gives the cell to one writer, and then to readers, which share a `&T`.
unsafe impl<T: Sync> Sync for Once<T> {}

/// Empties the cell if making the value fails or unwinds.
struct Abandon<'a>(&'a AtomicU32);

impl Drop for Abandon<'_> {
    fn drop(&mut self) {
        // Pairs with the exchange in `claim`: one attempt ends before the next begins.
        self.0.swap(EMPTY, Release);
    }
}

/// Makes the state `BUSY` and returns true, unless the value is there or another thread is making it.
#[inline(never)]
fn claim(state: &AtomicU32, backend: &dyn Backend) -> bool {
    let (busy, seen) = (BUSY | backend.process_id(), state.load(Relaxed));
    if seen == busy {
        sleep_briefly(backend);
        return false;
    }
    seen != READY && state.compare_exchange(seen, busy, Acquire, Relaxed).is_ok()
}

impl<T> Once<T> {
    /// An empty cell.
    #[allow(clippy::new_without_default, reason = "it is for statics")]
    pub const fn new() -> Self {
        Self {
            #[cfg(not(loom))]
            state: AtomicU32::new(EMPTY),
            #[cfg(loom)]
            state: std::sync::LazyLock::new(AtomicU32::default),
            value: UnsafeCell::new(MaybeUninit::uninit()),
        }
    }

    /// The value, if it has been made.
    #[inline]
    pub fn get(&self) -> Option<&T> {
        // Pairs with the swap to `READY`.
        let is_ready = self.state.load(Acquire) == READY;
        // SAFETY: the value was written before the state became `READY`, and stays until `clear`.
        is_ready.then(|| unsafe { (*self.value.get()).assume_init_ref() })
    }

    /// The value, which `make` makes if there is none. Other callers wait for it, on `backend`.
    #[inline]
    pub fn get_or_init(&self, backend: &dyn Backend, make: impl FnOnce() -> T) -> &T {
        self.get().unwrap_or_else(|| {
            let Ok(value) =
                self.get_or_try_init(backend, || Ok::<_, core::convert::Infallible>(make()));
            value
        })
    }

    /// As [`get_or_init`](Self::get_or_init).
    ///
    /// # Errors
    ///
    /// That of `make`. The cell stays empty.
    #[cold]
    pub fn get_or_try_init<E>(
        &self,
        backend: &dyn Backend,
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<&T, E> {
        loop {
            if let Some(value) = self.get() {
                return Ok(value);
            }
            if claim(&self.state, backend) {
                break;
            }
        }
        let abandon = Abandon(&self.state);
        // SAFETY: this thread made the state `BUSY`, so no other reads or writes the cell.
        let value = unsafe { &*(*self.value.get()).write(make()?) };
        core::mem::forget(abandon);
        self.state.swap(READY, Release);
        Ok(value)
    }

    /// Empties the cell, and drops its value where it stands.
    ///
    /// # Safety
    ///
    /// No other thread uses the cell meanwhile, and no reference to the value is used again.
    pub unsafe fn clear(&self) {
        if self.state.swap(EMPTY, Relaxed) == READY {
            // SAFETY: `READY` says that there is a value, and the swap that it is dropped once.
            unsafe { (*self.value.get()).assume_init_drop() };
        }
    }
}

impl<T> core::fmt::Debug for Once<T> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Once").finish_non_exhaustive()
    }
}

fn sleep_briefly(backend: &dyn Backend) {
    match backend.sleep() {
        Sleep::Park(park) => park.park(Some(POLL_INTERVAL)),
        Sleep::Futex(futex) => futex.wait(&Default::default(), 0, Some(POLL_INTERVAL)),
    }
}
