//! Measures rivals in turn within one run, so that the machine's drift hits them all alike.
//!
//! A published package cannot depend on this one. Its `benches/interleave/mod.rs` is a symbolic
//! link to this file, which `cargo package` copies, and its benchmarks say `mod interleave;`. So
//! this stays one file, and uses only `std`.

#![allow(dead_code, reason = "a benchmark uses only a part")]

use std::time::{Duration, Instant};

/// Rounds that [`compare`] takes the median of.
const ROUNDS: usize = 31;
/// Long enough to hide the clock's cost, short enough that rivals share the machine's mood.
const SLICE: Duration = Duration::from_millis(4);

/// A name, and a function that does the measured operation the given number of times.
pub type Rival<'a> = (&'a str, &'a mut dyn FnMut(u64));

/// Prints and returns each rival's median nanoseconds per operation. Ratios are to the first.
pub fn compare(title: &str, rivals: &mut [Rival<'_>]) -> Vec<f64> {
    let counts: Vec<u64> = rivals.iter_mut().map(|rival| fill_slice(rival.1)).collect();
    let mut samples = vec![Vec::new(); rivals.len()];
    for round in 0..ROUNDS {
        for turn in 0..rivals.len() {
            let index = (round + turn) % rivals.len();
            let elapsed = time(rivals[index].1, counts[index]);
            samples[index].push(elapsed.as_secs_f64() * 1e9 / counts[index] as f64);
        }
    }
    let medians: Vec<f64> = samples.iter_mut().map(|runs| median(runs)).collect();
    println!("{title}");
    for ((name, _), nanos) in rivals.iter().zip(&medians) {
        println!("  {name:<32} {nanos:>12.2} ns {:>8.2}x", nanos / medians[0]);
    }
    medians
}

/// Sorts the samples and returns the middle one.
///
/// # Panics
///
/// If there are none.
pub fn median(samples: &mut [f64]) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

fn fill_slice(run: &mut dyn FnMut(u64)) -> u64 {
    run(1);
    (0..40)
        .map(|shift| 1 << shift)
        .find(|&count| time(run, count) >= SLICE)
        .expect("the operation takes no time: it was optimised away")
}

fn time(run: &mut dyn FnMut(u64), count: u64) -> Duration {
    let start = Instant::now();
    run(count);
    start.elapsed()
}
