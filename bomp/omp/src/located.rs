//! Entry points that note where they are called from, for a tool. Stable Rust cannot ask for a return address.
//!
//! Each is a stub in assembly. If the runtime is observed, it passes its return address to [`note`] with the
//! registers that hold arguments saved. Then it jumps to the body, which finds the stack as the program left it.

use bomp::__private::events::{Caller, is_observed};
use bomp::__private::observe::note_caller;

use crate::entry::{known_thread, observed_thread};

/// Notes a call, if the runtime has a tool or is about to get one.
#[inline(never)]
pub extern "C" fn note(address: usize, frame: usize) {
    if let Some(thread) = known_thread().or_else(observed_thread).filter(|_| is_observed()) {
        note_caller(thread, Caller { address, frame });
    }
}

#[allow(unused_macros, reason = "some targets have no such function")]
macro_rules! save_and_note {
    ($($line:expr),* $(,)?) => {
        /// Calls [`note`] for the stub that has called this, and keeps the arguments.
        #[unsafe(naked)]
        pub extern "C" fn save_and_note() {
            core::arch::naked_asm!($($line),*, sym note)
        }
    };
}

cfg_if::cfg_if! {
    if #[cfg(not(all(feature = "tools", any(target_os = "linux", target_os = "none"))))] {
    } else if #[cfg(target_arch = "x86_64")] {
        save_and_note!(
            cfi!(".cfi_startproc"),
            "push rdi; push rsi; push rdx; push rcx; push r8; push r9",
            cfi!(".cfi_def_cfa_offset 56"),
            "mov rdi, [rsp + 56]; lea rsi, [rsp + 64]; call {}",
            "pop r9; pop r8; pop rcx; pop rdx; pop rsi; pop rdi",
            cfi!(".cfi_def_cfa_offset 8"),
            "ret",
            cfi!(".cfi_endproc"),
        );
    } else if #[cfg(target_arch = "aarch64")] {
        save_and_note!(
            "stp x9, x30, [sp, #-80]!",
            "stp x0, x1, [sp, #16]; stp x2, x3, [sp, #32]; stp x4, x5, [sp, #48]; stp x6, x7, [sp, #64]",
            "mov x0, x9; add x1, sp, #80; bl {}",
            "ldp x0, x1, [sp, #16]; ldp x2, x3, [sp, #32]; ldp x4, x5, [sp, #48]; ldp x6, x7, [sp, #64]",
            "ldp x9, x30, [sp], #80; ret",
        );
    } else if #[cfg(target_arch = "riscv64")] {
        save_and_note!(
            "addi sp, sp, -80; sd t2, 64(sp); sd ra, 72(sp)",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n sd a\\n, 8 * \\n(sp)\n .endr",
            "mv a0, t2; addi a1, sp, 80; call {}",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n ld a\\n, 8 * \\n(sp)\n .endr",
            "ld t2, 64(sp); ld ra, 72(sp); addi sp, sp, 80; ret",
        );
    }
}

