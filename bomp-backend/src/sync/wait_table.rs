//! Sleeping by address, built on sleeping by thread.
//!
//! Each waiter is a record on its thread's stack, and is *listed* from when it has compared the word
//! until a waker, or the waiter itself, takes it off. The invariant is that a listed waiter's thread
//! is inside `wait`, which it cannot leave without the list's lock. So whoever holds that lock may
//! read any listed record and unpark its thread.
//!
//! # Why no wake-up is lost
//!
//! A waker changes the word and then takes the lock. If it has the lock first, the waiter sees the new
//! value and does not sleep. If not, the waker finds it listed and unparks it, and the backend
//! remembers an `unpark` that comes before the `park`.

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

/// The only way to a list's waiters.
struct Locked<'a>(&'a List);

impl List {
    fn lock(&self, park: &dyn Park) -> Locked<'_> {
        let mut spins = 0;
        // Acquire pairs with the Release as the guard is dropped.
        while self.locked.compare_exchange_weak(false, true, Acquire, Relaxed).is_err() {
            if spins < SPINS {
                spins += 1;
                spin_loop();
            } else {
                // The holder may need this processor.
                park.park(Some(Duration::from_micros(20)));
            }
        }
        Locked(self)
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        self.0.locked.store(false, Release);
    }
}

impl Locked<'_> {
    /// The first waiter that is `wanted`, and the pointer to it; or else the null at the end.
    fn find(&self, wanted: impl Fn(&Waiter) -> bool) -> (&Cell<*const Waiter>, Option<&Waiter>) {
        let mut link = &self.0.head;
        loop {
            // SAFETY: a listed waiter stays while the lock is held, and the result borrows the guard.
            match unsafe { link.get().as_ref() } {
                Some(waiter) if !wanted(waiter) => link = &waiter.next,
                found => return (link, found),
            }
        }
    }

    fn remove(&self, wanted: impl Fn(&Waiter) -> bool) -> Option<ThreadId> {
        let (link, waiter) = self.find(wanted);
        waiter.inspect(|waiter| link.set(waiter.next.get())).map(|waiter| waiter.thread)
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

    fn lock(&self, park: &dyn Park, word: *const AtomicU32) -> Locked<'_> {
        self.0[word.addr().checked_rem(LISTS).unwrap_or(0)].lock(park)
    }

    pub(crate) fn wait(
        &self,
        park: &dyn Park,
        word: &AtomicU32,
        expected: u32,
        timeout: Option<Duration>,
    ) {
        let me = Waiter { word, thread: park.get_thread(), next: Cell::new(ptr::null()) };
        let list = self.lock(park, word);
        // Relaxed: a waker changes the word before it takes the lock.
        if word.load(Relaxed) == expected {
            list.find(|_| false).0.set(&me);
            drop(list);
            park.park(timeout);
            self.lock(park, word).remove(|waiter| ptr::eq(waiter, &me));
        }
    }

    pub(crate) fn wake(&self, park: &dyn Park, word: *const AtomicU32, count: u32) {
        let list = self.lock(park, word);
        for thread in (0..count).map_while(|_| list.remove(|waiter| waiter.word == word)) {
            // SAFETY: the thread is in `wait`, which it cannot leave without the lock.
            unsafe { park.unpark(thread) };
        }
    }

    /// Forgets the threads that a `fork` left behind.
    pub(crate) fn reset(&self) {
        for list in &self.0 {
            list.head.set(ptr::null());
            list.locked.store(false, Relaxed);
        }
    }
}
