//! A thread's floating-point modes: rounding, flushing to zero, precision and which exceptions trap.
//!
//! They are read and set only under an operating system. On bare metal the kernel owns them, and may
//! have the unit switched off.

/// The control bits, without the flags that say which exceptions have happened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct FloatModes(u32);

impl FloatModes {
    /// The calling thread's.
    #[inline(always)]
    pub(super) fn current() -> Self {
        Self(read())
    }

    /// Makes these the calling thread's, in place of those that it has.
    #[inline(always)]
    pub(super) fn replace(self, present: Self) {
        if present != self {
            write(self.0);
        }
    }
}

cfg_if::cfg_if! {
    if #[cfg(any(target_os = "none", target_os = "uefi", miri, loom))] {
        fn read() -> u32 { 0 }
        fn write(_: u32) {}
    } else if #[cfg(all(any(target_arch = "x86", target_arch = "x86_64"), target_feature = "sse"))] {
        /// The exception flags in `MXCSR`.
        const FLAGS: u32 = 0x3f;

        /// `MXCSR` and the x87 control word.
        #[inline(always)]
        fn registers() -> (u32, u16) {
            let (mut sse, mut x87) = (0_u32, 0_u16);
            // SAFETY: each instruction writes only the local that it is given.
            unsafe {
                core::arch::asm!("stmxcsr [{}]", "fnstcw [{}]", in(reg) &raw mut sse, in(reg) &raw mut x87, options(nostack, preserves_flags));
            }
            (sse, x87)
        }

        #[inline(always)]
        fn read() -> u32 {
            let (sse, x87) = registers();
            u32::from(x87) << 16 | sse & 0xffff & !FLAGS
        }

        #[cold]
        fn write(modes: u32) {
            let (sse, x87) = (registers().0 & (FLAGS | !0xffff) | modes & 0xffff, (modes >> 16) as u16);
            // SAFETY: another thread had these bits, so none is reserved. `fnclex` keeps an old x87
            // flag from trapping once it is unmasked. The runtime itself computes with no floats.
            unsafe {
                core::arch::asm!("ldmxcsr [{}]", "fnclex", "fldcw [{}]", in(reg) &raw const sse, in(reg) &raw const x87, options(nostack, readonly));
            }
        }
    } else if #[cfg(any(
        all(target_arch = "aarch64", target_feature = "neon"),
        all(target_arch = "riscv64", target_os = "linux"),
        all(target_arch = "arm", target_abi = "eabihf"),
    ))] {
        /// Arm keeps its flags in the same register.
        const FLAGS: usize = if cfg!(target_arch = "arm") { 0xf80f_009f } else { 0 };

        #[inline(always)]
        fn register() -> usize {
            let value;
            // SAFETY: it only reads the control register, which a process may.
            unsafe {
                #[cfg(target_arch = "aarch64")]
                core::arch::asm!("mrs {}, fpcr", out(reg) value, options(nomem, nostack, preserves_flags));
                #[cfg(target_arch = "riscv64")]
                core::arch::asm!("csrr {}, 2", out(reg) value, options(nomem, nostack, preserves_flags));
                #[cfg(target_arch = "arm")]
                core::arch::asm!(".fpu vfp", "vmrs {}, fpscr", out(reg) value, options(nomem, nostack, preserves_flags));
            }
            value
        }

        #[inline(always)]
        fn read() -> u32 {
            (register() & !FLAGS) as u32
        }

        #[cold]
        #[allow(clippy::erasing_op, reason = "the mask is zero on some targets")]
        fn write(modes: u32) {
            let value = register() & FLAGS | modes as usize;
            // SAFETY: another thread had these bits, so none is reserved. The runtime itself
            // computes with no floats.
            unsafe {
                #[cfg(target_arch = "aarch64")]
                core::arch::asm!("msr fpcr, {}", in(reg) value, options(nomem, nostack));
                #[cfg(target_arch = "riscv64")]
                core::arch::asm!("csrw 2, {}", in(reg) value, options(nomem, nostack));
                #[cfg(target_arch = "arm")]
                core::arch::asm!(".fpu vfp", "vmsr fpscr, {}", in(reg) value, options(nomem, nostack));
            }
        }
    } else if #[cfg(all(target_os = "linux", target_env = "gnu", any(feature = "libc", feature = "std")))] {
        // Rust has no stable inline assembly for most other processors. Only rounding is carried.
        #[link(name = "m")]
        unsafe extern "C" {
            safe fn fegetround() -> core::ffi::c_int;
            safe fn fesetround(mode: core::ffi::c_int) -> core::ffi::c_int;
        }

        fn read() -> u32 { fegetround() as u32 }
        fn write(modes: u32) { fesetround(modes as _); }
    } else {
        fn read() -> u32 { 0 }
        fn write(_: u32) {}
    }
}
