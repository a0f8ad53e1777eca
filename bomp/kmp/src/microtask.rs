//! Calling a *microtask*: the function that is outlined from a region. It takes the addresses of the
//! thread's two numbers, and then a word for each variable that it captures.

use core::cell::Cell;
use core::ffi::c_void;

use bomp::__private::Member;
use bomp::backend::__private::sync::update;

use crate::abi::gtid;
use crate::words::Words;

/// The words before the captured ones: the function, and how many of those there are.
const HEAD: usize = 2;
/// The most that any target passes in registers. So many can always be read.
const IN_REGISTERS: usize = 6;

/// A microtask with its arguments, which any thread may read.
#[derive(Clone, Copy)]
pub(crate) struct Call(*const usize);

impl Call {
    /// Only words that differ are written, so in a region that repeats they stay in the workers' caches.
    ///
    /// # Safety
    ///
    /// No earlier call that was stored in `words` is under way.
    #[inline]
    pub(crate) unsafe fn store(
        words: &Words,
        microtask: usize,
        count: usize,
        argument: impl Fn(usize) -> usize,
    ) -> Self {
        // SAFETY: only such a call would be using them.
        let words: &[Cell<usize>] = unsafe { words.reserve(HEAD + count.max(IN_REGISTERS)) };
        update(&words[0], microtask);
        update(&words[1], count);
        (0..count).zip(&words[HEAD..]).for_each(|(index, word)| update(word, argument(index)));
        Self(words.as_ptr().cast())
    }

    /// The address of its microtask.
    ///
    /// # Safety
    ///
    /// Its words are as they were stored.
    #[inline(always)]
    pub(crate) unsafe fn code(self) -> usize {
        // SAFETY: `store` wrote the head.
        unsafe { self.0.read() }
    }

    pub(crate) fn into_raw(self) -> *mut c_void {
        self.0.cast_mut().cast()
    }

    pub(crate) fn from_raw(data: *mut c_void) -> Self {
        Self(data.cast())
    }

    /// # Safety
    ///
    /// Its words are as they were stored, and the microtask may be run by this member.
    #[inline]
    pub(crate) unsafe fn run(self, member: &Member) {
        type Short = unsafe extern "C" fn(*mut i32, *mut i32, usize, usize, usize, usize);
        let (mut global, mut local) = (gtid(member), member.index() as i32);
        // SAFETY: `store` wrote the head, and reserved words for all the registers. In these calling
        // conventions a function may be passed more words than it takes.
        unsafe {
            let word = |index| self.0.add(index).read();
            let (microtask, count) = (core::ptr::with_exposed_provenance::<()>(word(0)), word(1));
            if count <= 4 {
                let short = core::mem::transmute::<*const (), Short>(microtask);
                short(&mut global, &mut local, word(2), word(3), word(4), word(5));
            } else {
                call_long(&mut global, &mut local, self.0.add(HEAD), count, microtask);
            }
        }
    }
}

#[allow(unused_macros, reason = "some targets have no such function")]
macro_rules! call_long {
    ($($line:expr),* $(,)?) => {
        /// Calls the microtask with the two addresses and `count` words, of which there are more than four.
        ///
        /// Each pushes those that do not go in registers, from the last, after aligning the stack for them.
        #[unsafe(naked)]
        unsafe extern "C" fn call_long(
            global: *mut i32, local: *mut i32, words: *const usize, count: usize, microtask: *const (),
        ) {
            core::arch::naked_asm!($($line),*)
        }
    };
}

