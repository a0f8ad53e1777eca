//! The stock backends keep the contract, and the check names the slot of a port that does not.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use bomp_backend::linux::Linux;
use bomp_backend::smp::{Cores, Smp};
use bomp_backend::*;

/// Only one check may be under way.
fn verdict(backend: &'static dyn Backend) -> Result<(), Violation> {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap();
    // SAFETY: no runtime is installed, and no fault here leaves a thread of the check behind.
    unsafe { check(backend, 2, &mut |_| {}) }
}

fn fork_and_join(backend: &'static dyn Backend, threads: u32) {
    let arena = Box::leak(Box::new_uninit_slice(16 << 10));
    let state = State::new(backend, Config::new(2).arena(arena));
    let (seen, guarded) = (AtomicU64::new(0), AtomicU32::new(0));
    state.with_pool(|pool| {
        for _ in 0..100 {
            let size = pool.run(9, |at| {
                seen.fetch_add(1 << at.index, Relaxed);
                let _guard = state.critical_lock().lock(&state);
                guarded.store(guarded.load(Relaxed) + 1, Relaxed);
            });
            assert_eq!((size, seen.swap(0, Relaxed)), (threads, (1 << threads) - 1));
        }
        assert_eq!(pool.refusal().is_some(), threads < 9);
    });
    assert_eq!(guarded.into_inner(), 100 * threads);
}

#[test]
fn a_backend_can_be_chosen_at_run_time() {
    // SAFETY: only this thread uses it.
    static SERIAL: Serial = unsafe { Serial::new() };
    for (backend, threads) in [(&Linux as &dyn Backend, 9), (&Std, 9), (&SERIAL, 1)] {
        assert_eq!(verdict(backend), Ok(()), "{:?}", backend.kind());
        fork_and_join(backend, threads);
    }
}

/// Two of the system's threads, standing for cores.
struct TwoCores([OnceLock<Thread>; 2]);

thread_local!(static CORE: Cell<u32> = const { Cell::new(0) });

// SAFETY: a thread's `unpark` is remembered, and stacks are fresh and aligned.
unsafe impl Cores for TwoCores {
    fn count(&self) -> u32 {
        2
    }

    fn current(&self) -> u32 {
        CORE.get()
    }

    fn park(&self, timeout: Option<Duration>) {
        timeout.map_or_else(thread::park, thread::park_timeout);
    }

    fn unpark(&self, core: u32) {
        self.0[core as usize].wait().unpark();
    }

    fn alloc_stack(&self, _: usize) -> Option<NonNull<[u8]>> {
        let words = NonNull::from(vec![0_u128; 1 << 14].leak());
        Some(NonNull::slice_from_raw_parts(words.cast(), words.len() * 16))
    }

    unsafe fn free_stack(&self, _: NonNull<[u8]>) {}
}

#[test]
fn nine_threads_share_two_bare_cores() {
    static SMP: Smp<TwoCores, 2> = Smp::new(TwoCores([const { OnceLock::new() }; 2]));
    let other = thread::spawn(|| {
        CORE.set(1);
        SMP.serve()
    });
    SMP.port().0[0]
        .set(thread::current())
        .and(SMP.port().0[1].set(other.thread().clone()))
        .unwrap();
    assert_eq!(verdict(&SMP), Ok(()));
    fork_and_join(&SMP, 9);
}

/// The standard backend, but for one slot.
struct Faulty(&'static str);

// SAFETY: it is not, on purpose; only the check uses it.
unsafe impl Backend for Faulty {
    fn get_tls(&self) -> *mut c_void {
        if self.0 == "get_tls" { ptr::dangling_mut() } else { Std.get_tls() }
    }

    unsafe fn set_tls(&self, pointer: *mut c_void) {
        // SAFETY: no runtime is installed on `Std` to read the pointer.
        unsafe { Std.set_tls(if self.0 == "set_tls" { ptr::null_mut() } else { pointer }) };
    }

    unsafe fn thread_create(
        &self,
        _: Entry,
        _: *mut c_void,
        _: usize,
        _: u32,
    ) -> Result<ThreadId, Refusal> {
        Ok(ThreadId(0))
    }

    fn sleep(&self) -> Sleep<'_> {
        if self.0 == "unpark" { Sleep::Park(self) } else { Std.sleep() }
    }

    fn topology(&self, index: u32) -> Processor {
        Processor::new(if self.0 == "topology" { 0 } else { index })
    }

    fn stack_limit(&self) -> Option<usize> {
        (self.0 == "stack_limit").then_some(usize::MAX)
    }

    fn nanos(&self) -> Option<u64> {
        Std.nanos().map(|nanos| if self.0 == "nanos" { !nanos } else { nanos })
    }
}

// SAFETY: as above.
unsafe impl Park for Faulty {
    fn get_thread(&self) -> ThreadId {
        ThreadId(1)
    }

    fn park(&self, timeout: Option<Duration>) {
        thread::sleep(timeout.unwrap());
    }

    unsafe fn unpark(&self, _: ThreadId) {}
}

#[test]
fn the_check_names_the_slot_that_misbehaves() {
    for slot in
        ["get_tls", "set_tls", "topology", "stack_limit", "nanos", "unpark", "thread_create"]
    {
        assert_eq!(
            verdict(Box::leak(Box::new(Faulty(slot)))).map_err(|fault| fault.slot),
            Err(slot)
        );
    }
}

#[test]
fn a_table_is_refused_by_the_name_of_what_it_lacks() {
    extern "C" fn slot() {}
    let copy = |words: usize, version: u32, empty: usize| {
        let mut table = [slot as *const () as usize; 40];
        (table[0], table[empty]) = (words * size_of::<usize>(), 0);
        // SAFETY: the table is as long as it says, and no slot is called.
        unsafe {
            table.as_mut_ptr().add(1).cast::<u32>().write(version);
            Table::copy_from(table.as_ptr().cast()).map(drop)
        }
    };
    assert_eq!(
        [9, 25, 40].map(|words| copy(words, 1, 2)),
        [Ok(()); 3],
        "shorter and longer tables"
    );
    assert_eq!(copy(1, 1, 2), Err(TableError::Size(size_of::<usize>())));
    assert_eq!(copy(25, 2, 2), Err(TableError::Version(2)));
    for (words, empty, name) in [
        (25, 3, "get_tls"),
        (25, 5, "thread_create"),
        (8, 2, "unpark"),
        (25, 10, "wake"),
        (25, 20, "free"),
    ] {
        assert_eq!(copy(words, 1, empty), Err(TableError::Missing(name)));
    }
}
