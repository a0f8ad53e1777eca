//! Entry points with a variable number of arguments, which stable Rust cannot define.
//!
//! A shim stores the registers that hold arguments, and passes their address and that of the arguments on
//! the stack.

/// The arguments of such a call, which are all of one integer or pointer type.
#[derive(Clone, Copy, Debug)]
pub struct Arguments<T> {
    /// Those that came in registers.
    pub registers: *const T,
    /// The rest.
    pub stack: *const T,
}

impl<T> Arguments<T> {
    /// Notes where the call came from, if the runtime is observed.
    ///
    /// # Safety
    ///
    /// The call has not returned.
    #[inline(always)]
    pub unsafe fn note_caller(&self) {
        if bomp::__private::events::is_observed() {
            // SAFETY: the shim has left the return address there.
            let address = unsafe { self.registers.cast::<usize>().offset(RETURN_ADDRESS).read() };
            crate::located::note(address, self.stack.addr());
        }
    }

    /// # Safety
    ///
    /// The call has that argument, and has not returned.
    #[inline(always)]
    pub unsafe fn get(&self, index: usize) -> T {
        let held = REGISTERS * size_of::<usize>() / size_of::<T>();
        // SAFETY: the shim stored all the registers, and the caller put the rest on the stack in order.
        unsafe {
            let place =
                if index < held { self.registers.add(index) } else { self.stack.add(index - held) };
            place.read_unaligned()
        }
    }
}

/// Directives that let debuggers and profilers walk the stack. Kernels have no use for them.
#[cfg(target_os = "linux")]
#[doc(hidden)]
#[macro_export]
macro_rules! cfi {
    ($text:literal) => {
        $text
    };
}

#[cfg(not(target_os = "linux"))]
#[doc(hidden)]
#[macro_export]
macro_rules! cfi {
    ($text:literal) => {
        ""
    };
}

cfg_if::cfg_if! {
    if #[cfg(all(target_arch = "x86_64", not(any(windows, target_os = "uefi"))))] {
        const REGISTERS: usize = 6;
        /// In words from the first register that the shim stores.
        const RETURN_ADDRESS: isize = 7;
        #[doc(hidden)]
        #[macro_export]
        macro_rules! variadic_shim { ($body:path) => { core::arch::naked_asm!(
            $crate::cfi!(".cfi_startproc"),
            "push rax; push r9; push r8; push rcx; push rdx; push rsi; push rdi",
            $crate::cfi!(".cfi_def_cfa_offset 64"),
            "mov rdi, rsp; lea rsi, [rsp + 64]; call {}; add rsp, 56",
            $crate::cfi!(".cfi_def_cfa_offset 8"),
            "ret",
            $crate::cfi!(".cfi_endproc"),
            sym $body,
        ) } }
    } else if #[cfg(all(target_arch = "aarch64", not(target_vendor = "apple")))] {
        const REGISTERS: usize = 8;
        const RETURN_ADDRESS: isize = -1;
        #[doc(hidden)]
        #[macro_export]
        macro_rules! variadic_shim { ($body:path) => { core::arch::naked_asm!(
            $crate::cfi!(".cfi_startproc"),
            "stp x29, x30, [sp, #-80]!",
            $crate::cfi!(".cfi_def_cfa_offset 80; .cfi_offset x29, -80; .cfi_offset x30, -72"),
            "stp x0, x1, [sp, #16]; stp x2, x3, [sp, #32]; stp x4, x5, [sp, #48]; stp x6, x7, [sp, #64]
            add x0, sp, #16; add x1, sp, #80; bl {}; ldp x29, x30, [sp], #80; ret",
            $crate::cfi!(".cfi_endproc"),
            sym $body,
        ) } }
    } else if #[cfg(target_arch = "riscv64")] {
        const REGISTERS: usize = 8;
        const RETURN_ADDRESS: isize = 8;
        #[doc(hidden)]
        #[macro_export]
        macro_rules! variadic_shim { ($body:path) => { core::arch::naked_asm!(
            "addi sp, sp, -80; sd a0, 0(sp); sd a1, 8(sp); sd a2, 16(sp); sd a3, 24(sp); sd a4, 32(sp)
            sd a5, 40(sp); sd a6, 48(sp); sd a7, 56(sp); sd ra, 64(sp)
            mv a0, sp; addi a1, sp, 80; call {}; ld ra, 64(sp); addi sp, sp, 80; ret",
            sym $body,
        ) } }
    } else if #[cfg(target_arch = "riscv32")] {
        const REGISTERS: usize = 8;
        const RETURN_ADDRESS: isize = 8;
        #[doc(hidden)]
        #[macro_export]
        macro_rules! variadic_shim { ($body:path) => { core::arch::naked_asm!(
            "addi sp, sp, -48; sw a0, 0(sp); sw a1, 4(sp); sw a2, 8(sp); sw a3, 12(sp); sw a4, 16(sp)
            sw a5, 20(sp); sw a6, 24(sp); sw a7, 28(sp); sw ra, 32(sp)
            mv a0, sp; addi a1, sp, 48; call {}; lw ra, 32(sp); addi sp, sp, 48; ret",
            sym $body,
        ) } }
    } else if #[cfg(target_arch = "arm")] {
        const REGISTERS: usize = 4;
        const RETURN_ADDRESS: isize = 5;
        #[doc(hidden)]
        #[macro_export]
        macro_rules! variadic_shim { ($body:path) => { core::arch::naked_asm!(
            "push {{r0, r1, r2, r3, r4, lr}}; mov r0, sp; add r1, sp, #24; bl {}
            add sp, #16; pop {{r4, pc}}",
            sym $body,
        ) } }
    } else {
        const REGISTERS: usize = 0;
        const RETURN_ADDRESS: isize = 0;
    }
}

/// Ends the program, on a target that has no shim.
#[cold]
pub fn unsupported(name: &str) -> ! {
    bomp::__private::fatal(
        crate::entry::state().backend(),
        format_args!("{name} is not supported on this target"),
    )
}

/// Defines variadic C functions, under the contract of `entries`. Each body is given its [`Arguments`].
#[doc(hidden)]
#[macro_export]
macro_rules! variadic_entries {
    ($(fn $name:ident($arguments:ident: $type:ty) $body:block)*) => {$(const _: () = {
        #[allow(dead_code, unused_unsafe, clippy::macro_metavars_in_unsafe)]
        unsafe extern "C" fn body(registers: *const $type, stack: *const $type) {
            let $arguments = $crate::__private::Arguments { registers, stack };
            // SAFETY: the contract of `entries`.
            unsafe {
                $arguments.note_caller();
                $body
            }
        }

        $crate::__private::cfg_if! {
            if #[cfg(any(
                all(target_arch = "x86_64", not(any(windows, target_os = "uefi"))),
                all(target_arch = "aarch64", not(target_vendor = "apple")),
                target_arch = "riscv64",
                target_arch = "riscv32",
                target_arch = "arm",
            ))] {
                #[unsafe(no_mangle)]
                #[unsafe(naked)]
                unsafe extern "C" fn $name() {
                    $crate::variadic_shim!(body)
                }
            } else {
                #[unsafe(no_mangle)]
                extern "C" fn $name() {
                    $crate::__private::unsupported(stringify!($name))
                }
            }
        }
    };)*};
}
