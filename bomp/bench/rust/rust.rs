//! The Rust interface beside its peers. Each has a thread for each processor, and results are checked.
//! With an argument, only the races whose titles contain it are run.

#![allow(clippy::duplicate_mod, reason = "one text is built on two libraries")]

extern crate alloc;

mod race;

use std::hint::black_box;
use std::time::Duration;

use race::{race, time};

/// The five programs, as jobs that take a size and return a function for one run.
macro_rules! jobs {
    ($library:ident) => {
        use std::hint::black_box;

        use programs::{blur, bodies, queens, sort, words};
        use $library as library;

        pub const JOBS: [fn(usize) -> super::Job; 5] = [
            |width| {
                let (image, mut blurred) = (blur::input(width), vec![0; width * width]);
                Box::new(move || {
                    blur::blur(&image, &mut blurred, width);
                    blurred[width * width / 2 + 1].into()
                })
            },
            |lines| {
                let text = words::input(lines);
                Box::new(move || words::count(&text)["w1"].into())
            },
            |count| {
                let (mut places, mut speeds) = bodies::input(count);
                Box::new(move || bodies::step(&mut places, &mut speeds))
            },
            |count| {
                let (input, mut records) = (sort::input(count), Vec::new());
                Box::new(move || {
                    records.clone_from(&input);
                    sort::sort(&mut records);
                    records[count / 3].0.into()
                })
            },
            |size| Box::new(move || queens::count(black_box(size as u32)).into()),
        ];
    };
}

#[path = "../../runtime/examples"]
mod ours {
    pub mod programs;
    jobs!(bomp);
}

#[path = "../../runtime/examples"]
mod theirs {
    pub mod programs;
    jobs!(rayon);
}

type Job = Box<dyn FnMut() -> f64 + Send>;

/// Each program, what its size counts, and a small and a large size. A small one takes one thread some tens
/// of microseconds, and a large one some milliseconds.
const SIZES: [(&str, &str, [usize; 2]); 5] = [
    ("image filter", "pixels square", [256, 4096]),
    ("word count", "lines", [50, 20_000]),
    ("n-body", "bodies", [64, 2048]),
    ("sort", "records", [2000, 1_000_000]),
    ("tree search", "queens", [8, 11]),
];

fn is_wanted(title: &str) -> bool {
    std::env::args()
        .skip(1)
        .find(|word| !word.starts_with('-'))
        .is_none_or(|word| title.contains(&word))
}

/// Returns the leads over rayon, as it is usually called and from within its pool, where it is at its best.
fn program(title: &str, mut ours: Job, mut theirs: Job) -> [f64; 2] {
    let (a, b) = (ours(), theirs());
    assert!((a - b).abs() <= a.abs() * 1e-9, "{title}: {a} and {b}");
    let theirs = std::sync::Mutex::new(theirs);
    let run = |count, job: &mut Job| time(count, || _ = black_box(job()));
    let on_rayon = |count| run(count, &mut theirs.lock().unwrap());
    let leads = race(
        title,
        &mut [
            ("bomp", &mut |count| run(count, &mut ours)),
            ("rayon", &mut |count| on_rayon(count)),
            ("rayon, from within its pool", &mut |count| rayon::scope(|_| on_rayon(count))),
        ],
    );
    [leads[1], leads[2]]
}

fn programs() {
    assert_eq!(ours::programs::report(), theirs::programs::report());
    for (scale, which) in ["small", "large"].into_iter().zip(0..) {
        let mut leads = Vec::new();
        for (index, (name, unit, sizes)) in SIZES.into_iter().enumerate() {
            let (size, title) = (sizes[which], format!("{name}, {scale}: {} {unit}", sizes[which]));
            if is_wanted(&title) {
                leads.push(program(&title, ours::JOBS[index](size), theirs::JOBS[index](size)));
            }
        }
        if leads.len() == SIZES.len() {
            let mean = |peer: usize| leads.iter().map(|lead| lead[peer]).product::<f64>().powf(0.2);
            println!(
                "geometric mean, {scale}: {:.2}x, and {:.2}x from within the pool\n",
                mean(0),
                mean(1)
            );
        }
    }
}

fn step(item: &mut f64) {
    *item = (*item * 1.5 + 1.0).sqrt();
}

/// fork_union at its fastest, with one call for each thread's slice. Its threads never sleep, so its pool
/// lasts for one turn.
fn on_fork_union(count: u64, items: &mut [f64]) -> Duration {
    let mut pool = fork_union::spawn(bomp::current_num_threads());
    let (first, length) = (fork_union::SyncMutPtr::new(items.as_mut_ptr()), items.len());
    time(count, || {
        fork_union::for_slices(&mut pool, length, |prong, length| {
            // SAFETY: each thread is given a different range of the items, which are borrowed.
            let own = unsafe {
                std::slice::from_raw_parts_mut(first.as_ptr().add(prong.task_index), length)
            };
            own.iter_mut().for_each(step);
        });
    })
}

fn on_bomp(items: &mut [f64]) {
    use bomp::prelude::*;
    items.par_iter_mut().for_each(step);
}

fn on_rayon(items: &mut [f64]) {
    use rayon::prelude::*;
    items.par_iter_mut().for_each(step);
}

fn on_orx(items: &mut [f64]) {
    use orx_parallel::{IntoParIter, Par, Runner};
    items.into_par().runner(Runner::fixed_with_pool(bomp::Parallel::new())).for_each(step);
}

fn a_loop(length: usize) {
    let title = format!("a loop over {length} items");
    if !is_wanted(&title) {
        return;
    }
    let mut all = [(); 6].map(|()| vec![1.0; length]);
    let [a, b, c, d, e, f] = &mut all;
    race(
        &title,
        &mut [
            ("bomp", &mut |count| time(count, || on_bomp(a))),
            ("rayon", &mut |count| time(count, || on_rayon(b))),
            ("rayon, from within its pool", &mut |count| {
                rayon::scope(|_| time(count, || on_rayon(c)))
            }),
            ("fork_union, by slices", &mut |count| on_fork_union(count, d)),
            ("fork_union, by items", &mut |count| {
                let mut pool = fork_union::spawn(bomp::current_num_threads());
                time(count, || fork_union::for_each_prong_mut(&mut pool, e, |item, _| step(item)))
            }),
            ("orx-parallel on bomp's threads", &mut |count| time(count, || on_orx(f))),
        ],
    );
    // The step's fixed point.
    assert!(all.iter().flatten().all(|item| (item - 2.0).abs() < 1e-9));
}

fn main() {
    race::warm_up();
    programs();
    [1000, 1_000_000].into_iter().for_each(a_loop);
}
