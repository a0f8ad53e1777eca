//! How the transfers of each construct grow with the team, on two sockets. It prints a table, and with
//! `KEEL_PROFILE` set, where the largest team waited for lines.

use std::cell::Cell;
use std::ffi::c_void;

use bomp::__private::reduction;
use bomp::__private::{
    Clauses, Closure, Loop, Member, Order, Region, Space, current, loops, parallel, task,
};
use bomp::backend::__private::sync;
use bomp::backend::{ScheduleKind, WaitPolicy};
use bomp_simulation::{NEAR, PROCESSORS, busy, now, run, set_socket_size, take_profile, traffic};

const SIZES: [u32; 4] = [4, 16, 64, 256];
const REPEATS: u64 = 4;
/// Nanoseconds of a task that the rest of the team waits for.
const LONG: u64 = 100_000;

fn region(threads: u32, mut body: &dyn Fn(&'static Member)) {
    unsafe extern "C" fn call(body: *mut c_void) {
        // SAFETY: it is the reference below, which lasts until the region ends.
        unsafe { (*body.cast::<&dyn Fn(&'static Member)>())(current()) }
    }
    // SAFETY: simulated threads run one at a time.
    let size =
        unsafe { parallel::run(current(), &Region::new(call, (&raw mut body).cast(), threads)) };
    assert_eq!(size, threads);
}

thread_local!(static DONE: Cell<u64> = const { Cell::new(0) });

fn spawn(member: &Member, mut nanos: u64, priority: u32) {
    unsafe extern "C" fn work(nanos: *mut c_void) {
        // SAFETY: it is a copy of the number below.
        busy(unsafe { *nanos.cast() });
        DONE.set(DONE.get() + 1);
    }
    // SAFETY: the body takes that number.
    let closure = unsafe { Closure::new(work, (&raw mut nanos).cast(), 8, 8) };
    match priority {
        0 => task::spawn_plain(member, closure),
        _ => task::spawn(member, closure, &Clauses { priority, ..Clauses::default() }),
    }
}

/// What one repetition costs.
#[derive(Clone, Copy, Debug)]
struct Cost {
    /// Its time, in that of a transfer within a socket.
    path: f64,
    transfers: f64,
    far: f64,
}

/// `repeat` does a thing so many times. The difference between two counts leaves out its set-up.
fn cost(work: u64, repeat: impl Fn(u64)) -> Cost {
    let [_, few, many] = [2, 1, 1 + REPEATS].map(|count| {
        let (start, before) = (now(), traffic());
        repeat(count);
        let after = traffic();
        [now() - start - count * work, after.transfers - before.transfers, after.far - before.far]
    });
    let [time, transfers, far] =
        [0, 1, 2].map(|index| (many[index] as f64 - few[index] as f64) / REPEATS as f64);
    Cost { path: time / NEAR as f64, transfers, far }
}

fn empty_region(threads: u32) -> Cost {
    cost(0, |count| (0..count).for_each(|_| region(threads, &|_| {})))
}

fn barrier(threads: u32) -> Cost {
    cost(0, |count| {
        region(threads, &|member| (0..count).for_each(|_| assert!(parallel::barrier(member))))
    })
}

/// As Clang's code has the runtime make it. GCC's makes its own, with an atomic update from each thread.
fn reduction(threads: u32) -> Cost {
    cost(0, |count| {
        region(threads, &|member| {
            for _ in 0..count {
                let sum = sync::Cell::new(1_u32);
                let add = |other: *mut c_void| {
                    // SAFETY: it is another thread's sum, which lasts until the barrier.
                    let other = unsafe { &*other.cast::<sync::Cell<u32>>() };
                    sum.set(sum.get() + other.get());
                };
                reduction::combine(member, std::ptr::from_ref(&sum).cast_mut().cast(), true, &add);
                parallel::barrier(member);
                assert!(member.index() != 0 || sum.get() == threads);
            }
        });
    })
}

/// With a chunk for each thread, so that it is all start and end.
fn dynamic_loop(threads: u32) -> Cost {
    let space = Space::up_to(threads.into());
    let construct =
        Loop { space, kind: Some(ScheduleKind::Dynamic), chunk: 1, order: Order::Monotonic };
    cost(0, |count| {
        let chunks = Cell::new(0);
        region(threads, &|member| {
            for _ in 0..count {
                loops::begin(member, &construct);
                while loops::next(member).is_some() {
                    chunks.set(chunks.get() + 1);
                }
                loops::end(member);
                parallel::barrier(member);
            }
        });
        assert_eq!(chunks.get(), count * u64::from(threads));
    })
}

/// Every thread makes a task, and then all wait for the one that is long.
fn idle_task_wait(threads: u32) -> Cost {
    cost(LONG, |count| {
        DONE.set(0);
        for _ in 0..count {
            region(threads, &|member| {
                spawn(member, if member.index() == threads / 2 { LONG } else { 0 }, 0)
            });
        }
        assert_eq!(DONE.get(), count * u64::from(threads));
    })
}

/// One thread makes a long task for each, when the others have had time to fall idle.
fn burst_of_tasks<const PRIORITY: u32>(threads: u32) -> Cost {
    cost(LONG + LONG / 2, |count| {
        DONE.set(0);
        for _ in 0..count {
            region(threads, &|member| {
                if member.index() == 0 {
                    busy(LONG / 2);
                    (0..threads).for_each(|_| spawn(member, LONG, PRIORITY));
                }
            });
        }
        assert_eq!(DONE.get(), count * u64::from(threads));
    })
}

enum Growth {
    /// The longest path grows as the logarithm of the team, and transfers in all linearly.
    Logarithmic,
    /// Only the second.
    Linear,
    /// Before each sleep a thread looks at every deque that has tasks, so transfers grow somewhat faster.
    NearlyLinear,
}

#[allow(clippy::type_complexity)]
const ROWS: [(&str, fn(u32) -> Cost, WaitPolicy, Growth); 11] = [
    ("region", empty_region, WaitPolicy::Balanced, Growth::Logarithmic),
    ("barrier", barrier, WaitPolicy::Balanced, Growth::Logarithmic),
    ("reduction and its barrier", reduction, WaitPolicy::Balanced, Growth::Logarithmic),
    ("short `dynamic` loop", dynamic_loop, WaitPolicy::Balanced, Growth::Linear),
    ("idle task wait", idle_task_wait, WaitPolicy::Balanced, Growth::Linear),
    ("burst of tasks", burst_of_tasks::<0>, WaitPolicy::Balanced, Growth::Linear),
    ("burst of tasks with priorities", burst_of_tasks::<1>, WaitPolicy::Balanced, Growth::Linear),
    ("region, asleep", empty_region, WaitPolicy::Passive, Growth::Logarithmic),
    ("barrier, asleep", barrier, WaitPolicy::Passive, Growth::Logarithmic),
    ("idle task wait, asleep", idle_task_wait, WaitPolicy::Passive, Growth::NearlyLinear),
    ("burst of tasks, asleep", burst_of_tasks::<0>, WaitPolicy::Passive, Growth::NearlyLinear),
];

#[test]
fn paths_grow_as_the_logarithm_of_the_team_and_transfers_linearly() {
    run(|| {
        let columns = SIZES.map(|threads| {
            set_socket_size(threads as usize / 2);
            ROWS.map(|(name, measure, policy, _)| {
                bomp::state().unwrap().control(|device, _| device.wait_policy = policy);
                let (cost, profile) = (measure(threads), take_profile());
                if threads == PROCESSORS && std::env::var_os("KEEL_PROFILE").is_some() {
                    println!("{name}\n{profile}");
                }
                cost
            })
        });
        println!(
            "| Longest path / transfers / those between sockets | {} |",
            SIZES.map(|size| size.to_string()).join(" | ")
        );
        let rows = Vec::from_iter((0..ROWS.len()).map(|row| columns.map(|column| column[row])));
        for ((name, ..), costs) in ROWS.iter().zip(&rows) {
            let cells = costs.map(|Cost { path, transfers, far }| {
                format!("{path:.0} / {transfers:.0} / {far:.0}")
            });
            println!("| {name} | {} |", cells.join(" | "));
        }
        for ((name, .., growth), [_, small, middle, large]) in ROWS.iter().zip(&rows) {
            assert!(small.transfers > 0.0, "no access was seen: this needs `--cfg simulation`");
            assert!(middle.transfers.min(large.transfers) > 0.0, "{name}: its runs differ widely");
            // From 16 threads to 256 the logarithm doubles, and a square would be 16 times as much for each.
            let for_each = large.transfers / small.transfers / 16.0;
            // A team of 16 is one group, which has no other to look at.
            let beyond_one_group = large.transfers / middle.transfers / 4.0;
            match growth {
                Growth::Logarithmic => {
                    assert!(for_each < 1.5 && large.path < 2.5 * small.path, "{name}")
                }
                Growth::Linear => assert!(for_each < 1.5 && beyond_one_group < 1.15, "{name}"),
                Growth::NearlyLinear => assert!(for_each < 5.0, "{name}"),
            }
        }
    });
}
