//! Fork and join on real threads.
#![cfg(all(feature = "libc", target_os = "linux"))]

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use bomp_backend::linux::Linux;
use bomp_backend::{Config, State, WaitPolicy};

#[test]
fn each_thread_runs_once_as_teams_grow_and_shrink() {
    for (processors, policy) in [(2, WaitPolicy::Balanced), (64, WaitPolicy::Passive)] {
        let state = State::new(&Linux, Config::new(processors).wait_policy(policy));
        state.with_pool(|pool| {
            for size in [2, 23, 1, 5, 40, 3, 23].repeat(20) {
                let sum = AtomicU64::new(0);
                let ran = pool.run(size, |at| {
                    sum.fetch_add(1 << at.index, Relaxed);
                });
                assert_eq!((ran, sum.into_inner()), (size, (1 << size) - 1));
            }
        });
    }
}

#[test]
fn a_thread_left_out_for_a_whole_cycle_of_round_numbers_is_taken_back_in() {
    let state = State::new(&Linux, Config::new(1));
    state.with_pool(|pool| {
        let third = AtomicU32::new(0);
        for round in 0..=1 << 16 {
            pool.run(if round % (1 << 16) == 0 { 3 } else { 2 }, |at| {
                third.fetch_add((at.index == 2).into(), Relaxed);
            });
        }
        assert_eq!(third.into_inner(), 2);
    });
}

#[test]
fn the_lock_admits_one_thread_at_a_time() {
    let state = State::new(&Linux, Linux::config());
    let count = AtomicU32::new(0);
    state.with_pool(|pool| {
        pool.run(6, |_| {
            for _ in 0..20_000 {
                let _guard = state.critical_lock().lock(&state);
                count.store(count.load(Relaxed) + 1, Relaxed);
            }
        })
    });
    assert_eq!(count.into_inner(), 120_000);
}

#[test]
fn workers_round_as_the_primary_thread_does() {
    #[link(name = "m")]
    unsafe extern "C" {
        safe fn fegetround() -> i32;
        safe fn fesetround(mode: i32) -> i32;
    }
    let (state, nearest) = (State::new(&Linux, Config::new(8)), fegetround());
    state.with_pool(|pool| {
        let mut tried = 0;
        // The modes' numbers differ between processors, and others are refused.
        for mode in [nearest, 1, 2, 3, 0x400, 0x800, 0xc00, 1 << 22, 2 << 22, 3 << 22, nearest] {
            if fesetround(mode) == 0 && fegetround() == mode {
                let alike = AtomicU32::new(0);
                pool.run(7, |_| _ = alike.fetch_add((fegetround() == mode).into(), Relaxed));
                assert_eq!(alike.into_inner(), 7, "{mode:#x}");
                tried += 1;
            }
        }
        assert_eq!(tried, 5);
    });
}
