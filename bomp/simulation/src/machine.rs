//! Threads, their clocks, and whose turn it is.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::ffi::c_void;
use std::panic::Location;
use std::ptr;

use corosensei::{Coroutine, CoroutineResult, Yielder};

use crate::caches::{Caches, Traffic};

/// Nanoseconds for one spin, for the system call that wakes a thread, and for that thread to run again.
const PAUSE: u64 = 40;
const WAKE_CALL: u64 = 1000;
const WAKE_DELAY: u64 = 4000;
/// A time that no test comes near, unless it hangs.
const END_OF_TIME: u64 = 20_000_000_000;

struct Thread {
    coroutine: Option<Coroutine<(), (), ()>>,
    yielder: *const Yielder<(), ()>,
    /// When it next runs. That is never, while it sleeps with no time-out.
    clock: u64,
    sleeps_on: Option<usize>,
    pointer: *mut c_void,
}

#[derive(Default)]
struct Machine {
    threads: Vec<Thread>,
    running: usize,
    /// Clocks and threads. An entry whose thread now has another clock is passed over.
    ready: BinaryHeap<Reverse<(u64, usize)>>,
    caches: Caches,
    /// The transfers of each place in the source, and the nanoseconds for which they were waited for.
    sites: BTreeMap<&'static Location<'static>, (u64, u64)>,
}

impl Machine {
    fn own(&mut self) -> &mut Thread {
        &mut self.threads[self.running]
    }
}

// It is never dropped, as the workers that are left cannot be unwound.
thread_local!(static MACHINE: &'static RefCell<Machine> = Box::leak(Box::default()));

fn with<R>(user: impl FnOnce(&mut Machine) -> R) -> R {
    MACHINE.with(|machine| user(&mut machine.borrow_mut()))
}

/// The calling thread's clock, in nanoseconds.
pub fn now() -> u64 {
    with(|machine| machine.own().clock)
}

/// Transfers so far.
pub fn traffic() -> Traffic {
    with(|machine| machine.caches.traffic)
}

/// The places in the source that have waited longest for lines since the last call, one on each line.
pub fn take_profile() -> String {
    let mut sites = Vec::from_iter(with(|machine| std::mem::take(&mut machine.sites)));
    sites.sort_by_key(|&(_, (_, nanos))| Reverse(nanos));
    let line = |(site, (count, nanos)): &(_, (u64, u64))| {
        format!("{count:>9} transfers {nanos:>12} ns  {site}\n")
    };
    sites.iter().take(8).map(line).collect()
}

/// Puts so many threads on each socket, in the order in which they were started.
pub fn set_socket_size(threads: usize) {
    with(|machine| machine.caches.socket_size = threads);
}

/// Works for so many nanoseconds, on no shared data.
pub fn busy(nanos: u64) {
    let yielder = with(|machine| {
        let own = machine.own();
        own.clock = own.clock.saturating_add(nanos);
        let (clock, yielder) = (own.clock, own.yielder);
        machine.ready.peek().is_some_and(|next| next.0.0 < clock).then_some(yielder)
    });
    // SAFETY: a coroutine's yielder lasts while it runs, and this is the running one's.
    yielder.inspect(|&yielder| unsafe { (*yielder).suspend(()) });
}

#[unsafe(no_mangle)]
fn bomp_simulated_access(address: usize, is_write: bool, site: &'static Location<'static>) {
    busy(0);
    with(|machine| {
        let time = machine.own().clock;
        let end = machine.caches.access(machine.running, address, is_write, time);
        machine.own().clock = end;
        if end != time {
            let (count, nanos) = machine.sites.entry(site).or_default();
            (*count, *nanos) = (*count + 1, *nanos + end - time);
        }
    });
}

#[unsafe(no_mangle)]
fn bomp_simulated_pause() {
    busy(PAUSE);
}

pub(crate) fn pointer() -> *mut c_void {
    with(|machine| machine.own().pointer)
}

pub(crate) fn set_pointer(pointer: *mut c_void) {
    with(|machine| machine.own().pointer = pointer);
}

/// Sleeps if the word, looked at in its turn, says to.
pub(crate) fn wait(address: usize, is_due: impl FnOnce() -> bool, timeout: u64) {
    busy(0);
    if is_due() {
        let yielder = with(|machine| {
            let own = machine.own();
            (own.clock, own.sleeps_on) = (own.clock.saturating_add(timeout), Some(address));
            own.yielder
        });
        // SAFETY: a coroutine's yielder lasts while it runs, and this is the running one's.
        unsafe { (*yielder).suspend(()) };
        with(|machine| machine.own().sleeps_on = None);
    }
}

pub(crate) fn wake(address: usize, count: usize) {
    busy(WAKE_CALL);
    with(|machine| {
        let time = machine.own().clock + WAKE_DELAY;
        let sleepers = machine
            .threads
            .iter_mut()
            .enumerate()
            .filter(|(_, thread)| thread.sleeps_on == Some(address));
        for (index, thread) in sleepers.take(count) {
            thread.sleeps_on = None;
            if time < thread.clock {
                thread.clock = time;
                machine.ready.push(Reverse((time, index)));
            }
        }
    });
}

/// Starts a thread, and returns its number.
pub(crate) fn spawn(body: impl FnOnce() + 'static) -> usize {
    let coroutine = Some(Coroutine::new(|yielder, ()| {
        with(|machine| machine.own().yielder = yielder);
        body();
    }));
    with(|machine| {
        let (index, clock) = (
            machine.threads.len(),
            machine.threads.get(machine.running).map_or(0, |own| own.clock),
        );
        let (yielder, pointer) = (ptr::null(), ptr::null_mut());
        machine.threads.push(Thread { coroutine, yielder, clock, sleeps_on: None, pointer });
        machine.ready.push(Reverse((clock, index)));
        index
    })
}

/// Runs threads until the first ends.
pub(crate) fn schedule() {
    loop {
        let next = with(|machine| {
            let Reverse((clock, index)) =
                machine.ready.pop().filter(|next| next.0.0 < END_OF_TIME).expect("it hangs");
            machine.running = index;
            (machine.own().clock == clock).then(|| machine.own().coroutine.take())?
        });
        let Some(mut coroutine) = next else { continue };
        match coroutine.resume(()) {
            CoroutineResult::Yield(()) => with(|machine| {
                machine.own().coroutine = Some(coroutine);
                let clock = machine.own().clock;
                if clock != u64::MAX {
                    machine.ready.push(Reverse((clock, machine.running)));
                }
            }),
            CoroutineResult::Return(()) if with(|machine| machine.running == 0) => return,
            CoroutineResult::Return(()) => {}
        }
    }
}
