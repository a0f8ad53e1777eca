//! Sleeping by address, built on sleeping by thread.
//!
//! A waiter compares the word and joins a list under that list's lock, which a waker also takes,
//! so no wake falls between the two. A waker unparks while it holds the lock, and a waiter takes
//! the lock again to leave, so the thread and its entry outlive the `unpark`.

use core::ptr;
use core::time::Duration;

use crate::sync::atomic::{Acquire, AtomicBool, AtomicU32, Cell, Relaxed, Release, spin_loop};
use crate::{Park, ThreadId};

const LISTS: usize = if cfg!(target_pointer_width = "64") && !cfg!(loom) { 31 } else { 1 };
const SPINS: u32 = 100;

struct Waiter {
    word: *const AtomicU32,
    thread: ThreadId,
    next: Cell<*const Waiter>,
}

/// Waiters, oldest first.
struct List {
    locked: AtomicBool,
    head: Cell<*const Waiter>,
}

impl List {
    fn lock(&self, park: &dyn Park) {
        let mut spins = 0;
        // Acquire pairs with the Release in `unlock`.
        while self.locked.compare_exchange_weak(false, true, Acquire, Relaxed).is_err() {
            if spins < SPINS {
                spins += 1;
                spin_loop();
            } else {
                // The holder may need this processor.
                park.park(Some(Duration::from_micros(20)));
            }
        }
    }

    fn unlock(&self) {
        self.locked.store(false, Release);
    }

    /// The link that holds the first waiter which is `wanted`, or else the null at the end.
    fn find(&self, wanted: impl Fn(&Waiter) -> bool) -> &Cell<*const Waiter> {
        let mut link = &self.head;
        // SAFETY: callers hold the lock, without which a listed waiter cannot leave.
        while let Some(waiter) = unsafe { link.get().as_ref() } {
            if wanted(waiter) {
                break;
            }
            link = &waiter.next;
        }
        link
    }

    fn remove(&self, wanted: impl Fn(&Waiter) -> bool) -> Option<ThreadId> {
        let link = self.find(wanted);
        // SAFETY: as in `find`.
        let waiter = unsafe { link.get().as_ref() }?;
        link.set(waiter.next.get());
        Some(waiter.thread)
    }
}

pub(crate) struct WaitTable([List; LISTS]);

// SAFETY: a list's cells, and those of the waiters on it, are used only under the list's lock.
unsafe impl Sync for WaitTable {}
// SAFETY: the lists are empty unless a waiter borrows the table, and then it cannot be moved.
unsafe impl Send for WaitTable {}

impl WaitTable {
    pub(crate) fn new() -> Self {
        Self(core::array::from_fn(|_| List {
            locked: AtomicBool::new(false),
            head: Cell::new(ptr::null()),
        }))
    }

    fn list(&self, word: *const AtomicU32) -> &List {
        &self.0[word.addr().checked_rem(LISTS).unwrap_or(0)]
    }

    pub(crate) fn wait(
        &self,
        park: &dyn Park,
        word: &AtomicU32,
        expected: u32,
        timeout: Option<Duration>,
    ) {
        let list = self.list(word);
        let me = Waiter { word, thread: park.get_thread(), next: Cell::new(ptr::null()) };
        list.lock(park);
        // Relaxed: a waker changes the word before it takes the lock.
        if word.load(Relaxed) == expected {
            list.find(|_| false).set(&me);
            list.unlock();
            park.park(timeout);
            list.lock(park);
            list.remove(|waiter| ptr::eq(waiter, &me));
        }
        list.unlock();
    }

    pub(crate) fn wake(&self, park: &dyn Park, word: *const AtomicU32, count: u32) {
        let list = self.list(word);
        list.lock(park);
        for _ in 0..count {
            let Some(thread) = list.remove(|waiter| waiter.word == word) else {
                break;
            };
            // SAFETY: the thread is in `wait`, which it cannot leave without the lock.
            unsafe { park.unpark(thread) };
        }
        list.unlock();
    }

    pub(crate) fn reset(&self) {
        for list in &self.0 {
            list.head.set(ptr::null());
            list.unlock();
        }
    }
}
