//! QEMU's AArch64 `virt`, at EL1 with PSCI and a GICv2. `tpidr_el1` holds the core's number.

use core::arch::{asm, global_asm};
use core::ops::Range;
use core::ptr;

use timer::Clock;
pub(crate) use timer::counter::Cntvct as Counter;

use crate::paging::{self, BOOT_STACK_LOG, BOOT_STACKS, GIGABYTE};
pub(crate) use crate::paging::{MAIN_STACK, MOST_CORES, WORKER_STACK, guarded_memory};
use crate::symbol;

/// The start of memory, where the emulator puts the device tree.
const TREE: usize = GIGABYTE;
/// Where the first gigabyte, which has the devices, is mapped.
const DEVICES: usize = 128 * GIGABYTE;
const DISTRIBUTOR: usize = DEVICES + 0x0800_0000;
const INTERFACE: usize = DEVICES + 0x0801_0000;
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
        paging::survey(&tree.expect("there is no device tree"), Clock::new(Counter));
    let cores = machine.cores as usize;
    paging::map(DEVICES, DEVICE_BLOCK);
    set_up_core();
    crate::boot(machine, || {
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
    crate::serve()
}

extern "C" fn trap(syndrome: usize, instruction: usize, address: usize) -> ! {
    paging::trapped(syndrome, instruction, matches!(syndrome >> 26, 0x21 | 0x25).then_some(address))
}

fn put(register: usize, value: u32) {
    // SAFETY: callers give registers of the interrupt controller.
    unsafe { ptr::with_exposed_provenance_mut::<u32>(register).write_volatile(value) };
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
            in(reg) ATTRIBUTES, in(reg) TRANSLATION, in(reg) &raw const paging::ROOT,
            in(reg) RESERVED_ONES | MMU_AND_CACHES,
        );
    }
    put(DISTRIBUTOR, 1);
    put(DISTRIBUTOR + 0x100, 1 | 1 << TIMER_INTERRUPT);
    put(INTERFACE + 4, 0xff);
    put(INTERFACE, 1);
}

pub(crate) fn memory_entry(address: usize) -> u64 {
    const ACCESSED_SHARED_BLOCK: u64 = 1 << 10 | 3 << 8 | 1;
    address as u64 | ACCESSED_SHARED_BLOCK
}

pub(crate) fn table_entry(address: usize) -> u64 {
    address as u64 | 3
}

pub(crate) fn publish_mappings() {
    // SAFETY: barriers have no effect but to order. No core caches an entry that was not valid.
    unsafe { asm!("dsb ish", "isb") };
}

#[inline]
pub(crate) fn core() -> u32 {
    let core: usize;
    // SAFETY: it only reads a register.
    unsafe { asm!("mrs {}, tpidr_el1", out(reg) core, options(nomem, nostack, pure)) };
    core as u32
}

pub(crate) fn enter_thread(stack: Range<usize>) {
    // SAFETY: the thread's local data is there, after where the ABI has a control block.
    unsafe { asm!("msr tpidr_el0, {}", in(reg) stack.end - symbol!(__tls_offset)) };
}

/// Halts until [`wake`], or for so many ticks. An early wake stays pending.
pub(crate) fn halt(ticks: Option<u64>) {
    const NONE_PENDING: u32 = 1023;
    let (is_timed, ticks) = (u64::from(ticks.is_some()), ticks.unwrap_or(0).min(i32::MAX as u64));
    // SAFETY: it waits with the timer set, and then takes an interrupt off the controller.
    let pending = unsafe {
        asm!("msr cntv_tval_el0, {}", "msr cntv_ctl_el0, {}", "isb", "wfi", "msr cntv_ctl_el0, xzr", "isb", in(reg) ticks, in(reg) is_timed);
        ptr::with_exposed_provenance::<u32>(INTERFACE + 0xc).read_volatile()
    };
    if pending != NONE_PENDING {
        put(INTERFACE + 0x10, pending);
    }
    publish_mappings();
}

pub(crate) fn wake(core: u32) {
    // SAFETY: a barrier has no effect but to order.
    unsafe { asm!("dsb ish") };
    put(DISTRIBUTOR + 0xf00, 1 << (16 + core));
}
