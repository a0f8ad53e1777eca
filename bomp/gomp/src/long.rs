//! C's `long`. Compilers for UEFI give it 32 bits, as on Windows, where Rust's `c_long` has 64.

#[cfg(target_os = "uefi")]
pub(crate) use core::ffi::{c_int as c_long, c_uint as c_ulong};
#[cfg(not(target_os = "uefi"))]
pub(crate) use core::ffi::{c_long, c_ulong};
