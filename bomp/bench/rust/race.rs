//! Timing rivals whose threads spin when they are idle, and so must not overlap.

use std::time::{Duration, Instant};

const ROUNDS: usize = 31;
const SLICE: Duration = Duration::from_millis(4);
/// Longer than the threads of any rival stay awake. The caller spins through it: on an idle machine, the
/// kernel may wake all threads on one processor and leave them there.
const REST: Duration = Duration::from_millis(4);

/// A name, and a function that times the operation so many times over.
pub type Rival<'a> = (&'a str, &'a mut dyn FnMut(u64) -> Duration);

fn spin_for(time: Duration) {
    let start = Instant::now();
    while start.elapsed() < time {}
}

/// Keeps every processor busy for a while, for the same reason.
pub fn warm_up() {
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| spin_for(Duration::from_secs(1)));
        }
    });
}

/// Times an operation, after enough calls to wake its threads and fill its caches.
pub fn time(count: u64, mut operation: impl FnMut()) -> Duration {
    (0..count.div_ceil(4)).for_each(|_| operation());
    let start = Instant::now();
    (0..count).for_each(|_| operation());
    start.elapsed()
}

/// Prints each rival's median time, and returns the ratio of each to the first. Those ratios are the
/// medians of those within a round, as the machine changes speed between rounds.
pub fn race(title: &str, rivals: &mut [Rival<'_>]) -> Vec<f64> {
    let fill = |(_, run): &mut Rival<'_>| {
        (0..40).map(|shift| 1 << shift).find(|&count| run(count) >= SLICE)
    };
    let counts: Vec<u64> =
        rivals.iter_mut().map(|rival| fill(rival).expect("it was optimised away")).collect();
    let mut samples = vec![Vec::new(); rivals.len()];
    for round in 0..ROUNDS {
        for index in
            (0..rivals.len()).map(|turn| (round + turn) % samples.len()).collect::<Vec<_>>()
        {
            spin_for(REST);
            samples[index]
                .push(rivals[index].1(counts[index]).as_secs_f64() * 1e6 / counts[index] as f64);
        }
    }
    println!("{title}");
    let report = |((name, _), own): (&Rival<'_>, &Vec<f64>)| {
        let mut ratios: Vec<f64> =
            own.iter().zip(&samples[0]).map(|(own, first)| own / first).collect();
        let (micros, ratio) =
            (interleave::median(&mut own.clone()), interleave::median(&mut ratios));
        let (low, high) = (ratios[ROUNDS / 4], ratios[3 * ROUNDS / 4]);
        println!("  {name:<32} {micros:>12.2} µs {ratio:>7.2}x  (quartiles {low:.2}, {high:.2})");
        ratio
    };
    rivals.iter().zip(&samples).map(report).collect()
}
