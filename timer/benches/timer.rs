//! The cost of a read and of starting up, and the error of the rate.

mod interleave;

use std::hint::black_box;
use std::time::{Duration, Instant};

use interleave::{compare, median};
use timer::Clock;

fn repeat<T>(read: impl Fn() -> T) -> impl FnMut(u64) {
    move |count| (0..count).for_each(|_| _ = black_box(read()))
}

/// Both clocks at one moment: the tightest of several brackets.
fn together(clock: &Clock, epoch: Instant) -> (f64, f64) {
    let bracket = |_| {
        let (before, system, after) = (clock.nanos(), epoch.elapsed(), clock.nanos());
        (after - before, before.midpoint(after), system)
    };
    let (_, own, system) = (0..100).map(bracket).min().expect("there are brackets");
    (own as f64, system.as_nanos() as f64)
}

fn main() -> Result<(), timer::Error> {
    let clock = Clock::detect()?;
    #[cfg(target_arch = "x86_64")]
    {
        use timer::Counter;
        let (quanta, bare) = (quanta::Clock::new(), timer::counter::Tsc::synchronized());
        compare(
            "relaxed read",
            &mut [
                ("quanta", &mut repeat(|| quanta.now())),
                ("timer", &mut repeat(|| clock.nanos_relaxed())),
                ("the bare instruction", &mut repeat(|| bare.read_relaxed())),
            ],
        );
        compare(
            "Instant::now()",
            &mut [
                ("quanta", &mut repeat(quanta::Instant::now)),
                ("timer", &mut repeat(timer::Instant::now)),
            ],
        );
    }
    compare(
        "ordered read",
        &mut [
            ("std::time::Instant", &mut repeat(Instant::now)),
            ("timer", &mut repeat(|| clock.nanos())),
            ("timer, Instant::now_ordered()", &mut repeat(timer::Instant::now_ordered)),
        ],
    );

    let epoch = Instant::now();
    let (mut start_ups, mut clocks) = (Vec::new(), Vec::new());
    for _ in 0..31 {
        let start = Instant::now();
        let clock = Clock::detect()?;
        start_ups.push(start.elapsed().as_secs_f64() * 1e3);
        clocks.push((clock, together(&clock, epoch)));
    }
    std::thread::sleep(Duration::from_secs(2));
    let error = |(clock, (own, system)): &(Clock, (f64, f64))| {
        let now = together(clock, epoch);
        ((now.0 - own) / (now.1 - system) - 1.0).abs() * 1e6
    };
    let mut errors: Vec<f64> = clocks.iter().map(error).collect();
    println!("start-up: {:.2} ms", median(&mut start_ups));
    println!(
        "error of the rate: median {:.2} ppm, worst {:.2} ppm",
        median(&mut errors),
        errors[30]
    );
    Ok(())
}
