//! `taskloop`: splitting a loop into tasks.

use core::ops::Range;

/// How a `taskloop` is split.
#[derive(Clone, Copy, Debug)]
pub enum Grain {
    /// Into this many tasks.
    Tasks(u64),
    /// Into tasks of at least this many iterations, and fewer than twice as many.
    AtLeast(u64),
    /// Into tasks of exactly this many iterations, but for the last.
    Exactly(u64),
}

/// The iterations of each task of a loop of `count`.
pub fn split(count: u64, grain: Grain) -> impl Iterator<Item = Range<u64>> {
    let evenly = |tasks: u64| {
        let tasks = tasks.min(count).max(1);
        (count / tasks, count % tasks)
    };
    let (length, mut longer) = match grain {
        Grain::Tasks(tasks) => evenly(tasks),
        Grain::AtLeast(iterations) => evenly(count / iterations.max(1)),
        Grain::Exactly(iterations) => (iterations.max(1), 0),
    };
    let mut next = 0;
    core::iter::from_fn(move || {
        let start = next;
        next += (length + u64::from(longer != 0)).min(count - start);
        longer = longer.saturating_sub(1);
        (start < count).then_some(start..next)
    })
}
