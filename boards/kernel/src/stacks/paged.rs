//! Page tables and stacks, on the boards with an MMU.
//!
//! The top table has an entry for each gigabyte, and those below it one for each block of 2 MiB. Memory is
//! mapped to itself, and address zero is not mapped. Stacks are mapped far above, with 32 MiB of nothing
//! below each.

use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU64, AtomicUsize};

use crate::cpu::{self, MOST_CORES};
use crate::libc;

pub(crate) const GIGABYTE: usize = 1 << 30;
pub(crate) const BLOCK: usize = 2 << 20;
const GUARD: usize = 16 * BLOCK;
const STACKS: Range<usize> = 64 * GIGABYTE..96 * GIGABYTE;
/// Memory past so many gigabytes from its start is left alone.
const MOST_GIGABYTES: usize = 8;
pub(crate) const MAIN_STACK: usize = 8 << 20;
/// It leaves room in one block for the thread's local data.
pub(crate) const WORKER_STACK: usize = BLOCK - (64 << 10);

/// Each core's first stack, on which it schedules threads and reports traps.
pub(crate) const BOOT_STACK_LOG: usize = 15;
#[repr(align(16))]
pub(crate) struct BootStacks(#[expect(dead_code)] [u8; MOST_CORES << BOOT_STACK_LOG]);
pub(crate) static mut BOOT_STACKS: BootStacks = BootStacks([0; MOST_CORES << BOOT_STACK_LOG]);

#[repr(align(4096))]
pub(crate) struct Table(pub(crate) [AtomicU64; 512]);

impl Table {
    pub(crate) const fn new() -> Self {
        Self([const { AtomicU64::new(0) }; 512])
    }
}

pub(crate) static ROOT: Table = Table::new();
static OF_MEMORY: [Table; MOST_GIGABYTES] = [const { Table::new() }; MOST_GIGABYTES];
static OF_STACKS: [Table; 32] = [const { Table::new() }; 32];
/// The end of the latest stack. Callers keep each other out.
static NEXT: AtomicUsize = AtomicUsize::new(STACKS.start);

/// Sets the entry for a gigabyte.
pub(crate) fn map(address: usize, entry: u64) {
    ROOT.0[address / GIGABYTE].store(entry, Relaxed);
}

/// The entry for a block, among tables that begin with the gigabyte of `first`.
fn entry(tables: &[Table], first: usize, address: usize) -> &AtomicU64 {
    &tables[address / GIGABYTE - first / GIGABYTE].0[address % GIGABYTE / BLOCK]
}

/// Maps the whole blocks of the memory and nothing else, and returns where those end.
pub(crate) fn map_memory(memory: Range<usize>) -> usize {
    let first = memory.start / GIGABYTE * GIGABYTE;
    let end = (memory.end / BLOCK * BLOCK).min(first + MOST_GIGABYTES * GIGABYTE);
    for (range, tables) in [(first..end, &OF_MEMORY[..]), (STACKS, &OF_STACKS)] {
        for (address, table) in range.step_by(GIGABYTE).zip(tables) {
            map(address, cpu::table_entry(core::ptr::from_ref(table).addr()));
        }
    }
    for address in (memory.start.next_multiple_of(BLOCK)..end).step_by(BLOCK) {
        entry(&OF_MEMORY, first, address).store(cpu::memory_entry(address), Relaxed);
    }
    end
}

fn map_stack(memory: Range<usize>, value: impl Fn(usize) -> u64) {
    for address in memory.clone().step_by(BLOCK) {
        entry(&OF_STACKS, STACKS.start, address).store(value(address - memory.start), Relaxed);
    }
    cpu::publish_mappings();
}

/// At least `size` bytes, below which any access traps.
pub(crate) fn take(size: usize) -> Option<Range<usize>> {
    let (size, start) = (size.checked_next_multiple_of(BLOCK)?, NEXT.load(Relaxed) + GUARD);
    let end = start.checked_add(size).filter(|&end| end <= STACKS.end)?;
    let physical = libc::take_top(size, BLOCK)?;
    NEXT.store(end, Relaxed);
    map_stack(start..end, |offset| cpu::memory_entry(physical + offset));
    Some(start..end)
}

/// Whether that is the last memory that was taken and not given back.
pub(crate) fn is_latest(memory: &Range<usize>) -> bool {
    memory.end == NEXT.load(Relaxed)
}

/// Gives the [latest](is_latest) back.
pub(crate) fn give_back(memory: Range<usize>) {
    map_stack(memory.clone(), |_| 0);
    NEXT.store(memory.start - GUARD, Relaxed);
    libc::return_top(memory.len());
}

/// Whether an access that failed at this address ran off a stack.
pub(crate) fn is_guard(address: usize) -> bool {
    STACKS.contains(&address)
}
