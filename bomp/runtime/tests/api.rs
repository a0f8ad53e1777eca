//! The Rust interface, on the standard library's threads.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use bomp::{Parallel, Schedule, ScheduleKind, Scope};

const STATIC: Schedule = Schedule::new(ScheduleKind::Static, 0);
const FOUR: Parallel = Parallel::new().threads(4);

fn schedules() -> impl Iterator<Item = Schedule> {
    use ScheduleKind::*;
    [Static, Dynamic, Guided, Auto]
        .into_iter()
        .flat_map(|kind| [0, 1, 7].map(|chunk| Schedule::new(kind, chunk)))
}

/// The message with which `body` panics. The threads must still work afterwards.
fn failure(body: impl FnOnce()) -> String {
    let payload = catch_unwind(AssertUnwindSafe(body)).expect_err("it did not panic");
    FOUR.run(|thread| assert_eq!(thread.reduce(1, |a, b| a + b), 4));
    payload
        .downcast_ref::<&str>()
        .map_or_else(|| payload.downcast_ref::<String>().unwrap().clone(), |&text| text.into())
}

#[test]
fn each_item_is_visited_once_under_every_schedule() {
    for (schedule, length, threads) in
        schedules().flat_map(|s| [(s, 0, 2), (s, 3, 5), (s, 100, 1), (s, 1000, 3)])
    {
        let parallel = Parallel::new().threads(threads).schedule(schedule);
        let mut items = vec![0; length];
        parallel.for_each_mut(&mut items, |index, item| *item += index);
        let sum = AtomicUsize::new(0);
        parallel.for_each(5..5 + length, |number| _ = sum.fetch_add(number, Relaxed));
        parallel.run_with([&mut items], |thread, [items]| {
            thread.for_each_chunk(items, schedule, |_, _, chunk| {
                chunk.iter_mut().for_each(|item| *item += 5)
            });
            thread.for_each(0..length, schedule, |thread, i| {
                _ = sum.fetch_sub(thread.read(items)[i], Relaxed)
            });
        });
        assert!(items.into_iter().eq(5..5 + length) && sum.into_inner() == 0, "{schedule:?}");
        let all = parallel.reduce(0..length, |i| vec![i], |a, b| [a, b].concat());
        assert!(all.into_iter().flatten().eq(0..length), "{schedule:?}");
        let adjoin = |a: [usize; 2], b: [usize; 2]| [a[0], if a[1] == b[0] { b[1] } else { 0 }];
        let whole = parallel.reduce(0..length, |i| [i, i + 1], adjoin);
        assert_eq!(whole, (length != 0).then_some([0, length]), "{schedule:?}");
    }
}

#[test]
fn singles_reductions_and_critical_sections_follow_each_other() {
    let (winners, guarded) = (AtomicUsize::new(0), AtomicUsize::new(0));
    FOUR.run(|thread| {
        for round in 0..300 {
            thread.single(|_| winners.fetch_add(1, Relaxed));
            assert_eq!(winners.load(Relaxed), round + 1);
            bomp::critical(|| guarded.store(guarded.load(Relaxed) + 1, Relaxed));
            assert_eq!(
                thread.reduce((round, thread.index()), |a, b| (a.0 + b.0, a.1.max(b.1))),
                (4 * round, 3)
            );
        }
    });
    assert_eq!(guarded.into_inner(), 1200);
}

#[test]
fn threads_reduce_in_the_order_of_their_numbers() {
    Parallel::new().threads(7).run(|thread| {
        for _ in 0..50 {
            assert_eq!(thread.reduce(thread.index() + 1, |a, b| 10 * a + b), 1_234_567);
        }
    });
    /// The others find the region cancelled long before this thread's panic is caught.
    struct Slow;
    impl Drop for Slow {
        fn drop(&mut self) {
            if std::thread::panicking() {
                std::thread::sleep(std::time::Duration::from_millis(30));
            }
        }
    }
    for culprit in 1..4 {
        let combine = |index, sum| if index == culprit { panic!("mine") } else { sum };
        let region = || {
            FOUR.run(|thread| {
                let index = thread.index();
                let _slow = (index == culprit).then(|| Slow);
                thread.reduce(1, |a, b| combine(index, a + b));
            })
        };
        assert_eq!(failure(region), "mine");
    }
}

