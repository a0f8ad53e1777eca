//! The machine as a port.

use std::alloc::{GlobalAlloc, System};
use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use bomp::backend::{Backend, Config, Entry, Futex, Refusal, Sleep, ThreadId};

use crate::machine;

/// How many the machine has.
pub const PROCESSORS: u32 = 256;
/// Nanoseconds for a yield that finds no other thread.
const YIELD: u64 = 300;

struct Simulated;

/// Installs the runtime, and runs `main` as the machine's first thread. A process can do so once.
///
/// # Panics
///
/// If the threads wait for each other for ever.
pub fn run(main: fn()) {
    machine::spawn(move || {
        bomp::install(&Simulated, Config::new(PROCESSORS)).expect("it is the first runtime");
        main();
    });
    machine::schedule();
}

// SAFETY: the threads are coroutines, which run one at a time and keep their own pointers.
unsafe impl Backend for Simulated {
    fn get_tls(&self) -> *mut c_void {
        machine::pointer()
    }

    unsafe fn set_tls(&self, pointer: *mut c_void) {
        machine::set_pointer(pointer);
    }

    unsafe fn thread_create(
        &self,
        entry: Entry,
        argument: *mut c_void,
        _: usize,
        _: u32,
    ) -> Result<ThreadId, Refusal> {
        // SAFETY: `thread_create` allows this call on a new thread.
        Ok(ThreadId(machine::spawn(move || unsafe { entry(argument) })))
    }

    fn sleep(&self) -> Sleep<'_> {
        Sleep::Futex(self)
    }

    fn heap(&self) -> Option<&dyn GlobalAlloc> {
        Some(&System)
    }

    fn yield_now(&self) -> bool {
        machine::busy(YIELD);
        true
    }

    fn nanos(&self) -> Option<u64> {
        Some(machine::now())
    }

    fn setting(&self, name: &CStr, found: &mut dyn FnMut(&[u8])) {
        (name == c"OMP_MAX_TASK_PRIORITY").then(|| found(b"9"));
    }

    fn message(&self, text: &str) {
        eprint!("{text}");
    }
}

// SAFETY: no other thread runs between the comparison and the sleep.
unsafe impl Futex for Simulated {
    fn wait(&self, word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
        let timeout = timeout.map_or(u64::MAX, |timeout| timeout.as_nanos() as u64);
        machine::wait(word.as_ptr().addr(), || word.load(Relaxed) == expected, timeout);
    }

    fn wake(&self, word: *const AtomicU32, count: u32) {
        machine::wake(word.addr(), count as usize);
    }
}
