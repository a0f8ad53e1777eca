//! Counts the longest chain of steps in a fork, a barrier and a join, on a simulated machine.
//!
//! Each thread has a processor and a clock. Threads never spin, so all that one tells another is a
//! wake; that and each sleep take one step. The thread whose clock is least is the one that runs.

use std::alloc::GlobalAlloc;
use std::cell::Cell;
use std::ffi::c_void;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::thread::{self, Thread};
use std::time::Duration;

use bomp::Parallel;
use bomp::backend::{Backend, Config, Entry, Futex, Refusal, Sleep, Std, ThreadId, WaitPolicy};

struct Processor {
    thread: Thread,
    clock: u64,
    /// The address that it sleeps on.
    word: Option<usize>,
}

struct Machine {
    processors: Vec<Processor>,
    running: usize,
}

static MACHINE: Mutex<Machine> = Mutex::new(Machine { processors: Vec::new(), running: 0 });
thread_local!(static OWN: Cell<usize> = const { Cell::new(0) });

fn machine() -> MutexGuard<'static, Machine> {
    MACHINE.lock().unwrap()
}

fn await_turn() {
    while machine().running != OWN.get() {
        thread::park();
    }
}

fn take_steps(steps: u64, word: Option<usize>) {
    let mut machine = machine();
    let own = &mut machine.processors[OWN.get()];
    (own.clock, own.word) = (own.clock + steps, word);
    let ready = machine.processors.iter().enumerate().filter(|(_, p)| p.word.is_none());
    let (next, processor) = ready.min_by_key(|(_, p)| p.clock).expect("all threads sleep");
    processor.thread.unpark();
    machine.running = next;
    drop(machine);
    await_turn();
}

fn now() -> u64 {
    machine().processors[OWN.get()].clock
}

struct Simulated;

// SAFETY: threads are the standard library's, and a lock orders their turns.
unsafe impl Backend for Simulated {
    fn get_tls(&self) -> *mut c_void {
        Std.get_tls()
    }

    unsafe fn set_tls(&self, pointer: *mut c_void) {
        // SAFETY: the pointer is stored as it came, for the same use.
        unsafe { Std.set_tls(pointer) };
    }

    unsafe fn thread_create(
        &self,
        entry: Entry,
        argument: *mut c_void,
        _: usize,
        _: u32,
    ) -> Result<ThreadId, Refusal> {
        let (clock, index, argument) = (now(), { machine().processors.len() }, argument as usize);
        let handle = thread::spawn(move || {
            OWN.set(index);
            await_turn();
            // SAFETY: `thread_create` allows this call on a new thread.
            unsafe { entry(argument as *mut c_void) };
        });
        machine().processors.push(Processor { thread: handle.thread().clone(), clock, word: None });
        Ok(ThreadId(index))
    }

    fn sleep(&self) -> Sleep<'_> {
        Sleep::Futex(self)
    }

    fn heap(&self) -> Option<&dyn GlobalAlloc> {
        Std.heap()
    }
}

// SAFETY: no other thread runs between the comparison and the sleep.
unsafe impl Futex for Simulated {
    fn wait(&self, word: &AtomicU32, expected: u32, _: Option<Duration>) {
        take_steps(1, (word.load(Relaxed) == expected).then_some(word.as_ptr().addr()));
    }

    fn wake(&self, word: *const AtomicU32, _: u32) {
        let time = now() + 1;
        for sleeper in machine().processors.iter_mut().filter(|p| p.word == Some(word.addr())) {
            (sleeper.clock, sleeper.word) = (sleeper.clock.max(time), None);
        }
        take_steps(1, None);
    }
}

/// The steps from the last thread's coming to each construct until the last one's leaving it.
fn chains(threads: u32) -> [u64; 3] {
    const QUIET: u64 = 10_000;
    let team = Parallel::new().threads(threads);
    let latest = [(); 4].map(|()| AtomicU64::new(0));
    let note = |event: usize| _ = latest[event].fetch_max(now(), Relaxed);
    team.run(|_| {});
    take_steps(QUIET, None);
    let start = now();
    team.run(|thread| {
        assert_eq!(thread.size(), threads);
        // The deepest thread comes last, when all the others are asleep.
        let delay = if thread.index() == threads - 1 { 2 * QUIET } else { QUIET };
        note(0);
        take_steps(delay, None);
        note(1);
        thread.barrier();
        note(2);
        take_steps(delay, None);
        note(3);
    });
    let [forked, arrived, released, finished] = latest.map(AtomicU64::into_inner);
    [forked - start, released - arrived, now() - finished]
}

#[test]
fn the_longest_chain_grows_as_the_logarithm_of_the_team() {
    machine().processors.push(Processor { thread: thread::current(), clock: 0, word: None });
    bomp::install_without_settings(&Simulated, Config::new(256).wait_policy(WaitPolicy::Passive))
        .unwrap();
    for threads in [4_u32, 16, 64, 256] {
        let steps = chains(threads);
        println!("{threads} threads: fork, barrier and join take {steps:?} steps");
        assert!(steps.iter().all(|steps| (1..=3 * u64::from(threads.ilog2())).contains(steps)));
    }
}
