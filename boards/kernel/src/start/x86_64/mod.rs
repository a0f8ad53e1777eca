//! Starting a PC from a Multiboot loader such as GRUB, or from QEMU.

mod firmware;
mod traps;

use core::arch::{asm, global_asm};
use core::ptr;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::time::Duration;

use x86_64::instructions::port::Port;

use crate::cpu::{self, apic};
use crate::linker::symbol;
use crate::machine::{Machine, clock};
use crate::stacks::{self, BLOCK, BOOT_STACK_LOG, BOOT_STACKS, Table};
use crate::{host, program};

/// Where other cores begin, in real mode.
const TRAMPOLINE: usize = 0x8000;
/// Where the block with the APIC is mapped.
const DEVICES: usize = 128 << 30;

/// The tables that map the first 4 GiB while a core starts: the top one, the next, and one for each gigabyte.
static mut FIRST_TABLES: [Table; 6] = [const { Table::new() }; 6];
static TOP: Table = Table::new();
static OF_DEVICES: Table = Table::new();
/// The number of the core that is being started, and that of the last which has.
static STARTING: AtomicUsize = AtomicUsize::new(0);
static STARTED: AtomicUsize = AtomicUsize::new(0);

global_asm!(
    ".pushsection .text.start, \"ax\"
    .globl _start, _trampoline, _trampoline_end
    .set FLAGS, 1 << 16 | 3 # The addresses below say how to load the file. It wants the size of memory.
    0:  .long 0x1badb002, FLAGS, -(0x1badb002 + FLAGS), 0b, 0b, __bss_start, __image_end, _start

    .code32
    _start:
        cld
        mov $__bss_start, %edi
        mov $__image_end, %ecx
        sub %edi, %ecx
        xor %eax, %eax
        rep stosb
        movl ${tables} + 0x1003, {tables}
        .irp n, 0, 1, 2, 3
            movl ${tables} + 0x2003 + 0x1000 * \\n, {tables} + 0x1000 + 8 * \\n
        .endr
        mov $0x83, %eax
    1:  mov %eax, {tables} + 0x2000(, %ecx, 8)
        inc %ecx
        add $2 << 20, %eax
        jnc 1b
        lgdt 5f
    2:  mov $0x10, %eax
        mov %eax, %ds
        mov %eax, %es
        mov %eax, %ss
        mov $0x20, %eax # Page tables of 64-bit entries,
        mov %eax, %cr4
        mov ${tables}, %eax
        mov %eax, %cr3
        mov $0xc0000080, %ecx # long mode,
        rdmsr
        or $0x100, %eax
        wrmsr
        mov $0x80000011, %eax # and paging, with the caches on.
        mov %eax, %cr0
        ljmp $8, $3f

    .code64
    3:  mov {starting}(%rip), %rdi
        mov %ebx, %esi
        lea 1(%rdi), %rax
        shl ${stack_log}, %rax
        lea {stacks}(%rip), %rsp
        add %rax, %rsp
        call {start}

    .balign 8 # No segment, 64-bit code, data and 32-bit code.
    4:  .quad 0, 0xaf9b000000ffff, 0xcf93000000ffff, 0xcf9b000000ffff
    .code16
    _trampoline:
        cli
        cld
        lgdtl %cs:(5f - _trampoline)
        mov %cr0, %eax
        or $1, %eax
        mov %eax, %cr0
        ljmpl $0x18, $2b
    5:  .word 31
        .long 4b
    _trampoline_end:
    .code64
    .popsection",
    start = sym start,
    starting = sym STARTING,
    tables = sym FIRST_TABLES,
    stacks = sym BOOT_STACKS,
    stack_log = const BOOT_STACK_LOG,
    options(att_syntax),
);

extern "C" fn start(core: usize, information: u32) -> ! {
    traps::set_up(core);
    cpu::enable_floating_point();
    if core == 0 {
        first(information);
    }
    attach();
    // Pairs with the load in `start_core`.
    STARTED.store(core, Release);
    program::serve()
}

fn first(information: u32) -> ! {
    host::start();
    // SAFETY: Multiboot passes that address.
    let (end, module) = unsafe { firmware::from_loader(information) };
    let (clock, others) = firmware::from_tables();
    let trampoline = symbol!(_trampoline)..symbol!(_trampoline_end);
    // A loader may put the module below the image, where nothing will be mapped.
    let launch = module.unwrap_or(symbol!(__image_end)..symbol!(__image_end));
    // SAFETY: the loader's records have been read, so both places are free. The ports are the masks of the
    // old interrupt controllers.
    unsafe {
        let copy = |from: &core::ops::Range<usize>, to| {
            ptr::with_exposed_provenance::<u8>(from.start)
                .copy_to(ptr::with_exposed_provenance_mut(to), from.len());
            core::slice::from_raw_parts(ptr::with_exposed_provenance::<u8>(to), from.len())
        };
        host::LAUNCH.call_once(|| copy(&launch, symbol!(__image_end)));
        copy(&trampoline, TRAMPOLINE);
        [0x21, 0xa1].into_iter().for_each(|port| Port::new(port).write(0xff_u8));
    }
    let free = (symbol!(__image_end) + launch.len()).next_multiple_of(64);
    let memory = free..stacks::map_memory(BLOCK..end);
    const UNCACHED: u64 = 0b11 << 3;
    OF_DEVICES.0[0].store(cpu::memory_entry(apic_address() / BLOCK * BLOCK) | UNCACHED, Relaxed);
    stacks::map(DEVICES, cpu::table_entry((&raw const OF_DEVICES).addr()));
    TOP.0[0].store(cpu::table_entry((&raw const stacks::ROOT).addr()), Relaxed);
    attach();
    let cores = 1 + others.iter().flatten().count() as u32;
    program::boot(Machine { cores, clock, memory }, || {
        (1..)
            .zip(others.into_iter().flatten())
            .for_each(|(core, id)| start_core(core, apic::target(id)));
    })
}

fn apic_address() -> usize {
    // SAFETY: every x86-64 core has that register.
    unsafe { x2apic::lapic::xapic_base() as usize }
}

/// Changes to the kernel's own page tables, and turns the core's APIC on.
fn attach() {
    // SAFETY: they map the image to itself too.
    unsafe { asm!("mov cr3, {}", in(reg) &raw const TOP) };
    apic::attach(DEVICES + apic_address() % BLOCK);
}

/// The manual's sequence: INIT, 10 ms, and a start-up interrupt that is repeated if it has no effect.
fn start_core(core: usize, target: u32) {
    let has_started_within = |time| {
        let deadline = clock().deadline(time);
        while STARTED.load(Acquire) != core && !clock().has_passed(deadline) {
            core::hint::spin_loop();
        }
        STARTED.load(Acquire) == core
    };
    STARTING.store(core, Relaxed);
    // SAFETY: that core is not running, and the trampoline is in place.
    apic::send(|own| unsafe { own.send_init_ipi(target) });
    clock().delay(Duration::from_millis(10));
    let has_started =
        [Duration::from_micros(200), Duration::from_secs(20)].into_iter().any(|time| {
            // SAFETY: as above. A core that has begun ignores a second.
            apic::send(|own| unsafe { own.send_sipi((TRAMPOLINE >> 12) as u8, target) });
            has_started_within(time)
        });
    assert!(has_started, "a core did not start");
}