#[test]
fn a_team_with_more_threads_than_lanes_runs_each_item_once() {
    for length in [0, 1, 17, 1000] {
        let (mut items, many) = (vec![0; length], Parallel::new().threads(19));
        many.for_each_mut(&mut items, |_, item| *item += 1);
        assert_eq!(many.reduce(0..length, |i| items[i], |a, b| a + b).unwrap_or(0), length);
        assert_eq!(items, vec![1; length]);
    }
}

#[test]
fn a_scope_waits_for_all_descendants_and_drops_what_they_own() {
    fn grow<'a>(scope: &Scope<'a>, leaves: &'a AtomicUsize, owned: Arc<()>, depth: u32) {
        if depth == 0 {
            leaves.fetch_add(1, Relaxed);
        }
        for owned in [owned.clone(), owned].into_iter().filter(|_| depth > 0) {
            scope.spawn(move |scope| grow(scope, leaves, owned, depth - 1));
        }
    }
    let tree = || {
        let (leaves, owned) = (AtomicUsize::new(0), Arc::new(()));
        bomp::scope(|scope| grow(scope, &leaves, owned.clone(), 12));
        assert_eq!((leaves.into_inner(), Arc::strong_count(&owned)), (4096, 1));
    };
    tree();
    FOUR.single(tree);
    FOUR.run(|_| tree());
}

#[test]
fn a_task_may_be_large_and_strictly_aligned() {
    #[repr(align(256))]
    struct Large([u8; 3000]);
    let large = Large([7; 3000]);
    let check = move || (&raw const large).addr().is_multiple_of(256) && large.0 == [7; 3000];
    assert!(FOUR.single(|| bomp::join(|| (), check)).1);
}

#[test]
fn a_free_thread_takes_the_second_half_of_a_join() {
    let has_run = AtomicBool::new(false);
    let wait = || {
        while !has_run.load(Relaxed) {
            std::thread::yield_now();
        }
    };
    FOUR.single(|| bomp::join(wait, || has_run.store(true, Relaxed)));
}

#[test]
fn a_panic_reaches_the_caller_from_any_thread_or_task() {
    for culprit in 0..4 {
        let before_a_barrier = || {
            FOUR.run(|thread| {
                thread.barrier();
                assert!(thread.index() != culprit, "mine");
                thread.barrier();
            });
        };
        assert_eq!(failure(before_a_barrier), "mine");
        assert_eq!(
            failure(|| FOUR.for_each(0..4, |i| assert!(i != culprit as usize, "mine"))),
            "mine"
        );
    }
    assert_eq!(
        failure(|| FOUR.single(|| bomp::scope(|scope| scope.spawn(|_| panic!("task"))))),
        "task"
    );
    assert_eq!(failure(|| FOUR.run(|_| bomp::critical(|| panic!("locked")))), "locked");
    bomp::critical(|| ());
}

#[test]
fn threads_that_disagree_write_nothing() {
    // A thread that panics leaves the region, and one that notices that may be the first to be caught.
    let is_about_it = |message: &str| {
        ["different constructs", "left the region"].iter().any(|why| message.contains(why))
    };
    let (mut a, mut b) = ([0; 64], [0; 64]);
    for case in 0..3 {
        let message = failure(|| {
            FOUR.run_with([&mut a, &mut b], |thread, [a, b]| {
                let (slice, schedule) = match (thread.index(), case) {
                    (2, 0) => (b, STATIC),
                    (2, 1) => (a, Schedule::new(ScheduleKind::Static, 1)),
                    (2, _) => return (thread.barrier(), assert_eq!(thread.read(a), [0; 64])).1,
                    _ => (a, STATIC),
                };
                thread.for_each_chunk(slice, schedule, |_, _, chunk| chunk.fill(1));
            });
        });
        assert!(is_about_it(&message), "{message}");
    }
    assert_eq!([a, b], [[0; 64]; 2]);
    let ranges =
        || FOUR.run(|thread| thread.for_each(0..thread.index() as usize, STATIC, |_, _| ()));
    assert!(is_about_it(&failure(ranges)));
}

