//! Starting QEMU's `mps2-an386`, its faults and its log. Threads use the process stack, so that a fault has its own.

use core::arch::global_asm;

use semihosting::io::Write;
use spin::Mutex;
use timer::{Clock, Frequency};

use crate::cpu::{Counter, THREAD_POINTER, register};
use crate::linker::symbol;
use crate::machine::{MACHINE, Machine};
use crate::{console, program};

const HERTZ: u64 = 25_000_000;

// The emulator has loaded the image's data, and zeroed the rest.
global_asm!(
    ".pushsection .text.start, \"ax\"
    .word __fault_stack, _start
    .rept 13
        .word _fault
    .endr
    .word {tick}
    .globl _start, __aeabi_read_tp
    .thumb_func
    _start:
        ldr r0, =0xe000ed88 @ Floating point on.
        ldr r1, =0xf << 20
        str r1, [r0]
        ldr r0, =__boot_stack
        msr psp, r0
        movs r0, 2
        msr control, r0
        isb
        b {first}
    .thumb_func
    _fault:
        mrs r0, psp
        b {fault}
    .thumb_func
    __aeabi_read_tp:
        ldr r0, ={pointer}
        ldr r0, [r0]
        bx lr
    .ltorg
    .popsection",
    first = sym first,
    fault = sym fault,
    tick = sym tick,
    pointer = sym THREAD_POINTER,
);

extern "C" fn first() -> ! {
    // SAFETY: this is the only use of the timer.
    let counter = unsafe { Counter::enable(1 << 24, true) };
    let clock =
        counter.and_then(|counter| Clock::with_frequency(counter, Frequency::from_hz(HERTZ)?));
    let memory = symbol!(__image_end)..symbol!(__memory_end);
    program::boot(
        Machine { cores: 1, clock: clock.expect("the timer's rate is wrong"), memory },
        || {},
    )
}

extern "C" fn tick() {
    MACHINE.get().map(|machine| machine.clock.ticks());
}

extern "C" fn fault(stack: usize) -> ! {
    /// Only the guard is protected, so these flags of the fault status can mean nothing else.
    const PROTECTION_FAULTS: usize = 0x3a;
    // SAFETY: it is the fault status register.
    match unsafe { register(0xe000_ed28).read_volatile() } {
        status if status & PROTECTION_FAULTS != 0 => console::fail(format_args!("stack overflow")),
        status => console::fail(format_args!(
            "trap: fault status {status:#x} with the stack at {stack:#x}"
        )),
    }
}

timer::defmt_timestamp!(MACHINE.get().map(|machine| &machine.clock));

/// Writes `defmt`'s frames to the file of that name.
#[defmt::global_logger]
struct Logger;

static LOG: Mutex<(defmt::Encoder, Option<semihosting::fs::File>)> =
    Mutex::new((defmt::Encoder::new(), None));

fn encode(step: impl FnOnce(&mut defmt::Encoder, &mut dyn FnMut(&[u8]))) {
    let (encoder, file) = &mut *LOG.lock();
    *file = file.take().or_else(|| semihosting::fs::File::create(c"defmt").ok());
    step(encoder, &mut |bytes| _ = file.as_mut().map(|file| file.write_all(bytes)));
}

// SAFETY: no interrupt logs, and threads do not switch while they do, so frames never overlap.
unsafe impl defmt::Logger for Logger {
    fn acquire() {
        encode(|encoder, sink| encoder.start_frame(sink));
    }

    unsafe fn flush() {}

    unsafe fn release() {
        encode(|encoder, sink| encoder.end_frame(sink));
    }

    unsafe fn write(bytes: &[u8]) {
        encode(|encoder, sink| encoder.write(bytes, sink));
    }
}
