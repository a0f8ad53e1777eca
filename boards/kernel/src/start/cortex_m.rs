//! Starting a Cortex-M, its faults and its log. Threads use the process stack, so that a fault has its own.
//!
//! A thread cannot be switched out from within a handler. So the handler of an interrupt returns to
//! `_preempted` in the thread's stead, below the frame in which the processor has saved its registers. When
//! the thread has had its next turn, an `svc` returns through that frame.

use core::arch::global_asm;

use critical_section::RestoreState;
use semihosting::io::Write;
use spin::Mutex;
use timer::{Clock, Frequency};

use crate::cpu::register::{self, get, put};
use crate::cpu::{self, Counter, PRIORITY, THREAD_POINTERS, board};
use crate::linker::symbol;
use crate::machine::{MACHINE, Machine};
use crate::program;

/// Each core has so much at the top of memory: half for handlers, and below that half to schedule on.
const CORE_STACKS: usize = 32 << 10;

global_asm!(
    ".pushsection .text.start, \"ax\"
    .word __memory_end, _start
    .rept 9
        .word _fault
    .endr
    .word _resume, _fault, _fault, _fault
    .rept 49
        .word _interrupt
    .endr

    .macro core_number
        ldr r0, ={identity}
        .if {identity}
            ldr r0, [r0]
        .endif
    .endm
    .globl _start, __aeabi_read_tp
    .thumb_func
    _start:
        movs r0, {priority}
        msr basepri, r0
        ldr r0, =0xe000ed88 @ Floating point on, if there is any.
        ldr r1, =0xf << 20
        str r1, [r0]
        core_number
        ldr r1, =__memory_end
        ldr r2, ={core_stacks}
        mls r1, r0, r2, r1
        msr msp, r1
        sub r1, r1, r2, lsr #1
        msr psp, r1
        movs r1, 2
        msr control, r1
        dsb
        isb
        cbnz r0, 2f
        ldr r1, =__data_start
        ldr r2, =__data_image
        ldr r3, =__bss_start
        ldr r4, =__image_end
    1:  cmp r1, r3
        ite lo
        ldrlo r5, [r2], 4
        movhs r5, 0
        str r5, [r1], 4
        cmp r1, r4
        blo 1b
    2:  b {start}

    .thumb_func
    _fault:
        mrs r0, psp
        b {fault}

    .thumb_func
    _interrupt:
        movs r0, {priority}
        msr basepri, r0
        mrs r0, psp
        sub r1, r0, 32
        msr psp, r1
        strd r0, lr, [r1]
        ldr r2, =3f
        mov r3, 1 << 24
        strd r2, r3, [r1, 24]
        orr lr, lr, 16 @ This frame has no floating point.
        bx lr
    3: _preempted:
        push {{r0, r1}}
        bl {interrupted}
        pop {{r0, r1}}
        svc 0
    .thumb_func
    _resume:
        mrs r2, psp
        ldrd r0, r1, [r2]
        msr psp, r0
        movs r0, 0
        msr basepri, r0
        bx r1

    .thumb_func
    __aeabi_read_tp:
        core_number
        ldr r12, ={pointers}
        ldr r0, [r12, r0, lsl #2]
        bx lr
    .ltorg
    .popsection",
    start = sym start,
    fault = sym fault,
    interrupted = sym program::interrupted,
    pointers = sym THREAD_POINTERS,
    identity = const board::IDENTITY,
    priority = const PRIORITY,
    core_stacks = const CORE_STACKS,
);

extern "C" fn start(core: u32) -> ! {
    put(register::HANDLER_PRIORITIES, PRIORITY << 24);
    board::set_up(PRIORITY);
    if core != 0 {
        program::serve();
    }
    let clock =
        Frequency::from_hz(board::HERTZ).and_then(|rate| Clock::with_frequency(Counter, rate));
    let memory = symbol!(__image_end)..symbol!(__memory_end) - cpu::MOST_CORES * CORE_STACKS;
    let (cores, clock) = (cpu::MOST_CORES as u32, clock.expect("the counter's rate is wrong"));
    program::boot(Machine { cores, clock, memory }, board::start_others)
}

extern "C" fn fault(frame: usize) -> ! {
    /// There was no room to save the registers, or the stack pointer passed its limit.
    const NO_STACK: usize = 1 << 4 | 1 << 5 | 1 << 12 | 1 << 20;
    const HAS_ADDRESS: usize = 1 << 7;
    let (status, address) = (get(register::FAULT_STATUS), get(register::FAULT_ADDRESS));
    // In this handler the protection unit is off.
    let instruction = if status & NO_STACK == 0 { get(frame + 24) } else { 0 };
    let is_guard = (symbol!(__image_end)..symbol!(__memory_end)).contains(&address);
    if status & NO_STACK != 0 || status & HAS_ADDRESS != 0 && is_guard {
        program::trapped(format_args!("stack overflow"), instruction)
    } else if status & HAS_ADDRESS != 0 {
        program::trapped(format_args!("trap: bad access to {address:#x}"), instruction)
    } else {
        program::trapped(format_args!("trap: fault status {status:#x}"), instruction)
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

/// What the critical section of the frame under way must restore.
static BEFORE: Mutex<RestoreState> = Mutex::new(RestoreState::invalid());

// SAFETY: a frame is written within one critical section, so frames never overlap.
unsafe impl defmt::Logger for Logger {
    fn acquire() {
        // SAFETY: `defmt` calls `release` next.
        let before = unsafe { critical_section::acquire() };
        *BEFORE.lock() = before;
        encode(|encoder, sink| encoder.start_frame(sink));
    }

    unsafe fn flush() {}

    unsafe fn release() {
        encode(|encoder, sink| encoder.end_frame(sink));
        let before = *BEFORE.lock();
        // SAFETY: `acquire` came before, on this thread.
        unsafe { critical_section::release(before) };
    }

    unsafe fn write(bytes: &[u8]) {
        encode(|encoder, sink| encoder.write(bytes, sink));
    }
}
