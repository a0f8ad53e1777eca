//! A kernel that uses all five crates. Every core adds up some strips under 4 / (1 + x²), and sends
//! its sum to the first as a message. Then it runs the five programs of `bomp`'s examples.

#![no_std]

extern crate alloc;

mod heap;
#[path = "../../../bomp/runtime/examples/programs/mod.rs"]
mod programs;

use core::error::Error;
use core::time::Duration;

use bomp::{self as library, Parallel, Schedule, ScheduleKind};
use kernel::println;
use mpir_status::{Source, Status, Tag};
use pstat::{Detail, Module, Percent, Pid};
use spin::Once;
use ucs_config::{Config, Field, source, table};

table! {
    struct Settings("") {
        /// How many strips to add up.
        strips: u32 = Field::new("STRIPS", "100000"),
        /// How long to wait for a message.
        patience: Duration = Field::new("PATIENCE", "60s"),
    }
}

const MOST_RANKS: usize = 8;
const SUM: Tag = Tag::Value(1);

/// Room for one message from each rank.
#[derive(Default)]
struct Post([Once<(Tag, [u8; 8])>; MOST_RANKS]);

impl Post {
    fn send(&self, rank: u32, tag: Tag, bytes: [u8; 8]) {
        self.0[rank as usize].call_once(|| (tag, bytes));
    }

    /// A receive that runs out of time is cancelled.
    fn receive(
        &self,
        rank: u32,
        buffer: &mut [u8; 8],
        patience: Duration,
    ) -> Result<Status, mpir_status::Error> {
        let (mut status, deadline) = (Status::default(), kernel::clock().deadline(patience));
        while !self.0[rank as usize].is_completed() && !kernel::clock().has_passed(deadline) {}
        match self.0[rank as usize].get() {
            Some(&(tag, bytes)) => {
                *buffer = bytes;
                status.set_source(Source::Rank(rank))?;
                status.set_tag(tag)?;
                status.set_count(bytes.len() as u64)?;
            }
            None => status.set_cancelled(true),
        }
        Ok(status)
    }
}

fn integrate(settings: &Settings) -> Result<f64, mpir_status::Error> {
    let (post, result) = (Post::default(), Once::new());
    let width = 1.0 / f64::from(settings.strips);
    Parallel::new().threads(kernel::cores()).run(|thread| {
        let mut sum = 0.0;
        thread.for_each(
            0..settings.strips as usize,
            Schedule::new(ScheduleKind::Guided, 100),
            |_, strip| {
                let x = (strip as f64 + 0.5) * width;
                sum += 4.0 / (1.0 + x * x) * width;
            },
        );
        post.send(thread.index(), SUM, sum.to_le_bytes());
        if thread.index() == 0 {
            let add = |total, rank| {
                let mut bytes = [0; 8];
                let status = post.receive(rank, &mut bytes, settings.patience)?;
                println!(
                    "message from {:?}: {} bytes, cancelled: {}",
                    status.source(),
                    status.count(),
                    status.is_cancelled()
                );
                Ok(total + f64::from_le_bytes(bytes))
            };
            result.call_once(|| (0..thread.size()).try_fold(0.0, add));
        }
    });
    *result.wait()
}

fn report(error: impl Error) -> i32 {
    println!("error: {error}");
    1
}

fn run() -> Result<(), i32> {
    let mut settings = Config::<Settings>::new("PI_").map_err(report)?;
    settings.load(source::command_line(kernel::command_line())).map_err(report)?;

    let start = kernel::clock().now();
    let pi = integrate(&settings).map_err(report)?;
    let (time, rate) = (kernel::clock().now() - start, kernel::clock().frequency());
    println!("pi is {pi:.6} by {} strips, in {time:?} on a counter of {rate}", settings.strips);

    println!("{}", programs::report());

    println!("core  state     busy");
    for core in 0..kernel::cores() {
        let task = kernel::STATISTICS.process(Pid(core), Detail::empty()).map_err(report)?;
        let busy = Percent::of(task.cpu_time, task.sample_time).unwrap_or_default();
        println!("{core:>4}  {:<8} {busy:>5}%", task.state);
    }
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    run().err().unwrap_or(0)
}
