//! The backend for Linux: POSIX threads and futexes, without the standard library.

mod backend;
mod errno;
mod machine;
mod quota;
mod sysfs;
mod tls;

pub use backend::Linux;
