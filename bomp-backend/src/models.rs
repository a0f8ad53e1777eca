//! Loom models of the pool, the lock, parking and the small cells, on the code that ships.

use core::ptr::{self, NonNull};
use std::boxed::Box;
use std::rc::Rc;

use loom::thread;

use crate::State;
use crate::backends::model::{Plain, model, model_overfilled, model_with_clock};
use crate::pool::{Ending, Message, Node, RawPool, Work};
use crate::sync::atomic::{AtomicU32, Cell, Relaxed, SeqCst, fence};
use crate::sync::{Flag, Inbox, Once, Parker};

fn spawn(body: impl FnOnce() + 'static) -> thread::JoinHandle<()> {
    thread::Builder::new().stack_size(1 << 17).spawn(force_send(body)).unwrap()
}

/// Loom runs all its threads on one of the system's, and checks for races itself.
fn force_send(body: impl FnOnce() + 'static) -> impl FnOnce() + Send + 'static {
    let address = Box::into_raw(Box::new(Box::new(body) as Box<dyn FnOnce()>)) as usize;
    // SAFETY: the box was made above, and is taken once.
    move || unsafe { Box::from_raw(address as *mut Box<dyn FnOnce()>)() }
}

/// Runs `body` on two threads, which share `data`.
fn on_both<T: 'static>(
    state: &'static State,
    data: T,
    body: fn(&'static State, &T, usize),
) -> Rc<T> {
    let data = Rc::new(data);
    let shared = data.clone();
    let other = spawn(move || body(state, &shared, 1));
    body(state, &data, 0);
    other.join().unwrap();
    data
}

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
        // Ending several workers is ending one, several times over.
        if sizes.iter().any(|&size| size > 2) {
            loom::stop_exploring();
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
fn loom_pool_passes_commands_down_a_tree() {
    model([1, 1], |state| rounds(state, &[4]));
}

/// After the first round the workers sleep, and thread 1 has to wake thread 3.
#[test]
fn loom_pool_passes_wakes_on_in_a_wide_team() {
    model_overfilled([1, 1], |state| {
        let marks = [(); 4].map(|()| Plain::default());
        state.with_pool(|pool| {
            loom::stop_exploring();
            pool.run(4, |_| {});
            (0..8).for_each(|_| thread::yield_now());
            loom::explore();
            pool.run(4, |at| _ = marks[at.index as usize].add(1));
            loom::stop_exploring();
        });
        assert_eq!(marks.each_ref().map(Plain::get), [1; 4]);
    });
}

/// Counts what the workers of a raw pool do.
#[derive(Default)]
struct Probe {
    /// The thread that asks for the epilogue, and what it writes first.
    requester: Option<u32>,
    note: Plain,
    entered: Plain,
    shares: Plain,
    epilogues: [Plain; 2],
    /// What the primary thread writes before it ends the workers, for their destructors to read.
    last_word: Rc<Plain>,
}

struct Destructor(core::cell::OnceCell<Rc<Plain>>);

impl Drop for Destructor {
    fn drop(&mut self) {
        self.0.get().map(|word| word.get());
    }
}

loom::thread_local!(static DESTRUCTOR: Destructor = Destructor(Default::default()));

impl Probe {
    fn share(&self, pool: &RawPool<Self>, index: u32) {
        if self.requester == Some(index) {
            self.note.add(1);
            // SAFETY: the caller is in its share of a round.
            unsafe { pool.request_epilogue(index) };
        }
    }

    /// Runs so many rounds of two threads, and unlocks the pool after each.
    fn drive(self, state: &State, rounds: u32, ending: Ending) -> Self {
        // SAFETY: the probe and the pool stay until it is shut down, and the calls are in order.
        unsafe {
            let pool = RawPool::new(state, NonNull::from(&self));
            for round in 0..rounds.max(1) {
                pool.lock();
                pool.grow(2, 0).unwrap();
                if round < rounds {
                    pool.fork(2, [ptr::from_ref(&pool).cast(), ptr::null()]);
                    self.share(&pool, 0);
                    pool.join();
                    assert_eq!(self.shares.get(), round + 1);
                }
                pool.unlock(false);
            }
            self.last_word.add(1);
            pool.shut_down(ending);
        }
        self
    }
}

impl Work for Probe {
    const RETIRES: bool = true;

    unsafe fn enter(&self, _: u32) {
        self.entered.add(1);
        if self.requester.is_some() {
            DESTRUCTOR.with(|own| _ = own.0.set(self.last_word.clone()));
        }
    }

    unsafe fn run(&self, index: u32, _: u32, [pool, _]: Message) {
        self.shares.add(1);
        // SAFETY: `drive` sent its pool.
        self.share(unsafe { &*pool.cast() }, index);
    }

    unsafe fn epilogue(&self, index: u32) {
        self.epilogues[index as usize].add(self.note.get());
    }
}

fn epilogue(state: &State, requester: u32) {
    let probe =
        Probe { requester: Some(requester), ..Probe::default() }.drive(state, 1, Ending::Join);
    assert_eq!(probe.epilogues.each_ref().map(Plain::get), [1, 1]);
}

#[test]
fn loom_pool_runs_an_epilogue_on_every_thread_whoever_asks() {
    model([2, 3], |state| epilogue(state, 0));
    model([2, 3], |state| epilogue(state, 1));
}

#[test]
fn loom_pool_is_left_by_workers_that_are_not_joined() {
    model([2, 3], |state| {
        assert_eq!(Probe::default().drive(state, 0, Ending::Detach).entered.get(), 1)
    });
}

#[test]
fn loom_pool_replaces_a_worker_that_retires_at_any_moment() {
    static HAS_REPLACED: core::sync::atomic::AtomicBool =
        core::sync::atomic::AtomicBool::new(false);
    model_with_clock([2, 3], |state| {
        let threads = Probe::default().drive(state, 2, Ending::Join).entered.get();
        HAS_REPLACED.fetch_or(threads == 2, Relaxed);
    });
    assert!(HAS_REPLACED.load(Relaxed));
}

fn add_under_lock(state: &State, count: &Plain) {
    let _guard = state.critical_lock().lock(state);
    count.add(1);
}

#[test]
fn loom_lock_excludes() {
    model([2, 3], |state| {
        let twice = |state, count: &_, _| (0..2).for_each(|_| add_under_lock(state, count));
        assert_eq!(on_both(state, Plain::default(), twice).get(), 4);
    });
}

/// The holder lets the other thread sleep several times, and then asks for the lock again itself.
#[test]
fn loom_lock_goes_to_a_waiter_that_has_reserved_it() {
    model([2, 3], |state| {
        let count = on_both(state, Plain::default(), |state, count, index| {
            if index == 0 {
                let _guard = state.critical_lock().lock(state);
                (0..4).for_each(|_| thread::yield_now());
                count.add(1);
            }
            add_under_lock(state, count);
        });
        assert_eq!(count.get(), 3);
    });
}

#[test]
fn loom_parker_misses_no_wake() {
    model([3, 4], |state| {
        on_both(state, (Parker::default(), AtomicU32::new(0)), |state, (parker, count), index| {
            for step in 1..=2 {
                if index == 0 {
                    let mut ready = || count.load(Relaxed) >= step;
                    while !ready() {
                        parker.park(state, 0, 1, None, &mut ready);
                    }
                } else {
                    count.fetch_add(1, Relaxed);
                    fence(SeqCst);
                    parker.unpark(state);
                }
            }
        });
    });
}

/// Thread 1 is an inner node, and thread 2 its child.
#[test]
fn loom_a_wake_of_all_is_relayed_to_a_grandchild() {
    model([2, 2], |state| {
        let shared = Rc::<([Parker; 4], AtomicU32)>::default();
        let root = Node::root(4, 4);
        let sleepers = [1, 2].map(|index| {
            let shared = shared.clone();
            spawn(move || {
                let (parkers, flag) = &*shared;
                let mut ready = || flag.load(Relaxed) != 0;
                while !ready() {
                    if parkers[index as usize].park(state, 0, 1, None, &mut ready) {
                        root.find(index).1.wake_below(state, &|index| &parkers[index as usize]);
                    }
                }
            })
        });
        shared.1.store(1, Relaxed);
        fence(SeqCst);
        root.wake_below(state, &|index| &shared.0[index as usize]);
        sleepers.into_iter().for_each(|thread| thread.join().unwrap());
    });
}

#[test]
fn loom_once_makes_one_value_even_after_a_failure() {
    model([3, 4], |state| {
        let cell = (Once::<()>::new(), Plain::default());
        // This makes its atomic.
        assert!(cell.0.get().is_none());
        let cell = on_both(state, cell, |state, (once, attempts), _| {
            let attempt = || if attempts.add(1) == 0 { Err(()) } else { Ok(()) };
            while once.get_or_try_init(state.backend(), attempt).is_err() {}
            assert_eq!(attempts.get(), 2);
        });
        assert!(cell.0.get().is_some());
    });
}

#[test]
fn loom_flag_and_inbox_hand_over_what_was_written() {
    struct Item(Cell<*mut Item>);
    model([3, 4], |state| {
        let shared =
            (Flag::default(), Plain::default(), Inbox::new(), Item(Cell::new(ptr::dangling_mut())));
        on_both(state, shared, |_, (flag, note, inbox, item), index| {
            if index == 1 {
                inbox.push(item.into(), |before| item.0.set(before));
                note.add(1);
                flag.set();
            } else {
                while inbox.take_all().is_null() {
                    thread::yield_now();
                }
                assert!(item.0.get().is_null());
                while !(flag.is_set() && flag.take()) {
                    thread::yield_now();
                }
                assert_eq!(note.get(), 1);
            }
        });
    });
}
