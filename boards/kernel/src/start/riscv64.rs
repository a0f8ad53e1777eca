//! Starting QEMU's RISC-V `virt`, and its traps.

use core::arch::{asm, global_asm};
use core::sync::atomic::AtomicU32;

use timer::{Clock, Frequency};

use crate::cpu::{Counter, HARTS, core};
use crate::linker::symbol;
use crate::program;
use crate::stacks::{self, BOOT_STACK_LOG, BOOT_STACKS};

/// Cores are numbered as they arrive, so whichever hart boots is core 0. All use one entry, as
/// older firmware can send a hart that is being started to the boot address.
static ARRIVED: AtomicU32 = AtomicU32::new(0);

// The emulator has zeroed the image's uninitialised data.
global_asm!(
    ".pushsection .text.start, \"ax\"
    .option arch, +a
    .globl _start
    _start:
        la t0, {arrived}
        li t1, 1
        amoadd.w t0, t1, (t0)
        csrw sscratch, t0
        la t2, {first}
        beqz t0, 1f
        la t2, {other}
        j 1f
    .balign 4
    2:  csrr a0, scause
        csrr a1, sepc
        csrr a2, stval
        la t2, {trap}
    1:  la t0, 2b
        csrw stvec, t0
        li t0, 1 << 13 # Floating point on.
        csrs sstatus, t0
        li t0, 0x22 # Software and timer interrupts end a wfi, but are never taken.
        csrw sie, t0
        csrr t0, sscratch
        addi t0, t0, 1
        slli t0, t0, {stack_log}
        la sp, {stacks}
        add sp, sp, t0
        jr t2
    .popsection",
    arrived = sym ARRIVED,
    first = sym first,
    other = sym other,
    trap = sym trap,
    stacks = sym BOOT_STACKS,
    stack_log = const BOOT_STACK_LOG,
);

extern "C" fn first(hart: usize, tree: *const u8) -> ! {
    // SAFETY: the firmware passes a device tree, which is read before its memory is reused.
    let tree = unsafe { fdt::Fdt::from_ptr(tree) }.expect("there is no device tree");
    let rate =
        Frequency::from_hz(tree.cpus().next().map_or(0, |cpu| cpu.timebase_frequency() as u64));
    let (machine, harts) =
        stacks::survey(&tree, rate.and_then(|rate| Clock::with_frequency(Counter, rate)));
    let cores = machine.cores as usize;
    HARTS[0].call_once(|| hart);
    enable_paging();
    program::boot(machine, || {
        for &other in harts[..cores].iter().filter(|&&other| other != hart) {
            sbi_rt::hart_start(other, symbol!(_start), 0).expect("a hart did not start");
        }
    })
}

extern "C" fn other(hart: usize) -> ! {
    HARTS[core() as usize].call_once(|| hart);
    enable_paging();
    program::serve()
}

extern "C" fn trap(cause: usize, instruction: usize, value: usize) -> ! {
    stacks::trapped(cause, instruction, matches!(cause, 1 | 5 | 7 | 12 | 13 | 15).then_some(value))
}

fn enable_paging() {
    const SV39: usize = 8 << 60;
    // SAFETY: the tables map all memory to itself.
    unsafe {
        asm!("csrw satp, {}", "sfence.vma", in(reg) SV39 | (&raw const stacks::ROOT).addr() >> 12)
    };
}
