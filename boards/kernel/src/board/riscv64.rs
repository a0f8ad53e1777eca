//! QEMU's RISC-V `virt`, in supervisor mode over the SBI. `sscratch` holds the core's number.

use core::arch::{asm, global_asm};
use core::ops::Range;
use core::sync::atomic::AtomicU32;

use sbi_rt::HartMask;
use spin::Once;
pub(crate) use timer::counter::RiscvTime as Counter;
use timer::{Clock, Counter as _, Frequency};

use crate::paging::{self, BOOT_STACK_LOG, BOOT_STACKS};
pub(crate) use crate::paging::{MAIN_STACK, MOST_CORES, WORKER_STACK, guarded_memory};
use crate::symbol;

/// Cores are numbered as they arrive, so whichever hart boots is core 0. All use one entry, as
/// older firmware can send a hart that is being started to the boot address.
static ARRIVED: AtomicU32 = AtomicU32::new(0);
static HARTS: [Once<usize>; MOST_CORES] = [const { Once::new() }; MOST_CORES];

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
        paging::survey(&tree, rate.and_then(|rate| Clock::with_frequency(Counter, rate)));
    let cores = machine.cores as usize;
    HARTS[0].call_once(|| hart);
    enable_paging();
    crate::boot(machine, || {
        for &other in harts[..cores].iter().filter(|&&other| other != hart) {
            sbi_rt::hart_start(other, symbol!(_start), 0).expect("a hart did not start");
        }
    })
}

extern "C" fn other(hart: usize) -> ! {
    HARTS[core() as usize].call_once(|| hart);
    enable_paging();
    crate::serve()
}

extern "C" fn trap(cause: usize, instruction: usize, value: usize) -> ! {
    paging::trapped(cause, instruction, matches!(cause, 1 | 5 | 7 | 12 | 13 | 15).then_some(value))
}

fn enable_paging() {
    const SV39: usize = 8 << 60;
    // SAFETY: the tables map all memory to itself.
    unsafe {
        asm!("csrw satp, {}", "sfence.vma", in(reg) SV39 | (&raw const paging::ROOT).addr() >> 12)
    };
}

pub(crate) fn memory_entry(address: usize) -> u64 {
    const VALID_RWX_ACCESSED_DIRTY: u64 = 0xcf;
    address as u64 >> 2 | VALID_RWX_ACCESSED_DIRTY
}

pub(crate) fn table_entry(address: usize) -> u64 {
    address as u64 >> 2 | 1
}

pub(crate) fn publish_mappings() {
    sbi_rt::remote_sfence_vma(HartMask::all(), 0, usize::MAX);
}

#[inline]
pub(crate) fn core() -> u32 {
    let core: usize;
    // SAFETY: it only reads a register.
    unsafe { asm!("csrr {}, sscratch", out(reg) core, options(nomem, nostack, pure)) };
    core as u32
}

pub(crate) fn enter_thread(stack: Range<usize>) {
    // SAFETY: the thread's local data is there.
    unsafe { asm!("mv tp, {}", in(reg) stack.end) };
}

/// Halts until [`wake`], or for so many ticks. An early wake stays pending.
pub(crate) fn halt(ticks: Option<u64>) {
    if let Some(ticks) = ticks {
        sbi_rt::set_timer(Counter.read().saturating_add(ticks));
    }
    // SAFETY: it waits, and clears the software interrupt before the caller looks again.
    unsafe { asm!("wfi", "csrci sip, 2", "fence") };
    if ticks.is_some() {
        sbi_rt::set_timer(u64::MAX);
    }
}

pub(crate) fn wake(core: u32) {
    // SAFETY: a fence has no effect but to order.
    unsafe { asm!("fence") };
    sbi_rt::send_ipi(HartMask::from_mask_base(1, *HARTS[core as usize].wait()));
}
