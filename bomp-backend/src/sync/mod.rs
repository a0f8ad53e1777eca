//! Synchronisation: spinning, sleeping and the lock.

pub mod atomic;
mod context;
mod lock;
mod once;
mod parker;
mod spin;
mod wait_table;

pub use context::WaitContext;
pub use lock::{Lock, LockGuard};
pub use once::Once;
pub use parker::Parker;
pub use spin::Spinner;
