//! A backend for loom, and models of the pool and the lock.

use core::alloc::GlobalAlloc;
use core::cell::Cell;
use core::ffi::c_void;
use core::time::Duration;
use std::boxed::Box;

use loom::sync::{Condvar, Mutex};

use crate::{Backend, Config, Entry, Park, Refusal, Sleep, State, ThreadId};

loom::thread_local! {
    static POINTER: Cell<*mut c_void> = Cell::new(core::ptr::null_mut());
    static TOKEN: Box<(Mutex<bool>, Condvar)> = Box::default();
}

struct Loom;

// SAFETY: each method is loom's function with the same contract.
unsafe impl Backend for Loom {
    fn get_tls(&self) -> *mut c_void {
        POINTER.with(Cell::get)
    }

    unsafe fn set_tls(&self, pointer: *mut c_void) {
        POINTER.with(|own| own.set(pointer));
    }

    unsafe fn thread_create(
        &self,
        entry: Entry,
        argument: *mut c_void,
        _: usize,
        _: u32,
    ) -> Result<ThreadId, Refusal> {
        let address = argument as usize;
        // SAFETY: the caller's promise.
        let thread = loom::thread::Builder::new()
            .stack_size(1 << 17)
            .spawn(move || unsafe { entry(address as *mut c_void) });
        Ok(ThreadId(Box::into_raw(Box::new(thread.map_err(|_| Refusal::Limit)?)) as usize))
    }

    unsafe fn thread_join(&self, thread: ThreadId) {
        // SAFETY: `thread_create` boxed it.
        let _ = unsafe { Box::from_raw(thread.0 as *mut loom::thread::JoinHandle<()>) }.join();
    }

    fn sleep(&self) -> Sleep<'_> {
        Sleep::Park(self)
    }

    fn heap(&self) -> Option<&dyn GlobalAlloc> {
        Some(&std::alloc::System)
    }
}

// SAFETY: as above. A sleep with no time-out that is never woken is a deadlock, which loom reports.
unsafe impl Park for Loom {
    fn get_thread(&self) -> ThreadId {
        TOKEN.with(|token| ThreadId(&raw const **token as usize))
    }

    fn park(&self, timeout: Option<Duration>) {
        if timeout.is_some() {
            return loom::thread::yield_now();
        }
        // SAFETY: it is this thread's own.
        let (flag, change) = unsafe { &*(self.get_thread().0 as *const (Mutex<bool>, Condvar)) };
        let mut flag = flag.lock().unwrap();
        while !core::mem::take(&mut *flag) {
            flag = change.wait(flag).unwrap();
        }
    }

    unsafe fn unpark(&self, thread: ThreadId) {
        // SAFETY: the caller's promise.
        let (flag, change) = unsafe { &*(thread.0 as *const (Mutex<bool>, Condvar)) };
        *flag.lock().unwrap() = true;
        change.notify_one();
    }
}

/// Runs `body` under every schedule that has at most so many preemptions: the first number, or in
/// a full run the second. It may call `loom::stop_exploring` before it clears up.
pub fn model(preemptions: [usize; 2], body: fn(&'static State)) {
    let preemptions = preemptions[usize::from(std::env::var_os("KEEL_FULL").is_some())];
    let mut builder = loom::model::Builder::new();
    (builder.preemption_bound, builder.max_branches) = (Some(preemptions), 100_000);
    builder.check(move || {
        let run = move || {
            let state = Box::into_raw(Box::new(State::new(&Loom, Config::new(4))));
            // SAFETY: the body ends all its threads.
            unsafe {
                body(&*state);
                drop(Box::from_raw(state));
            }
        };
        // The first thread's stack is too small.
        loom::thread::Builder::new().stack_size(1 << 17).spawn(run).unwrap().join().unwrap();
    });
}

/// A number that loom checks for data races.
#[derive(Debug, Default)]
pub struct Plain(loom::cell::Cell<u32>);

// SAFETY: it is not; loom fails the model that races on it.
unsafe impl Sync for Plain {}

impl Plain {
    /// Adds to it, and returns what it was.
    pub fn add(&self, amount: u32) -> u32 {
        self.0.replace(self.0.get() + amount)
    }

    /// Reads it.
    pub fn get(&self) -> u32 {
        self.0.get()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rounds(state: &State, sizes: &[u32]) {
        let marks = [(); 4].map(|()| Plain::default());
        state.with_pool(|pool| {
            for &size in sizes {
                let before = marks.each_ref().map(|mark| mark.add(1));
                pool.run(size, |at| _ = marks[at.index as usize].add(1));
                for (index, (mark, before)) in (0..).zip(marks.iter().zip(before)) {
                    assert_eq!(mark.get(), before + 1 + u32::from(index < size));
                }
            }
        });
    }

    #[test]
    fn loom_pool_carries_writes_both_ways_and_misses_no_wake() {
        model([2, 3], |state| rounds(state, &[2, 2]));
    }

    /// With two preemptions, a pool of three threads has too many schedules to try.
    #[test]
    fn loom_pool_shrinks_and_grows() {
        model([1, 1], |state| rounds(state, &[3, 2, 3]));
    }

    #[test]
    fn loom_pool_passes_orders_down_a_tree() {
        model([1, 1], |state| rounds(state, &[4]));
    }

    #[test]
    fn loom_lock_excludes() {
        model([2, 3], |state| {
            let count = Plain::default();
            let add = |_| _ = (state.critical_lock().lock(state), count.add(1));
            state.with_pool(|pool| pool.run(2, |at| (add(at), add(at)).0));
            assert_eq!(count.get(), 4);
        });
    }
}
