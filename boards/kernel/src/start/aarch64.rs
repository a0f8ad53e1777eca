//! Starting an AArch64 machine from a boot loader and through PSCI, and its traps.
//!
//! The image has the header of Linux's boot protocol, and expects what that promises: EL2 or EL1, the MMU
//! off, the image in memory and not only in a cache, and a device tree.

use core::arch::{asm, global_asm};
use core::ptr;

use fdt::Fdt;
use timer::Clock;

use crate::cpu::Counter;
use crate::cpu::gic::{self, Gic};
use crate::linker::symbol;
use crate::stacks::{self, BOOT_STACK_LOG, BOOT_STACKS, GIGABYTE};
use crate::{device_tree, program};

/// How far above their own addresses devices are mapped.
const DEVICES: usize = 128 << 30;
/// Attribute 0 is write-back memory, and 1 is a device.
const ATTRIBUTES: usize = 0x04ff;
/// 39 bits of address, shared and cached tables, no upper half, and 40 physical bits.
const TRANSLATION: usize = 25 | 0x3500 | 1 << 23 | 2 << 32;
/// The control register with only its reserved bits, and what turns on the MMU and the caches.
const CONTROL: usize = 0x30d0_0800;
const MMU_AND_CACHES: usize = 0x1005;

global_asm!(
    ".pushsection .text.start, \"ax\"
    .globl _start, _start_other, _enable_mmu
    _start:
        b 0f
        .word 0
        .quad 2 << 20, __image_size, 2, 0, 0, 0
        .ascii \"ARM\\x64\"
        .word 0
    0:  mov x1, xzr
        bl 5f
        ldr x10, =__bss_start
        ldr x11, =__image_end
    1:  stp xzr, xzr, [x10], 16
        cmp x10, x11
        b.lo 1b
        ldr x9, ={first}
        b 3f
    _start_other: // It touches no memory until its caches are on.
        mov x1, x0
        bl 5f
        bl _enable_mmu
        ldr x9, ={other}
        b 3f
    2:  mrs x0, esr_el1
        mrs x1, elr_el1
        mrs x2, far_el1
        ldr x9, ={trap}
    3:  mrs x10, tpidr_el1
        add x10, x10, 1
        ldr x11, ={stacks}
        add x10, x11, x10, lsl {stack_log}
        mov sp, x10
        br x9

    5:  msr daifset, 15 // Comes down to EL1, as core number x1.
        msr tpidr_el1, x1
        adr x10, 7f
        msr vbar_el1, x10
        mov x10, 3 << 20 // Floating point on.
        msr cpacr_el1, x10
        ldr x10, ={control}
        msr sctlr_el1, x10
        msr spsel, 1
        isb
        mrs x10, currentel
        tbnz x10, 3, 1f
        b 6f
    1:  mov x10, 1 << 31 // EL1 is 64-bit, and nothing is trapped or virtual.
        msr hcr_el2, x10
        mov x10, 0x33ff
        msr cptr_el2, x10
        msr hstr_el2, xzr
        msr vttbr_el2, xzr
        mov x10, 3
        msr cnthctl_el2, x10
        msr cntvoff_el2, xzr
        mrs x10, midr_el1
        msr vpidr_el2, x10
        mrs x10, mpidr_el1
        msr vmpidr_el2, x10
        mrs x10, id_aa64pfr0_el1
        tst x10, 15 << 24
        b.eq 1f
        mov x10, 9 // EL1 may use the registers of a GICv3.
        msr icc_sre_el2, x10
        isb
        msr ich_hcr_el2, xzr
    1:  mov x10, 0x3c5
        msr spsr_el2, x10
        adr x10, 6f
        msr elr_el2, x10
        eret
    6:  msr fpcr, xzr
        msr cntv_ctl_el0, xzr
        ret

    _enable_mmu:
        ldr x10, ={attributes}
        msr mair_el1, x10
        ldr x10, ={translation}
        msr tcr_el1, x10
        ldr x10, ={root}
        msr ttbr0_el1, x10
        tlbi vmalle1
        ic iallu
        dsb sy
        isb
        ldr x10, ={control} | {mmu_and_caches}
        msr sctlr_el1, x10
        isb
        ret
    .ltorg

    .macro each_register pair
        .set at, 0
        .irp two, \"x0,x1\", \"x2,x3\", \"x4,x5\", \"x6,x7\", \"x8,x9\", \"x10,x11\", \"x12,x13\", \"x14,x15\", \"x16,x17\", \"x18,x30\"
            \\pair \\two, [sp, at]
            .set at, at + 16
        .endr
        .set at, 192
        .irp two, \"q0,q1\", \"q2,q3\", \"q4,q5\", \"q6,q7\", \"q8,q9\", \"q10,q11\", \"q12,q13\", \"q14,q15\", \"q16,q17\", \"q18,q19\", \"q20,q21\", \"q22,q23\", \"q24,q25\", \"q26,q27\", \"q28,q29\", \"q30,q31\"
            \\pair \\two, [sp, at]
            .set at, at + 32
        .endr
    .endm
    4:  sub sp, sp, 704
        each_register stp
        mrs x0, elr_el1
        mrs x1, spsr_el1
        mrs x2, fpcr
        mrs x3, fpsr
        stp x0, x1, [sp, 160]
        stp x2, x3, [sp, 176]
        bl {interrupted}
        ldp x0, x1, [sp, 160]
        ldp x2, x3, [sp, 176]
        msr elr_el1, x0
        msr spsr_el1, x1
        msr fpcr, x2
        msr fpsr, x3
        each_register ldp
        add sp, sp, 704
        eret

    .balign 2048 // The sixth vector is for an interrupt at EL1.
    7: .irp target, 2b, 2b, 2b, 2b, 2b, 4b, 2b, 2b, 2b, 2b, 2b, 2b, 2b, 2b, 2b, 2b
        b \\target
        .balign 128
    .endr
    .popsection",
    first = sym first,
    other = sym other,
    trap = sym trap,
    interrupted = sym program::interrupted,
    root = sym stacks::ROOT,
    stacks = sym BOOT_STACKS,
    stack_log = const BOOT_STACK_LOG,
    attributes = const ATTRIBUTES,
    translation = const TRANSLATION,
    control = const CONTROL,
    mmu_and_caches = const MMU_AND_CACHES,
);