#[test]
fn a_skipped_barrier_is_a_panic_and_not_a_hang() {
    for skipper in [0, 3] {
        let message = failure(|| {
            FOUR.run(|thread| {
                if thread.index() != skipper {
                    thread.barrier();
                }
            })
        });
        assert!(message.contains("left the region"), "{message}");
    }
}

#[test]
fn a_thread_that_catches_a_panic_in_a_loop_cannot_reach_the_slice() {
    let outcomes = Mutex::new(Vec::new());
    Parallel::new().threads(1).run_with([&mut [0; 4]], |thread, [slice]| {
        let mut attempt = |step: &dyn Fn(&mut _)| {
            outcomes.lock().unwrap().push(catch_unwind(AssertUnwindSafe(|| step(thread))).is_ok())
        };
        attempt(&|thread: &mut bomp::Thread<'_>| {
            thread.for_each_chunk(slice, STATIC, |thread, _, _| _ = thread.read(slice))
        });
        attempt(&|thread| _ = thread.read(slice));
        attempt(&|thread| thread.barrier());
    });
    assert_eq!(outcomes.into_inner().unwrap(), [false; 3]);
}

#[test]
fn slices_of_zero_size_are_told_apart() {
    let read_while_writing = |read: usize| {
        let (mut first, mut second) = (vec![(); 8], vec![(); 8]);
        FOUR.run_with([&mut first, &mut second], |thread, slices| {
            thread.for_each_chunk(slices[0], STATIC, |thread, _, _| _ = thread.read(slices[read]));
        });
    };
    read_while_writing(1);
    assert!(failure(|| read_while_writing(0)).contains("while the team was writing it"));
    let disagree = || {
        FOUR.run_with([&mut [(); 8], &mut [(); 8]], |thread, slices| {
            thread.for_each_chunk(slices[thread.index() as usize % 2], STATIC, |_, _, _| {});
        });
    };
    assert!(!failure(disagree).is_empty());
}

/// A safe wrapper can take a value into a `Send` closure that runs on the value's own thread.
#[test]
fn a_thread_cannot_be_used_from_inside_a_task_or_an_inner_region() {
    struct OnThisThread<T>(T);
    // SAFETY: each team here has one thread.
    unsafe impl<T> Send for OnThisThread<T> {}
    let one = Parallel::new().threads(1);
    for is_task in [false, true] {
        let misuse = || {
            one.run(|thread| {
                let thread = OnThisThread(thread);
                let inside = || { thread }.0.barrier();
                if is_task {
                    bomp::scope(|scope| scope.spawn(|_| inside()))
                } else {
                    one.single(inside)
                }
            });
        };
        assert!(failure(misuse).contains("inside a task or an inner region"));
    }
}

#[test]
fn a_disagreement_that_is_caught_does_not_upset_the_next_region() {
    let dynamic = Schedule::new(ScheduleKind::Dynamic, 1);
    Parallel::new().threads(2).run(|thread| {
        let _ = catch_unwind(AssertUnwindSafe(|| match thread.index() {
            0 => thread.barrier(),
            _ => thread.for_each(0..50, dynamic, |_, _| {}),
        }));
    });
    let visits = AtomicUsize::new(0);
    Parallel::new()
        .threads(2)
        .schedule(dynamic)
        .for_each(0..50, |_| _ = visits.fetch_add(1, Relaxed));
    assert_eq!(visits.into_inner(), 50);
}

#[test]
fn no_task_runs_inline_inside_critical() {
    let count = AtomicUsize::new(0);
    let enter = |_: &Scope<'_>| bomp::critical(|| _ = count.fetch_add(1, Relaxed));
    let flood =
        || bomp::scope(|scope| bomp::critical(|| (0..3000).for_each(|_| scope.spawn(enter))));
    flood();
    Parallel::new().threads(2).single(flood);
    assert_eq!(count.into_inner(), 6000);
}
