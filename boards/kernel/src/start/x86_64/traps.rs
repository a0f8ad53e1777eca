//! Each core's descriptor tables, and the handlers of its faults and interrupts.
//!
//! Every handler begins on a stack of the core's own. That of a fault must, as the fault may be an overflow.
//! That of an interrupt then moves to the thread's, below the 128 bytes that compiled code may be using.

use core::arch::global_asm;

use spin::Once;
use x86_64::VirtAddr;
use x86_64::instructions::tables::load_tss;
use x86_64::registers::control::Cr2;
use x86_64::registers::model_specific::GsBase;
use x86_64::structures::gdt::{Descriptor, GlobalDescriptorTable, SegmentSelector};
use x86_64::structures::idt::{Entry, HandlerFunc, InterruptDescriptorTable};
use x86_64::structures::tss::TaskStateSegment;

use crate::cpu::{self, MOST_CORES, apic};
use crate::linker::symbol;
use crate::program;

const NMI: usize = 2;
const PAGE_FAULT: usize = 14;
/// The faults that push an error code.
const WITH_CODE: u32 = 1 << 8 | 0x1f << 10 | 1 << 17 | 1 << 21 | 3 << 29;
/// Of the stacks for a fault, an interrupt and an NMI.
const SIZES: [usize; 3] = [16 << 10, 512, 512];

#[repr(align(16))]
struct Stacks(#[expect(dead_code)] [u8; SIZES[0] + SIZES[1] + SIZES[2]]);

static mut STACKS: [Stacks; MOST_CORES] =
    [const { Stacks([0; SIZES[0] + SIZES[1] + SIZES[2]]) }; MOST_CORES];
static NUMBERS: [u32; MOST_CORES] = [0, 1, 2, 3, 4, 5, 6, 7];
static SEGMENTS: [Once<TaskStateSegment>; MOST_CORES] = [const { Once::new() }; MOST_CORES];
static DESCRIPTORS: [Once<(GlobalDescriptorTable, SegmentSelector)>; MOST_CORES] =
    [const { Once::new() }; MOST_CORES];
static VECTORS: Once<InterruptDescriptorTable> = Once::new();

global_asm!(
    ".globl _faults, _interrupt, _flush, _ignore
    .balign 16
    _faults:
    .set vector, 0
    .rept 32
        mov $vector, %edi
        jmp 1f
        .balign 16
        .set vector, vector + 1
    .endr
    1:  mov %rsp, %rsi
        and $-16, %rsp
        cld
        call {fault}

    _flush:
        push %rax
        mov %cr3, %rax
        mov %rax, %cr3
        lock decq {unflushed}(%rip)
        pop %rax
    _ignore:
        iretq

    _interrupt:
        push %rax
        push %rdx
        lea {halt} + 3(%rip), %rax
        mov %rax, %rdx
        sub 16(%rsp), %rdx
        cmp $3, %rdx
        jae 2f
        mov %rax, 16(%rsp) # It has ended a halt.
        btrq $9, 32(%rsp)
        pop %rdx
        pop %rax
        iretq
    2:  mov %rsp, %rax
        mov 40(%rsp), %rsp
        add $-128, %rsp
        and $-16, %rsp
        .irp offset, 48, 40, 32, 24, 16, 8, 0
            pushq \\offset(%rax)
        .endr
        .irp name, rcx, rsi, rdi, r8, r9, r10, r11
            push %\\name
        .endr
        sub $512, %rsp
        fxsave64 (%rsp)
        emms # The next thread expects an empty x87 stack.
        cld
        call {interrupted}
        fxrstor64 (%rsp)
        add $512, %rsp
        .irp name, r11, r10, r9, r8, rdi, rsi, rcx, rdx, rax
            pop %\\name
        .endr
        iretq",
    fault = sym fault,
    halt = sym cpu::halt,
    unflushed = sym apic::UNFLUSHED,
    interrupted = sym program::interrupted,
    options(att_syntax),
);

extern "C" fn fault(vector: usize, frame: &[usize; 2]) -> ! {
    let address = (vector == PAGE_FAULT).then(|| Cr2::read_raw() as usize);
    program::faulted(vector, frame[(WITH_CODE >> vector & 1) as usize], address)
}

fn vectors() -> InterruptDescriptorTable {
    let mut table = InterruptDescriptorTable::new();
    // SAFETY: the table is 256 entries that differ only in the types of their handlers. Those are the ones
    // above, and each core has the three stacks.
    unsafe {
        let entries = &mut *(&raw mut table).cast::<[Entry<HandlerFunc>; 256]>();
        for (vector, entry) in entries.iter_mut().enumerate() {
            let (handler, stack) = match vector {
                NMI => (symbol!(_flush), 2),
                ..32 => (symbol!(_faults) + 16 * vector, 0),
                _ if vector == apic::INTERRUPT.into() => (symbol!(_interrupt), 1),
                _ => (symbol!(_ignore), 1),
            };
            entry.set_handler_addr(VirtAddr::new(handler as u64)).set_stack_index(stack);
        }
    }
    table
}

/// For each core, before anything else.
pub(super) fn set_up(core: usize) {
    GsBase::write(VirtAddr::from_ptr(&NUMBERS[core]));
    let segment = SEGMENTS[core].call_once(|| {
        let mut segment = TaskStateSegment::new();
        let mut top = (&raw const STACKS).addr() + core * size_of::<Stacks>();
        for (index, size) in SIZES.into_iter().enumerate() {
            top += size;
            segment.interrupt_stack_table[index] = VirtAddr::new(top as u64);
        }
        segment
    });
    let (table, selector) = DESCRIPTORS[core].call_once(|| {
        let mut table = GlobalDescriptorTable::new();
        table.append(Descriptor::kernel_code_segment());
        table.append(Descriptor::kernel_data_segment());
        let selector = table.append(Descriptor::tss_segment(segment));
        (table, selector)
    });
    table.load();
    // SAFETY: the table has that segment, and the same first two as the one that the core started with.
    unsafe { load_tss(*selector) };
    VECTORS.call_once(vectors).load();
}
