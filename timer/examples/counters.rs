//! Lists each counter of this machine with its rate, origin, resolution and the cost of a read.

use std::hint::black_box;

use timer::{Clock, Counter, mca};

/// The least nanoseconds for one read, of several tries.
fn cost(clock: &Clock, read: impl Fn(&Clock) -> u64) -> f64 {
    const READS: u32 = 10_000;
    let batch = |_| {
        let start = clock.nanos();
        (0..READS).for_each(|_| _ = black_box(read(clock)));
        clock.nanos() - start
    };
    (0..20).map(batch).min().unwrap_or(0) as f64 / f64::from(READS)
}

fn main() {
    println!("counter                rate  origin      resolution   ordered   relaxed  properties");
    for component in mca::COMPONENTS {
        let name = component.descriptor().component.name;
        let Some(clock) = component.open() else {
            println!("{name:<10} cannot be used here");
            continue;
        };
        let properties: Vec<_> = clock.counter().properties().iter_names().map(|p| p.0).collect();
        println!(
            "{name:<10} {:>16}  {:<11} {:>10?} {:>6.1} ns {:>6.1} ns  {}",
            clock.frequency().to_string(),
            format!("{:?}", clock.origin()),
            clock.resolution(),
            cost(&clock, Clock::nanos),
            cost(&clock, Clock::nanos_relaxed),
            properties.join(" ").to_lowercase(),
        );
    }
}
