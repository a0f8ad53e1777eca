//! QEMU's `mps2-an386`: one Cortex-M4. Threads use the process stack, so that a fault has its own.

use core::arch::{asm, global_asm};
use core::ops::Range;
use core::ptr;
use core::sync::atomic::{AtomicUsize, Ordering};

use semihosting::io::Write;
use spin::Mutex;
pub(crate) use timer::counter::SysTick as Counter;
use timer::{Clock, Frequency};

use crate::{MACHINE, Machine, host, libc, symbol};

pub(crate) const MOST_CORES: usize = 1;
pub(crate) const MAIN_STACK: usize = 512 << 10;
pub(crate) const WORKER_STACK: usize = 64 << 10;
const HERTZ: u64 = 25_000_000;
/// The memory protection unit forbids so much below the running thread's stack.
const GUARD: usize = 8 << 10;

static THREAD_POINTER: AtomicUsize = AtomicUsize::new(0);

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
    crate::boot(
        Machine { cores: 1, clock: clock.expect("the timer's rate is wrong"), memory },
        || {},
    )
}

extern "C" fn tick() {
    MACHINE.get().map(|machine| machine.clock.ticks());
}

fn register(address: usize) -> *mut usize {
    ptr::with_exposed_provenance_mut(address)
}

extern "C" fn fault(stack: usize) -> ! {
    /// Only the guard is protected, so these flags of the fault status can mean nothing else.
    const PROTECTION_FAULTS: usize = 0x3a;
    // SAFETY: it is the fault status register.
    match unsafe { register(0xe000_ed28).read_volatile() } {
        status if status & PROTECTION_FAULTS != 0 => host::fail(format_args!("stack overflow")),
        status => {
            host::fail(format_args!("trap: fault status {status:#x} with the stack at {stack:#x}"))
        }
    }
}

pub(crate) fn guarded_memory(size: usize) -> Option<Range<usize>> {
    let start = libc::take_top(size.checked_add(GUARD)?, GUARD)? + GUARD;
    Some(start..start + size)
}

pub(crate) fn core() -> u32 {
    0
}

pub(crate) fn enter_thread(stack: Range<usize>) {
    const REGION_ZERO: usize = 1 << 4;
    const ON_WITH_DEFAULT_MAP: usize = 0b101;
    THREAD_POINTER.store(stack.end - symbol!(__tls_offset), Ordering::Relaxed);
    // SAFETY: these are the protection unit's base, size and control, and nothing uses the guard.
    unsafe {
        register(0xe000_ed9c).write_volatile((stack.start - GUARD) | REGION_ZERO);
        register(0xe000_eda0).write_volatile((GUARD.ilog2() as usize - 1) << 1 | 1);
        register(0xe000_ed94).write_volatile(ON_WITH_DEFAULT_MAP);
        asm!("dsb", "isb");
    }
}

/// The timer is the clock, so a halt with a time-out returns at once.
pub(crate) fn halt(ticks: Option<u64>) {
    if ticks.is_none() {
        cortex_m::asm::wfi();
    }
}

pub(crate) fn wake(_: u32) {}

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
