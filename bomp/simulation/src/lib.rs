//! A simulated machine with a processor for each thread, on which the real runtime runs.
//!
//! With `--cfg simulation`, which `cargo xtask test bomp-simulation` gives, every atomic and cell of the
//! runtime reports its accesses here. Each thread is a coroutine with a clock, and the one whose clock is
//! least runs. An access is free if the thread's cache has the line, and otherwise waits for a transfer.

mod backend;
mod caches;
mod machine;

pub use backend::{PROCESSORS, run};
pub use caches::{NEAR, Traffic};
pub use machine::{busy, now, set_socket_size, take_profile, traffic};