extern "C" fn first(tree: usize) -> ! {
    // For an ELF file, QEMU passes no address, and puts the tree at the start of memory.
    let tree = if tree == 0 { symbol!(_start) - stacks::BLOCK } else { tree };
    // SAFETY: the tree is there, and is read before the MMU is on and its memory is reused.
    let tree = unsafe { Fdt::from_ptr(ptr::with_exposed_provenance(tree)) }
        .expect("there is no device tree");
    let has_psci =
        |node: fdt::node::FdtNode<'_, '_>| device_tree::text(node, "enable-method") == Some("psci");
    let (machine, ids) =
        device_tree::survey(&tree, gic::affinity() as usize, has_psci, Clock::new(Counter));
    let (cores, controller) = (machine.cores as usize, map_controller(&tree));
    let uses_smc =
        tree.find_node("/psci").and_then(|node| device_tree::text(node, "method")) == Some("smc");
    enable_caches();
    gic::start(controller);
    gic::attach();
    program::boot(machine, || {
        for (core, &id) in ids[..cores].iter().enumerate().skip(1) {
            assert!(start_core(uses_smc, id, core) == 0, "a core did not start");
        }
    })
}

extern "C" fn other() -> ! {
    gic::attach();
    program::serve()
}

extern "C" fn trap(syndrome: usize, instruction: usize, address: usize) -> ! {
    program::faulted(
        syndrome,
        instruction,
        matches!(syndrome >> 26, 0x21 | 0x25).then_some(address),
    )
}

fn map_controller(tree: &Fdt<'_>) -> Gic {
    const DEVICE_BLOCK: u64 = 3 << 53 | 1 << 10 | 1 << 2 | 1;
    let third = tree.find_compatible(&["arm,gic-v3"]);
    let node = third.or_else(|| tree.find_compatible(&["arm,gic-400", "arm,cortex-a15-gic"]));
    let mut parts = node.and_then(|node| node.reg()).into_iter().flatten().map(|region| {
        let address = region.starting_address.addr();
        stacks::map(DEVICES + address, (address / GIGABYTE * GIGABYTE) as u64 | DEVICE_BLOCK);
        DEVICES + address
    });
    let (distributor, second) = parts.next().zip(parts.next()).expect("the device tree has no GIC");
    match third {
        Some(_) => Gic::Three { distributor, redistributors: second },
        None => Gic::Two { distributor, interface: second },
    }
}

/// Turns on the MMU and the caches, without which atomics do not work on real cores.
fn enable_caches() {
    // SAFETY: the tables map the image to itself. So far all writes have gone to memory, so any line of its
    // data that a cache has is stale, and can be dropped.
    unsafe {
        asm!(
            "dsb sy", "mrs x10, ctr_el0", "ubfx x10, x10, 16, 4", "mov x11, 4", "lsl x10, x11, x10",
            "2: dc ivac, x0", "add x0, x0, x10", "cmp x0, x1", "b.lo 2b",
            "dsb sy", "bl _enable_mmu",
            inout("x0") symbol!(__data_start) => _, in("x1") symbol!(__image_end), clobber_abi("C"),
        );
    }
}

/// Returns PSCI's status.
fn start_core(uses_smc: bool, id: usize, core: usize) -> isize {
    const CPU_ON: usize = 0xc400_0003;
    let status;
    // SAFETY: it starts a core at the entry for others. The second word is `smc 0`.
    unsafe {
        asm!(
            "dsb ish", "cbnz x4, 2f", "hvc 0", "b 3f", "2: .inst 0xd4000003", "3:",
            inout("x0") CPU_ON => status, in("x1") id, in("x2") symbol!(_start_other), in("x3") core,
            in("x4") usize::from(uses_smc), clobber_abi("C"),
        );
    }
    status
}
