//! A backend for loom.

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

struct Loom {
    /// With a clock, idle workers retire.
    has_clock: bool,
}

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
        // SAFETY: `thread_create` requires that this call be sound on another thread.
        let thread = loom::thread::Builder::new()
            .stack_size(1 << 17)
            .spawn(move || unsafe { entry(address as *mut c_void) });
        Ok(ThreadId(Box::into_raw(Box::new(thread.map_err(|_| Refusal::Limit)?)) as usize))
    }

    unsafe fn thread_join(&self, thread: ThreadId) {
        // SAFETY: `thread_create` boxed it.
        let _ = unsafe { Box::from_raw(thread.0 as *mut loom::thread::JoinHandle<()>) }.join();
    }

    unsafe fn thread_detach(&self, thread: ThreadId) -> bool {
        // SAFETY: `thread_create` boxed it.
        drop(unsafe { Box::from_raw(thread.0 as *mut loom::thread::JoinHandle<()>) });
        true
    }

    fn nanos(&self) -> Option<u64> {
        self.has_clock.then_some(0)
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
        // SAFETY: `get_thread` gave the address of a token, which stays while its thread lives.
        let (flag, change) = unsafe { &*(thread.0 as *const (Mutex<bool>, Condvar)) };
        *flag.lock().unwrap() = true;
        change.notify_one();
    }
}

/// Runs `body` under every schedule that has at most so many preemptions: the first number, or in
/// a full run the second. It may call `loom::stop_exploring` before it clears up.
pub fn model(preemptions: [usize; 2], body: fn(&'static State)) {
    explore(&Loom { has_clock: false }, 4, preemptions, body);
}

/// As [`model`], where idle workers retire as soon as they may.
#[cfg(test)]
pub(crate) fn model_with_clock(preemptions: [usize; 2], body: fn(&'static State)) {
    explore(&Loom { has_clock: true }, 4, preemptions, body);
}

/// As [`model`], on two processors, which four threads overfill.
#[cfg(test)]
pub(crate) fn model_overfilled(preemptions: [usize; 2], body: fn(&'static State)) {
    explore(&Loom { has_clock: false }, 2, preemptions, body);
}

fn explore(
    backend: &'static Loom,
    processors: u32,
    preemptions: [usize; 2],
    body: fn(&'static State),
) {
    let preemptions = preemptions[usize::from(std::env::var_os("KEEL_FULL").is_some())];
    let mut builder = loom::model::Builder::new();
    (builder.preemption_bound, builder.max_branches) = (Some(preemptions), 100_000);
    builder.check(move || {
        let run = move || {
            let state = Box::into_raw(Box::new(State::new(backend, Config::new(processors))));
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
