//! `omp_get_wtime` and `omp_get_wtick`.

use core::time::Duration;

cfg_if::cfg_if! {
    if #[cfg(all(feature = "linux", target_os = "linux"))] {
        use bomp::backend::__private::Once;
        use bomp::backend::linux::Linux;
        use timer::Clock;

        /// Found at first use, as measuring its rate takes a millisecond.
        fn clock() -> Option<&'static Clock> {
            static CLOCK: Once<Option<Clock>> = Once::new();
            CLOCK.get_or_init(&Linux, || Linux::undisturbed(|| Clock::detect().ok())).as_ref()
        }

        fn nanos() -> Option<u64> {
            clock().map(Clock::nanos)
        }

        fn resolution() -> Duration {
            clock().map_or(Duration::from_nanos(1), Clock::resolution)
        }
    } else {
        fn nanos() -> Option<u64> {
            crate::entry::state().backend().nanos()
        }

        fn resolution() -> Duration {
            crate::entry::state().backend().resolution()
        }
    }
}

extern "C" fn time() -> f64 {
    nanos().unwrap_or(0) as f64 / 1e9
}

extern "C" fn tick() -> f64 {
    resolution().as_secs_f64()
}

// On these targets Rust returns a float in an integer register, where GCC's code looks in a
// floating-point one. The shim puts it in both.
cfg_if::cfg_if! {
    if #[cfg(all(target_arch = "x86_64", not(target_feature = "sse2")))] {
        // UEFI's calling convention gives the callee 32 bytes of its caller's frame.
        macro_rules! shim { () => { "sub rsp, 40; call {}; add rsp, 40; movq xmm0, rax; ret" } }
    } else if #[cfg(all(target_arch = "aarch64", target_abi = "softfloat"))] {
        // The word is `fmov d0, x0`, which the assembler refuses here.
        macro_rules! shim { () => { "str x30, [sp, #-16]!; bl {}; .inst 0x9e670000; ldr x30, [sp], #16; ret" } }
    }
}

macro_rules! float_entries {
    ($($name:ident = $function:ident),*) => {$(
        #[cfg(any(all(target_arch = "x86_64", not(target_feature = "sse2")), all(target_arch = "aarch64", target_abi = "softfloat")))]
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        extern "C" fn $name() {
            core::arch::naked_asm!(shim!(), sym $function)
        }

        #[cfg(not(any(all(target_arch = "x86_64", not(target_feature = "sse2")), all(target_arch = "aarch64", target_abi = "softfloat"))))]
        entries! { fn $name() -> f64 { $function() } }
    )*};
}

float_entries!(
    omp_get_wtime = time,
    omp_get_wtime_ = time,
    omp_get_wtick = tick,
    omp_get_wtick_ = tick
);
