//! Doacross loops.

use core::ffi::{c_uint, c_ulonglong, c_void};

use bomp::__private::{Order, Space, loops};

use crate::long::c_long;
use crate::loops::{Variable, coded, next, prepare};
use crate::{array, here};

fn start<V: Variable>(
    counts: &[V],
    schedule: c_long,
    chunk: u64,
    first: &mut V,
    end: &mut V,
) -> bool {
    let member = here();
    let space = Space::up_to(counts.first().map_or(0, |count| count.size()));
    let construct = coded(space, schedule, chunk, Order::Doacross);
    loops::begin_doacross(member, &construct, counts.len(), &|level| counts[level].size());
    next(first, end)
}

macro_rules! starts {
    ($($type:ty: $general:ident $post:ident $runtime:ident $($start:ident = $code:literal)*;)*) => {entries! {$(
        fn $general(
            depth: c_uint, counts: *const $type, schedule: c_long, chunk: $type,
            first: &mut $type, end: &mut $type, reductions: *mut usize, memory: Option<&mut *mut c_void>,
        ) -> bool {
            prepare(reductions, memory);
            start(array(counts, depth as usize), schedule, chunk.size(), first, end)
        }

        fn $runtime(depth: c_uint, counts: *const $type, first: &mut $type, end: &mut $type) -> bool {
            start(array(counts, depth as usize), 0, 0, first, end)
        }

        $(fn $start(depth: c_uint, counts: *const $type, chunk: $type, first: &mut $type, end: &mut $type) -> bool {
            start(array(counts, depth as usize), $code, chunk.size(), first, end)
        })*

        fn $post(indices: *const $type) {
            loops::post_iteration(here(), &|level| indices.add(level).read().widen());
        }
    )*}};
}

starts! {
    c_long: GOMP_loop_doacross_start GOMP_doacross_post GOMP_loop_doacross_runtime_start
        GOMP_loop_doacross_static_start = 1
        GOMP_loop_doacross_dynamic_start = 2
        GOMP_loop_doacross_guided_start = 3;
    c_ulonglong: GOMP_loop_ull_doacross_start GOMP_doacross_ull_post GOMP_loop_ull_doacross_runtime_start
        GOMP_loop_ull_doacross_static_start = 1
        GOMP_loop_ull_doacross_dynamic_start = 2
        GOMP_loop_ull_doacross_guided_start = 3;
}

// The waits are variadic, and stable Rust cannot define such a function. A shim stores the
// registers that hold arguments, and passes their address and that of the arguments on the stack.
cfg_if::cfg_if! {
    if #[cfg(all(target_arch = "x86_64", not(any(windows, target_os = "uefi"))))] {
        const REGISTERS: usize = 6;
        macro_rules! shim { () => {
            "push rax; push r9; push r8; push rcx; push rdx; push rsi; push rdi
            mov rdi, rsp; lea rsi, [rsp + 64]; call {}; add rsp, 56; ret"
        } }
    } else if #[cfg(all(target_arch = "aarch64", not(target_vendor = "apple")))] {
        const REGISTERS: usize = 8;
        macro_rules! shim { () => {
            "stp x29, x30, [sp, #-80]!; stp x0, x1, [sp, #16]; stp x2, x3, [sp, #32]
            stp x4, x5, [sp, #48]; stp x6, x7, [sp, #64]
            add x0, sp, #16; add x1, sp, #80; bl {}; ldp x29, x30, [sp], #80; ret"
        } }
    } else if #[cfg(target_arch = "riscv64")] {
        const REGISTERS: usize = 8;
        macro_rules! shim { () => {
            "addi sp, sp, -80; sd a0, 0(sp); sd a1, 8(sp); sd a2, 16(sp); sd a3, 24(sp); sd a4, 32(sp)
            sd a5, 40(sp); sd a6, 48(sp); sd a7, 56(sp); sd ra, 64(sp)
            mv a0, sp; addi a1, sp, 80; call {}; ld ra, 64(sp); addi sp, sp, 80; ret"
        } }
    } else if #[cfg(target_arch = "riscv32")] {
        const REGISTERS: usize = 8;
        macro_rules! shim { () => {
            "addi sp, sp, -48; sw a0, 0(sp); sw a1, 4(sp); sw a2, 8(sp); sw a3, 12(sp); sw a4, 16(sp)
            sw a5, 20(sp); sw a6, 24(sp); sw a7, 28(sp); sw ra, 32(sp)
            mv a0, sp; addi a1, sp, 48; call {}; lw ra, 32(sp); addi sp, sp, 48; ret"
        } }
    } else if #[cfg(target_arch = "arm")] {
        const REGISTERS: usize = 4;
        macro_rules! shim { () => {
            "push {{r0, r1, r2, r3, r4, lr}}; mov r0, sp; add r1, sp, #24; bl {}
            add sp, #16; pop {{r4, pc}}"
        } }
    } else {
        macro_rules! wait_entry { ($name:ident, $type:ty) => {
            entries! {
                fn $name() {
                    let complaint = format_args!("doacross loops are not supported on this target");
                    bomp::__private::fatal(crate::state().backend(), complaint)
                }
            }
        } }
    }
}

#[cfg(any(
    all(target_arch = "x86_64", not(any(windows, target_os = "uefi"))),
    all(target_arch = "aarch64", not(target_vendor = "apple")),
    target_arch = "riscv64",
    target_arch = "riscv32",
    target_arch = "arm",
))]
macro_rules! wait_entry {
    ($name:ident, $type:ty) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            unsafe extern "C" fn wait(registers: *const $type, stack: *const $type) {
                const HELD: usize = REGISTERS * size_of::<usize>() / size_of::<$type>();
                // SAFETY: GCC passes an index for each loop of the nest, and no more are read.
                loops::wait_for_iteration(here(), &|level| unsafe {
                    let place = if level < HELD { registers.add(level) } else { stack.add(level - HELD) };
                    place.read_unaligned().widen()
                });
            }
            core::arch::naked_asm!(shim!(), sym wait)
        }
    };
}

wait_entry!(GOMP_doacross_wait, c_long);
wait_entry!(GOMP_doacross_ull_wait, c_ulonglong);
