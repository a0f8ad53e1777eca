//! What only programs on Linux need.

mod affinity;
#[cfg(target_arch = "x86_64")]
mod atomics;
mod extensions;
mod routines;
