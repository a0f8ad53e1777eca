//! `join`, `scope` and `graph`, and what depends on a setting.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier, Mutex};
use std::thread::sleep;
use std::time::Duration;

use bomp::prelude::*;
use bomp::{Parallel, graph, join, scope};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// Runs the calling test again with a setting, and returns false; or in that run returns true.
fn is_under(name: &str, value: &str) -> bool {
    const MARK: &str = "KEEL_TEST_CHILD";
    if std::env::var_os(MARK).is_some() {
        return true;
    }
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    command
        .args(["--exact", std::thread::current().name().unwrap()])
        .env(MARK, "1")
        .env(name, value);
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
    false
}

/// Each would wait for ever if its four parts did not run at once.
#[test]
fn work_is_parallel_wherever_it_is_started() {
    if !is_under("OMP_NUM_THREADS", "4") {
        return;
    }
    let barrier = Barrier::new(4);
    let meet = || _ = barrier.wait();
    let all = || {
        assert_eq!(bomp::current_num_threads(), 4);
        join(|| join(meet, meet), || join(meet, meet));
        scope(|scope| (0..4).for_each(|_| scope.spawn(|_| meet())));
        scope(|scope| (0..2).for_each(|_| scope.spawn(|_| _ = join(meet, meet))));
        (0..4).into_par_iter().for_each(|_| meet());
        (0..2).into_par_iter().for_each(|_| (0..2).into_par_iter().for_each(|_| meet()));
        join(
            || Parallel::new().for_each(0..2, |_| meet()),
            || Parallel::new().single(|| join(meet, meet)),
        );
        let (mut shared, mut own) = (0, [0; 4]);
        graph(|graph| {
            let shared = graph.data(&mut shared);
            own.iter_mut().for_each(|own| graph.spawn((&shared, &mut graph.data(own)), |_| meet()));
        });
    };
    all();
    Parallel::new().single(all);
    Parallel::new().run(|thread| _ = thread.single(|_| all()));
    assert_eq!(Parallel::new().threads(1).single(bomp::current_num_threads), 1);
}

