//! Functions that the program may or may not define. Stable Rust has no weak references.

/// Defines a function that gives the C function of some name, if the linker or the loader has found one.
macro_rules! weak {
    ($(fn $getter:ident() -> $type:ty = $symbol:literal;)*) => {$(
        #[cfg(any(target_os = "linux", target_os = "none"))]
        core::arch::global_asm!(
            concat!(".weak ", $symbol),
            concat!(".pushsection .data.rel.ro.bomp_weak_", $symbol, ",\"aw\""),
            concat!(".globl bomp_weak_", $symbol),
            concat!(".hidden bomp_weak_", $symbol),
            ".balign 8",
            concat!("bomp_weak_", $symbol, ": .dc.a ", $symbol),
            ".popsection",
        );

        #[inline(always)]
        fn $getter() -> Option<$type> {
            #[cfg(any(target_os = "linux", target_os = "none"))]
            {
                unsafe extern "C" {
                    #[link_name = concat!("bomp_weak_", $symbol)]
                    static ADDRESS: Option<$type>;
                }
                // SAFETY: the word above is null or the function's address, and is set before any code runs.
                unsafe { ADDRESS }
            }
            #[cfg(not(any(target_os = "linux", target_os = "none")))]
            None
        }
    )*};
}