/// `$load` and `$store` move a word of `$size` bytes, which is `1 << $shift`.
#[cfg(any(target_arch = "riscv64", target_arch = "riscv32"))]
macro_rules! riscv {
    ($load:literal, $store:literal, $size:literal, $shift:literal) => {
        call_long!(
            concat!("addi sp, sp, -16; ", $store, " ra, 8(sp); ", $store, " s0, 0(sp); mv s0, sp"),
            concat!("mv t0, a2; mv t1, a4; addi t2, a3, -6; blez t2, 3f; slli t2, t2, ", $shift),
            "sub sp, sp, t2; andi sp, sp, -16",
            concat!(
                "2: addi t2, t2, -",
                $size,
                "; add t3, t0, t2; ",
                $load,
                " t3, 6*",
                $size,
                "(t3)"
            ),
            concat!("add t4, sp, t2; ", $store, " t3, 0(t4); bnez t2, 2b"),
            concat!("3: ", $load, " a2, 0(t0); ", $load, " a3, ", $size, "(t0)"),
            concat!($load, " a4, 2*", $size, "(t0); ", $load, " a5, 3*", $size, "(t0)"),
            concat!($load, " a6, 4*", $size, "(t0); ", $load, " a7, 5*", $size, "(t0); jalr t1"),
            concat!(
                "mv sp, s0; ",
                $load,
                " ra, 8(sp); ",
                $load,
                " s0, 0(sp); addi sp, sp, 16; ret"
            ),
        );
    };
}

cfg_if::cfg_if! {
    if #[cfg(all(target_arch = "x86_64", not(any(windows, target_os = "uefi"))))] {
        call_long!(
            cfi!(".cfi_startproc"),
            "push rbp",
            cfi!(".cfi_def_cfa_offset 16; .cfi_offset rbp, -16"),
            "mov rbp, rsp",
            cfi!(".cfi_def_cfa_register rbp"),
            "mov r10, rdx; mov r11, r8; test cl, 1; jz 2f; push rax",
            "2: push qword ptr [r10 + 8 * rcx - 8]; dec rcx; cmp rcx, 4; ja 2b",
            "mov rdx, [r10]; mov rcx, [r10 + 8]; mov r8, [r10 + 16]; mov r9, [r10 + 24]; call r11; leave",
            cfi!(".cfi_def_cfa rsp, 8"),
            "ret",
            cfi!(".cfi_endproc"),
        );
    } else if #[cfg(all(target_arch = "aarch64", not(target_vendor = "apple")))] {
        call_long!(
            cfi!(".cfi_startproc"),
            "stp x29, x30, [sp, #-16]!; mov x29, sp",
            cfi!(".cfi_def_cfa x29, 16; .cfi_offset x29, -16; .cfi_offset x30, -8"),
            "mov x9, x2; mov x10, x4; subs x11, x3, #6; b.le 3f",
            "sub x12, x29, x11, lsl #3; and sp, x12, #-16; add x13, x9, #48",
            "2: sub x11, x11, #1; ldr x12, [x13, x11, lsl #3]; str x12, [sp, x11, lsl #3]; cbnz x11, 2b",
            "3: ldp x2, x3, [x9]; ldp x4, x5, [x9, #16]; ldp x6, x7, [x9, #32]; blr x10",
            "mov sp, x29; ldp x29, x30, [sp], #16; ret",
            cfi!(".cfi_endproc"),
        );
    } else if #[cfg(target_arch = "riscv64")] {
        riscv!("ld", "sd", "8", "3");
    } else if #[cfg(target_arch = "riscv32")] {
        riscv!("lw", "sw", "4", "2");
    } else if #[cfg(target_arch = "arm")] {
        // Only instructions that every Thumb has.
        call_long!(
            "push {{r4, r5, r6, lr}}; ldr r5, [sp, #16]; mov r4, sp",
            "lsls r6, r3, #31; beq 2f; sub sp, #4",
            "2: lsls r3, r3, #2",
            "3: subs r3, #4; ldr r6, [r2, r3]; push {{r6}}; cmp r3, #8; bne 3b",
            "ldr r3, [r2, #4]; ldr r2, [r2]; blx r5; mov sp, r4; pop {{r4, r5, r6, pc}}",
        );
    } else {
        unsafe fn call_long(_: *mut i32, _: *mut i32, _: *const usize, _: usize, _: *const ()) {
            bomp_omp::__private::unsupported("__kmpc_fork_call")
        }
    }
}