/// Defines the stub `$name` for the function `$body`.
#[doc(hidden)]
#[macro_export]
macro_rules! stub {
    ($(#[$meta:meta])* $name:ident($($arg:tt: $type:ty),*) $(-> $result:ty)? = $body:path) => {
        $crate::__private::cfg_if! {
            if #[cfg(target_arch = "x86_64")] {
                $crate::stub!(@asm $(#[$meta])* $name($($arg: $type),*) $(-> $result)? = $body;
                    $crate::cfi!(".cfi_startproc"),
                    "cmp dword ptr [rip + {1}], 0; je {0}; call {2}; jmp {0}",
                    $crate::cfi!(".cfi_endproc");
                    $crate::__private::IS_OBSERVED, $crate::__private::save_and_note);
            } else if #[cfg(target_arch = "aarch64")] {
                $crate::stub!(@asm $(#[$meta])* $name($($arg: $type),*) $(-> $result)? = $body;
                    "adrp x9, {1}; ldr w9, [x9, :lo12:{1}]; cbz w9, 2f",
                    "mov x9, x30; bl {2}; mov x30, x9",
                    "2: b {0}";
                    $crate::__private::IS_OBSERVED, $crate::__private::save_and_note);
            } else if #[cfg(target_arch = "riscv64")] {
                $crate::stub!(@asm $(#[$meta])* $name($($arg: $type),*) $(-> $result)? = $body;
                    "lw t2, {1}; beqz t2, 2f; mv t2, ra; call {2}; mv ra, t2",
                    "2: tail {0}";
                    $crate::__private::IS_OBSERVED, $crate::__private::save_and_note);
            } else {
                $crate::stub!(@asm $(#[$meta])* $name($($arg: $type),*) $(-> $result)? = $body;
                    "push {{r0, r1, r2, r3, r4, lr}}; mov r0, lr; add r1, sp, #24; bl {1}",
                    "ldr r0, [sp, #20]; mov lr, r0; pop {{r0, r1, r2, r3, r4}}; add sp, #4; b {0}";
                    $crate::__private::note);
            }
        }
    };
    (@asm $(#[$meta:meta])* $name:ident($($arg:tt: $type:ty),*) $(-> $result:ty)? = $body:path; $($line:expr),*; $($symbol:path),*) => {
        $(#[$meta])*
        #[unsafe(naked)]
        pub(crate) unsafe extern "C" fn $name($($arg: $type),*) $(-> $result)? {
            core::arch::naked_asm!($($line),*, sym $body, $(sym $symbol),*)
        }
    };
}

/// Defines one of [`located_entries`].
#[cfg(all(
    feature = "tools",
    any(target_os = "linux", target_os = "none"),
    any(
        target_arch = "x86_64",
        target_arch = "aarch64",
        target_arch = "riscv64",
        all(target_arch = "arm", target_has_atomic = "32")
    ),
))]
#[doc(hidden)]
#[macro_export]
macro_rules! located_entry {
    (fn $name:ident($($arg:tt: $type:ty),*) $(-> $result:ty)? $body:block) => {
        #[allow(non_snake_case)]
        mod $name {
            #[allow(unused_imports)]
            use super::*;

            #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe)]
            pub(super) unsafe extern "C" fn body($($arg: $type),*) $(-> $result)? {
                // SAFETY: the contract of `entries`.
                unsafe { $body }
            }
        }
        $crate::stub!(#[unsafe(no_mangle)] $name($($arg: $type),*) $(-> $result)? = $name::body);
    };
    (fn $name:ident($($arg:tt: $type:ty),*) $(-> $result:ty)? $body:block else $observed:block) => {
        #[allow(non_snake_case)]
        mod $name {
            #[allow(unused_imports)]
            use super::*;

            #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe)]
            unsafe extern "C" fn body($($arg: $type),*) $(-> $result)? {
                // SAFETY: the contract of `entries`.
                unsafe { $observed }
            }
            $crate::stub!(#[cold] stub($($arg: $type),*) $(-> $result)? = body);
        }
        $crate::entries! {
            // The call is compiled as a jump, so the stub finds the program's return address.
            fn $name($($arg: $type),*) $(-> $result)? {
                if $crate::__private::is_observed() { $name::stub($($arg),*) } else { $body }
            }
        }
    };
}

/// The same, where a tool is given no address.
#[cfg(not(all(
    feature = "tools",
    any(target_os = "linux", target_os = "none"),
    any(
        target_arch = "x86_64",
        target_arch = "aarch64",
        target_arch = "riscv64",
        all(target_arch = "arm", target_has_atomic = "32")
    ),
)))]
#[doc(hidden)]
#[macro_export]
macro_rules! located_entry {
    (fn $name:ident($($arg:tt: $type:ty),*) $(-> $result:ty)? $body:block $(else $observed:block)?) => {
        $crate::entries! {
            fn $name($($arg: $type),*) $(-> $result)? {
                $(if $crate::__private::is_observed() { return $observed; })?
                $body
            }
        }
    };
}

/// As `entries`, for those that raise a tool's events.
///
/// One that cannot afford the stub's jump has two bodies: `{ for no tool } else { for a runtime that may have one }`.
#[doc(hidden)]
#[macro_export]
macro_rules! located_entries {
    ($(fn $name:ident($($arg:tt: $type:ty),* $(,)?) $(-> $result:ty)? $body:block $(else $observed:block)?)*) => {$(
        $crate::located_entry!(fn $name($($arg: $type),*) $(-> $result)? $body $(else $observed)?);
    )*};
}
