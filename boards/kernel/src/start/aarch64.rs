//! Starting QEMU's AArch64 `virt` through PSCI, and its traps.

use core::arch::{asm, global_asm};
use core::ptr;

use timer::Clock;

use crate::cpu::{Counter, DEVICES, DISTRIBUTOR, INTERFACE, put};
use crate::linker::symbol;
use crate::program;
use crate::stacks::{self, BOOT_STACK_LOG, BOOT_STACKS, GIGABYTE};

/// The start of memory, where the emulator puts the device tree.
const TREE: usize = GIGABYTE;
const TIMER_INTERRUPT: u32 = 27;

// The emulator has zeroed the image's uninitialised data.
global_asm!(
    ".pushsection .text.start, \"ax\"
    .globl _start, _start_other
    _start:
        msr tpidr_el1, xzr
        ldr x9, ={first}
        b 1f
    _start_other:
        msr tpidr_el1, x0
        ldr x9, ={other}
        b 1f
    2:  mrs x0, esr_el1
        mrs x1, elr_el1
        mrs x2, far_el1
        ldr x9, ={trap}
    1:  adr x10, 3f
        msr vbar_el1, x10
        mov x10, 3 << 20 // Floating point on.
        msr cpacr_el1, x10
        isb
        mrs x10, tpidr_el1
        add x10, x10, 1
        ldr x11, ={stacks}
        add x10, x11, x10, lsl {stack_log}
        mov sp, x10
        br x9
    .ltorg
    .balign 2048
    3: .rept 16
        b 2b
        .balign 128
    .endr
    .popsection",
    first = sym first,
    other = sym other,
    trap = sym trap,
    stacks = sym BOOT_STACKS,
    stack_log = const BOOT_STACK_LOG,
);

extern "C" fn first() -> ! {
    const DEVICE_BLOCK: u64 = 3 << 53 | 1 << 10 | 1 << 2 | 1;
    const CPU_ON: usize = 0xc400_0003;
    // SAFETY: the emulator has put a device tree there, below the image.
    let tree = unsafe { fdt::Fdt::from_ptr(ptr::with_exposed_provenance(TREE)) };
    let (machine, ids) =
        stacks::survey(&tree.expect("there is no device tree"), Clock::new(Counter));
    let cores = machine.cores as usize;
    stacks::map(DEVICES, DEVICE_BLOCK);
    set_up_core();
    program::boot(machine, || {
        for (core, &id) in ids[..cores].iter().enumerate().skip(1) {
            let result: isize;
            // SAFETY: it starts a core at the entry for others.
            unsafe {
                asm!("dsb ish", "hvc 0", inout("x0") CPU_ON => result, in("x1") id, in("x2") symbol!(_start_other), in("x3") core, clobber_abi("C"));
            }
            assert!(result == 0, "a core did not start");
        }
    })
}

extern "C" fn other() -> ! {
    set_up_core();
    program::serve()
}

extern "C" fn trap(syndrome: usize, instruction: usize, address: usize) -> ! {
    stacks::trapped(syndrome, instruction, matches!(syndrome >> 26, 0x21 | 0x25).then_some(address))
}

/// Turns on the MMU and the caches, without which atomics do not work on real cores; and lets the
/// two interrupts through that end a `wfi`. They stay masked, and are never taken.
fn set_up_core() {
    /// Attribute 0 is write-back memory, and 1 is a device.
    const ATTRIBUTES: usize = 0x04ff;
    /// 39 bits of address, shared and cached tables, no upper half, and 40 physical bits.
    const TRANSLATION: usize = 25 | 0x3500 | 1 << 23 | 2 << 32;
    const RESERVED_ONES: usize = 0x30d0_0800;
    const MMU_AND_CACHES: usize = 0x1005;
    // SAFETY: the tables map all memory to itself.
    unsafe {
        asm!(
            "msr mair_el1, {}", "msr tcr_el1, {}", "msr ttbr0_el1, {}", "tlbi vmalle1", "dsb sy", "isb",
            "msr sctlr_el1, {}", "isb",
            in(reg) ATTRIBUTES, in(reg) TRANSLATION, in(reg) &raw const stacks::ROOT,
            in(reg) RESERVED_ONES | MMU_AND_CACHES,
        );
    }
    put(DISTRIBUTOR, 1);
    put(DISTRIBUTOR + 0x100, 1 | 1 << TIMER_INTERRUPT);
    put(INTERFACE + 4, 0xff);
    put(INTERFACE, 1);
}
