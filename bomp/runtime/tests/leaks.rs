//! Nothing is leaked or dropped twice. It counts all memory, so it has no test harness beside it.

use std::alloc::{GlobalAlloc, Layout, System};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use bomp::Parallel;
use bomp::prelude::*;

struct Counting;

static BYTES: AtomicIsize = AtomicIsize::new(0);
static ALLOCATIONS: AtomicIsize = AtomicIsize::new(0);

// SAFETY: it passes each call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        BYTES.fetch_add(layout.size() as isize, Relaxed);
        ALLOCATIONS.fetch_add(1, Relaxed);
        // SAFETY: the conditions are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        BYTES.fetch_sub(layout.size() as isize, Relaxed);
        // SAFETY: `alloc` had it from there.
        unsafe { System.dealloc(memory, layout) };
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Runs a case on a thread of its own. Its workers end in their own time, after it has.
fn assert_all_is_freed(name: &str, case: fn()) {
    let (before, start) = (BYTES.load(Relaxed), Instant::now());
    std::thread::spawn(case).join().unwrap();
    while BYTES.load(Relaxed) != before {
        assert!(start.elapsed().as_secs() < 60, "{name}: {} bytes", BYTES.load(Relaxed) - before);
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn fail<T>() -> T {
    resume_unwind(Box::new(vec![0_u8; 100]))
}

fn assert_panics<R>(body: impl FnOnce() -> R) {
    assert!(catch_unwind(AssertUnwindSafe(body)).is_err());
}

fn strings() -> Vec<String> {
    (0..500).map(|n| n.to_string()).collect()
}

fn payloads() {
    struct PanicsOnDrop(#[expect(dead_code)] Vec<u8>);
    impl Drop for PanicsOnDrop {
        fn drop(&mut self) {
            fail()
        }
    }
    let four = Parallel::new().threads(4);
    assert_panics(|| four.run(|_| fail()));
    assert_panics(|| bomp::join(fail::<()>, fail::<()>));
    assert_panics(|| {
        bomp::scope(|scope| ((0..9).for_each(|_| scope.spawn(|_| fail())), fail::<()>()))
    });
    let first = catch_unwind(|| four.run(|_| resume_unwind(Box::new(PanicsOnDrop(vec![1])))));
    assert_panics(|| drop(first));
}

fn items() {
    let check = |text: String| if text == "300" { fail() } else { text };
    assert_panics(|| strings().into_par_iter().map(check).collect::<Vec<_>>());
    assert_panics(|| strings().into_par_iter().map(check).filter(|_| true).collect::<Vec<_>>());
    assert_panics(|| strings().into_par_iter().reduce_with(|a, b| check(b) + &a));
    assert_panics(|| strings().into_par_iter().for_each(|text| _ = check(text)));
    assert!(strings().into_par_iter().find_any(|text| text.len() == 2).is_some());
    assert_eq!(strings().into_par_iter().skip(7).step_by(3).zip(strings()).take(99).count(), 99);
    assert_eq!([(); 9].map(|()| strings()).into_par_iter().rev().take(4).flatten().count(), 2000);
    let failures = strings()
        .into_par_iter()
        .map(|text| if text.ends_with("99") { Err(text) } else { Ok(text) });
    assert!(failures.collect::<Result<Vec<_>, _>>().is_err());
    drop(strings().into_par_iter());
    let mut target = strings();
    assert_panics(|| {
        bomp::graph(|graph| {
            let mut target = graph.data(&mut target);
            strings()
                .into_iter()
                .for_each(|text| graph.spawn(&mut target, move |all| all.push(check(text))));
        })
    });
    assert_eq!(target.len(), 800);
}

/// A thread-local's destructor may run after the runtime's own.
fn use_while_ending() {
    struct Late;
    impl Drop for Late {
        fn drop(&mut self) {
            assert_eq!(Parallel::new().threads(3).reduce(0..9, |n| n, |a, b| a + b), Some(36));
        }
    }
    thread_local!(static LATE: Late = const { Late });
    LATE.with(|_| ());
    bomp::join(|| (), || ());
}

fn warm_loops() {
    let mut numbers = [1_u64; 5000];
    let mut run = || {
        numbers.par_iter_mut().for_each(|n| *n += 1);
        assert!(numbers.par_iter().sum::<u64>() > 0 && numbers.par_iter().all(|&n| n > 1));
    };
    run();
    let before = ALLOCATIONS.load(Relaxed);
    (0..20).for_each(|_| run());
    assert_eq!(ALLOCATIONS.load(Relaxed), before, "a warm loop allocates");
}

fn main() {
    // What the process keeps for good is made here.
    Parallel::new().threads(2).run(|_| {});
    assert_all_is_freed("regions", || {
        Parallel::new().threads(3).run(|_| Parallel::new().run(|_| {}))
    });
    assert_all_is_freed("payloads", payloads);
    assert_all_is_freed("items", items);
    assert_all_is_freed("items, in a team", || Parallel::new().threads(4).single(items));
    assert_all_is_freed("use while ending", use_while_ending);
    assert_all_is_freed("warm loops", warm_loops);
}
