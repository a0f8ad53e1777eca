//! The backend for Linux: POSIX threads and futexes, without the standard library.

mod affinity;
mod backend;
mod caller;
mod elf_tls;
mod environment;
mod hooks;
mod mutex;
mod quota;
mod sysfs;
mod thread;
mod tls;
mod topology;

pub use backend::Linux;