#[test]
fn a_wait_runs_no_work_that_it_does_not_need() {
    thread_local!(static IS_WAITING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    let pause = || sleep(Duration::from_millis(3));
    let waits: [&(dyn Fn() + Sync); 4] = [
        &|| _ = join(|| sleep(Duration::from_micros(200)), pause),
        &|| scope(|scope| (scope.spawn(|_| pause()), sleep(Duration::from_micros(200))).1),
        &|| {
            graph(|graph| {
                (
                    graph.spawn(&graph.data(&mut []) as &bomp::Data<'_, [u8; 0]>, |_| pause()),
                    sleep(Duration::from_micros(200)),
                )
                    .1
            })
        },
        &|| (0..2).into_par_iter().for_each(|n| sleep(Duration::from_micros(200 + n * 3000))),
    ];
    // As if it held a mutex, but it fails where that would hang.
    let guarded = |wait: &dyn Fn()| {
        assert!(!IS_WAITING.replace(true), "other work ran inside a wait");
        wait();
        IS_WAITING.set(false);
    };
    // The others keep off the outer work, as a lock would keep them.
    let lock = Mutex::new(());
    for wait in waits.into_iter().cycle().take(24) {
        let iteration = || {
            guarded(&|| {
                let _held = lock.lock().unwrap();
                wait();
            })
        };
        Parallel::new().threads(4).single(|| (0..8).into_par_iter().for_each(|_| iteration()));
        Parallel::new().threads(4).single(|| {
            scope(|scope| ((0..3).for_each(|_| scope.spawn(|_| iteration())), iteration()))
        });
    }
}

#[test]
fn tasks_run_in_a_region_that_is_cancelled() {
    if !is_under("OMP_CANCELLATION", "true") {
        return;
    }
    let (ran, captured, is_done) = (AtomicUsize::new(0), Arc::new(()), AtomicBool::new(false));
    let region = || {
        Parallel::new().threads(2).run(|thread| {
            if thread.index() == 1 {
                resume_unwind(Box::new(()));
            }
            assert!(catch_unwind(AssertUnwindSafe(|| thread.barrier())).is_err());
            let run = || _ = ran.fetch_add(1, Relaxed);
            scope(|scope| {
                for captured in vec![captured.clone(); 3000] {
                    scope.spawn(move |scope| scope.spawn(move |_| (run(), drop(captured)).0));
                }
            });
            join(run, run);
            (0..100).into_par_iter().for_each(|_| run());
            let mut count = 0;
            graph(|graph| {
                let mut count = graph.data(&mut count);
                (0..10).for_each(|_| graph.spawn(&mut count, |count| *count += 1));
            });
            is_done.store(count == 10, Relaxed);
        })
    };
    assert!(catch_unwind(region).is_err() && is_done.into_inner());
    assert_eq!((ran.into_inner(), Arc::strong_count(&captured)), (3102, 1));
}

#[test]
fn a_skipped_barrier_panics_under_every_wait_policy() {
    if !["active", "passive"].into_iter().any(|policy| is_under("OMP_WAIT_POLICY", policy)) {
        return;
    }
    for (skipper, has_tasks) in [(0, false), (1, false), (0, true), (1, true)] {
        let region = || {
            Parallel::new().threads(2).run(|thread| {
                scope(|scope| has_tasks.then(|| scope.spawn(|_| {})));
                (thread.index() != skipper).then(|| thread.barrier());
            })
        };
        let payload = catch_unwind(region).unwrap_err();
        assert!(payload.downcast_ref::<&str>().unwrap().contains("without coming to this barrier"));
    }
}

/// A safe wrapper can take a value into a `Send` closure that runs on the value's own thread.
#[test]
fn a_graph_or_a_scope_cannot_be_used_from_another_task() {
    struct OnThisThread<T>(T);
    // SAFETY: the team has one thread.
    unsafe impl<T> Send for OnThisThread<T> {}
    let refuses = |misuse: &(dyn Fn() + Sync)| {
        let payload = catch_unwind(AssertUnwindSafe(|| Parallel::new().threads(1).single(misuse)))
            .unwrap_err();
        assert!(payload.downcast_ref::<&str>().unwrap().contains("inside a task"));
    };
    refuses(&|| {
        let mut value = 0;
        graph(|graph| {
            let both = OnThisThread((graph, graph.data(&mut value)));
            scope(|scope| {
                scope.spawn(|_| {
                    let OnThisThread((graph, mut value)) = { both };
                    graph.spawn(&mut value, |value| *value += 1);
                })
            });
        })
    });
    refuses(&|| {
        scope(|outer| {
            let outer = OnThisThread(outer);
            scope(|inner| inner.spawn(|_| { outer }.0.spawn(|_| {})));
        })
    });
}

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_graph_gives_the_serial_result(steps in prop::collection::vec([0..6_usize, 0..6, 0..6], 0..1500), threads in 1..6_u32) {
        fn mix(target: &mut u64, a: u64, b: u64) {
            let old = *target;
            old.is_multiple_of(16).then(std::thread::yield_now);
            *target = (old ^ a.rotate_left(7)).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(b) >> 1;
        }
        let (mut ours, mut serial) = ([1, 2, 3, 4, 5, 6], [1, 2, 3, 4, 5, 6]);
        Parallel::new().threads(threads).single(|| graph(|graph| {
            let mut data = ours.each_mut().map(|value| graph.data(value));
            for &[target, a, b] in &steps {
                if let Ok([target, a, b]) = data.get_disjoint_mut([target, a, b]) {
                    graph.spawn((target, (&*a, &*b, &*a)), |(target, (a, b, _))| mix(target, *a, *b));
                } else if let Ok([target, a]) = data.get_disjoint_mut([target, a]) {
                    graph.spawn((target, a), |(target, a)| std::mem::swap(target, a));
                } else {
                    // From inside another group of the same task.
                    join(|| graph.spawn(&mut data[target], |target| mix(target, 1, 2)), || ());
                }
            }
        }));
        for &[target, a, b] in &steps {
            if let Ok([target, a, b]) = serial.get_disjoint_mut([target, a, b]) {
                mix(target, *a, *b);
            } else if target != a {
                serial.swap(target, a);
            } else {
                mix(&mut serial[target], 1, 2);
            }
        }
        assert_eq!(ours, serial);
    }
}

#[test]
fn a_value_of_no_size_has_one_writer_at_a_time() {
    let (mut tokens, mut slice, inside) = ([(); 2], [0_u8; 4], AtomicUsize::new(0));
    let alone = || {
        assert_eq!(inside.fetch_add(1, Relaxed), 0);
        std::thread::yield_now();
        inside.fetch_sub(1, Relaxed);
    };
    Parallel::new().threads(4).single(|| {
        graph(|graph| {
            let [mut token, other] = tokens.each_mut().map(|token| graph.data(token));
            let mut slice = graph.data(&mut slice[..]);
            (0..300).for_each(|_| graph.spawn((&other, &mut token), |_| alone()));
            graph.spawn(&mut slice, |slice| slice.fill(1));
        })
    });
    assert_eq!(slice, [1; 4]);
}
