//! `omp_get_wtime` and `omp_get_wtick`.

use core::time::Duration;

cfg_if::cfg_if! {
    if #[cfg(all(feature = "linux", target_os = "linux"))] {
        use core::cell::UnsafeCell;
        use core::sync::atomic::AtomicBool;
        use core::sync::atomic::Ordering::{Acquire, Release};

        use bomp::backend::Lock;
        use timer::Clock;

        struct Lazy(Lock, AtomicBool, UnsafeCell<Option<Clock>>);

        // SAFETY: the cell is written once, under the lock, before the flag is set.
        unsafe impl Sync for Lazy {}

        /// Found at first use, as measuring its rate takes a millisecond.
        fn clock() -> Option<&'static Clock> {
            static CLOCK: Lazy = Lazy(Lock::new(), AtomicBool::new(false), UnsafeCell::new(None));
            let Lazy(lock, is_found, clock) = &CLOCK;
            // Acquire pairs with the Release below.
            if !is_found.load(Acquire) {
                let _guard = lock.lock(crate::entry::state());
                if !is_found.load(Acquire) {
                    // SAFETY: nobody reads it yet, and the lock keeps other writers out.
                    unsafe { *clock.get() = Clock::detect().ok() };
                    is_found.store(true, Release);
                }
            }
            // SAFETY: it is never written again.
            unsafe { &*clock.get() }.as_ref()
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
        macro_rules! shim { () => { "push rax; call {}; pop rcx; movq xmm0, rax; ret" } }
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
