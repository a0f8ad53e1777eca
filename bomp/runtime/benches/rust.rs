//! The Rust interface beside rayon. Each has its default threads, and checks its result.

mod interleave;

use std::hint::black_box;

use bomp::Parallel;
use interleave::compare;
use rayon::prelude::*;

fn step(item: &mut f64) {
    *item = (*item * 1.5 + 1.0).sqrt();
}

fn race(title: &str, mut ours: impl FnMut(), mut theirs: impl FnMut()) {
    let mut ours = |count| (0..count).for_each(|_| ours());
    let mut theirs = |count| (0..count).for_each(|_| theirs());
    compare(title, &mut [("bomp", &mut ours), ("rayon", &mut theirs)]);
}

fn loops(title: &str, length: usize) {
    let (mut a, mut b) = (vec![2.0; length], vec![2.0; length]);
    let ours = || Parallel::new().for_each_mut(&mut a, |_, item| step(item));
    race(title, ours, || b.par_iter_mut().for_each(step));
    assert_eq!(a, b);
}

macro_rules! trees {
    ($($name:ident: $library:ident),*) => {$(
        /// The ways to finish placing queens, with a task for each half of the free squares.
        fn $name(rows: u32, [columns, left, right]: [u32; 3], free: u32) -> u32 {
            let (square, rest) = (free & free.wrapping_neg(), free & free.wrapping_sub(1));
            let next = [columns | square, (left | square) << 1, (right | square) >> 1];
            match (free, rows) {
                (0, _) => 0,
                (_, 1) => 1,
                _ => {
                    let below = || $name(rows - 1, next, !(next[0] | next[1] | next[2]) & BOARD);
                    let (a, b) = $library::join(below, || $name(rows, [columns, left, right], rest));
                    a + b
                }
            }
        }
    )*};
}

const QUEENS: u32 = 10;
const BOARD: u32 = (1 << QUEENS) - 1;
trees!(with_bomp: bomp, with_rayon: rayon);

fn main() {
    loops("short loop, of 1,000 items", 1000);
    // Rayon is at its best when its loops start from one of its own threads.
    let mut items = (vec![2.0; 1000], vec![2.0; 1000]);
    let mut ours = |count| {
        (0..count).for_each(|_| Parallel::new().for_each_mut(&mut items.0, |_, item| step(item)))
    };
    let mut theirs =
        |count| rayon::scope(|_| (0..count).for_each(|_| items.1.par_iter_mut().for_each(step)));
    compare("the same, from within the pool", &mut [("bomp", &mut ours), ("rayon", &mut theirs)]);
    loops("long loop, of 1,000,000 items", 1_000_000);
    race(
        "task tree, 10 queens",
        || assert_eq!(Parallel::new().single(|| with_bomp(black_box(QUEENS), [0; 3], BOARD)), 724),
        || assert_eq!(with_rayon(black_box(QUEENS), [0; 3], BOARD), 724),
    );
}
