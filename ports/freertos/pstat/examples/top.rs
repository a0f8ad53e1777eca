//! A library that gives firmware in C one function, `top`, which prints the tasks and the heap.

#![no_std]

use core::ffi::c_int;
use core::fmt::{self, Write};
use core::num::NonZeroU64;

use pstat::{Bytes, Detail, Error, Memory, Module, Pid};
use pstat_freertos::{Config, FreeRtos};

unsafe extern "C" {
    safe fn putchar(character: c_int) -> c_int;
    safe fn abort() -> !;
    safe fn xPortGetFreeHeapSize() -> usize;
}

struct Console;

impl Write for Console {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.bytes().for_each(|byte| _ = putchar(byte.into()));
        Ok(())
    }
}

fn heap() -> Memory {
    let mut memory = Memory::default();
    memory.free = Some(Bytes(xPortGetFreeHeapSize() as u64));
    memory
}

fn print(config: Config) -> Result<(), Error> {
    let module = FreeRtos::init(config)?;
    let mut outcome = Ok(());
    module.pids(&mut |pid @ Pid(number)| {
        outcome = outcome.and(module.threads(pid, Detail::empty(), &mut |task| {
            let (priority, millis) = (task.priority.unwrap_or(0), task.cpu_time.as_millis() as u64);
            let _ =
                writeln!(Console, "{number} {} {} {priority} {millis} ms", task.name, task.state);
        }));
    })?;
    let node = module.node()?;
    let (free, millis) =
        (node.memory.free.unwrap_or_default().0, node.sample_time.as_millis() as u64);
    let _ = writeln!(Console, "{free} bytes free at {millis} ms");
    outcome
}

/// `counter_hz` is the rate of the kernel's run-time counter.
#[unsafe(no_mangle)]
extern "C" fn top(counter_hz: u32) {
    let hz = NonZeroU64::new(counter_hz.into()).unwrap_or(NonZeroU64::MIN);
    if let Err(error) = print(Config::new(hz).memory(heap)) {
        let _ = writeln!(Console, "top: {error}");
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    abort()
}
