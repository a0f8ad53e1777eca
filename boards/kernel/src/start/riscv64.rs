//! Starting a RISC-V machine from the SBI's firmware, and its traps.

use core::arch::{asm, global_asm};
use core::sync::atomic::AtomicU32;

use timer::{Clock, Frequency};

use crate::cpu::{Counter, HARTS, core};
use crate::linker::symbol;
use crate::stacks::{self, BOOT_STACK_LOG, BOOT_STACKS};
use crate::{device_tree, program};

/// Cores are numbered as they arrive, so whichever hart boots is core 0. All use one entry, as
/// older firmware can send a hart that is being started to the boot address. It is used before the
/// uninitialised data has been cleared.
#[unsafe(link_section = ".data")]
static ARRIVED: AtomicU32 = AtomicU32::new(0);

global_asm!(
    ".pushsection .text.start, \"ax\"
    .option arch, +a, +d
    .globl _start
    _start:
        csrci sstatus, 2
        la t0, {arrived}
        li t1, 1
        amoadd.w.aqrl t0, t1, (t0)
        csrw sscratch, t0
        la t2, {other}
        bnez t0, 1f
        la t2, {first}
        la t0, __bss_start
        la t1, __image_end
    0:  sd zero, (t0)
        addi t0, t0, 8
        bltu t0, t1, 0b
    1:  la t0, 3f + 1 # Each interrupt has a vector of its own.
        csrw stvec, t0
        li t0, 1 << 13 # Floating point on.
        csrs sstatus, t0
        fscsr zero
        li t0, 0x22 # Software and timer interrupts.
        csrw sie, t0
        csrr t0, sscratch
        addi t0, t0, 1
        slli t0, t0, {stack_log}
        la sp, {stacks}
        add sp, sp, t0
        jr t2
    2:  csrr a0, scause
        csrr a1, sepc
        csrr a2, stval
        la t2, {trap}
        j 1b

    .balign 256
    .option push
    .option norvc
    3:  j 2b
        .rept 5
            j 4f
        .endr
    .option pop

    .macro each_register integer, float
        .irp n, 1, 5, 6, 7, 10, 11, 12, 13, 14, 15, 16, 17, 28, 29, 30, 31
            \\integer x\\n, 8 * \\n(sp)
        .endr
        .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12, 13, 14, 15, 16, 17, 28, 29, 30, 31
            \\float f\\n, 256 + 8 * \\n(sp)
        .endr
    .endm
    4:  addi sp, sp, -512
        each_register sd, fsd
        csrr t0, sepc
        csrr t1, sstatus
        frcsr t2
        sd t0, 16(sp)
        sd t1, 24(sp)
        sd t2, 32(sp)
        call {interrupted}
        ld t0, 16(sp)
        ld t1, 24(sp)
        ld t2, 32(sp)
        csrw sepc, t0
        csrw sstatus, t1
        fscsr t2
        sc.d zero, zero, (sp) # Another thread's reservation must not serve this one.
        each_register ld, fld
        addi sp, sp, 512
        sret
    .popsection",
    arrived = sym ARRIVED,
    first = sym first,
    other = sym other,
    trap = sym trap,
    interrupted = sym program::interrupted,
    stacks = sym BOOT_STACKS,
    stack_log = const BOOT_STACK_LOG,
);

extern "C" fn first(hart: usize, tree: *const u8) -> ! {
    // SAFETY: the firmware passes a device tree, which is read before paging is on and its memory is reused.
    let tree = unsafe { fdt::Fdt::from_ptr(tree) }.expect("there is no device tree");
    let rate =
        tree.find_node("/cpus").and_then(|cpus| cpus.property("timebase-frequency")?.as_usize());
    let clock = Frequency::from_hz(rate.unwrap_or(0) as u64)
        .and_then(|rate| Clock::with_frequency(Counter, rate));
    // A hart with no MMU is a monitor, which has no supervisor mode.
    let has_mmu = |node: fdt::node::FdtNode<'_, '_>| {
        device_tree::text(node, "mmu-type").is_some_and(|kind| kind != "riscv,none")
    };
    let (machine, harts) = device_tree::survey(&tree, hart, has_mmu, clock);
    let cores = machine.cores as usize;
    HARTS[0].call_once(|| hart);
    enable_paging();
    program::boot(machine, || {
        for &other in &harts[1..cores] {
            // SAFETY: a fence has no effect but to order.
            unsafe { asm!("fence") };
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
    program::faulted(cause, instruction, matches!(cause, 1 | 5 | 7 | 12 | 13 | 15).then_some(value))
}

fn enable_paging() {
    const SV39: usize = 8 << 60;
    // SAFETY: the tables map all memory to itself.
    unsafe {
        asm!("sfence.vma", "csrw satp, {}", "sfence.vma", in(reg) SV39 | (&raw const stacks::ROOT).addr() >> 12)
    };
}
