//! What the two boards with a device tree and an MMU share.
//!
//! Both have three levels of 512 entries. Memory is mapped to itself in gigabytes, and the first
//! gigabyte is not mapped at all. Stacks are mapped far above, with 32 MiB of nothing below each.

use core::ops::Range;
use core::sync::atomic::{AtomicU64, Ordering};

use fdt::Fdt;
use spin::Mutex;
use timer::Clock;

use crate::cpu::{self, MOST_CORES};
use crate::linker::symbol;
use crate::machine::Machine;
use crate::{console, libc};

pub(crate) const GIGABYTE: usize = 1 << 30;
const BLOCK: usize = 2 << 20;
const GUARD: usize = 16 * BLOCK;
const STACKS: Range<usize> = 64 * GIGABYTE..96 * GIGABYTE;
pub(crate) const MAIN_STACK: usize = 8 << 20;
/// It leaves room in one block for the thread's local data.
pub(crate) const WORKER_STACK: usize = BLOCK - (64 << 10);

/// Each core's first stack, on which it schedules threads and reports traps.
pub(crate) const BOOT_STACK_LOG: usize = 15;
#[repr(align(16))]
pub(crate) struct BootStacks(#[expect(dead_code)] [u8; MOST_CORES << BOOT_STACK_LOG]);
pub(crate) static mut BOOT_STACKS: BootStacks = BootStacks([0; MOST_CORES << BOOT_STACK_LOG]);

#[repr(align(4096))]
pub(crate) struct Table([AtomicU64; 512]);

pub(crate) static ROOT: Table = Table([const { AtomicU64::new(0) }; 512]);
static LOWER: [Table; 32] = [const { Table([const { AtomicU64::new(0) }; 512]) }; 32];

/// Sets the entry for a gigabyte.
pub(crate) fn map(address: usize, entry: u64) {
    ROOT.0[address / GIGABYTE].store(entry, Ordering::Relaxed);
}

/// Reads the device tree, and maps the memory that it describes. Returns the cores' hardware
/// numbers too.
pub(crate) fn survey(
    tree: &Fdt<'_>,
    clock: Result<Clock<cpu::Counter>, timer::Error>,
) -> (Machine, [usize; MOST_CORES]) {
    let region = tree.memory().regions().next().expect("the device tree has no memory");
    let start = region.starting_address.addr();
    let end = start + region.size.unwrap_or(0);
    (start..end).step_by(GIGABYTE).for_each(|address| map(address, cpu::memory_entry(address)));
    for (address, table) in STACKS.step_by(GIGABYTE).zip(&LOWER) {
        map(address, cpu::table_entry(core::ptr::from_ref(table).addr()));
    }
    let mut ids = [0; MOST_CORES];
    let cores = ids.iter_mut().zip(tree.cpus()).map(|(id, cpu)| *id = cpu.ids().first()).count();
    let clock = clock.expect("the counter has no rate");
    (Machine { cores: cores as u32, clock, memory: symbol!(__image_end)..end }, ids)
}

/// At least `size` bytes, below which any access traps.
pub(crate) fn guarded_memory(size: usize) -> Option<Range<usize>> {
    static NEXT: Mutex<usize> = Mutex::new(STACKS.start);
    let (size, mut next) = (size.checked_next_multiple_of(BLOCK)?, NEXT.lock());
    let start = *next + GUARD;
    let end = start.checked_add(size).filter(|&end| end <= STACKS.end)?;
    let physical = libc::take_top(size, BLOCK)?;
    *next = end;
    for offset in (0..size).step_by(BLOCK) {
        let index = (start + offset - STACKS.start) / BLOCK;
        LOWER[index / 512].0[index % 512]
            .store(cpu::memory_entry(physical + offset), Ordering::Relaxed);
    }
    cpu::publish_mappings();
    Some(start..end)
}

/// Ends the program after a trap. `address` is the one that an access failed at, if one did.
pub(crate) fn trapped(cause: usize, instruction: usize, address: Option<usize>) -> ! {
    let fail = |what: core::fmt::Arguments<'_>| {
        console::fail(format_args!(
            "{what} on core {} at instruction {instruction:#x}",
            cpu::core()
        ))
    };
    match address {
        Some(address) if STACKS.contains(&address) => fail(format_args!("stack overflow")),
        Some(address) => fail(format_args!("trap: bad access to {address:#x}")),
        None => fail(format_args!("trap: cause {cause:#x}")),
    }
}
