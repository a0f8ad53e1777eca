//! Synchronisation: spinning, sleeping, the lock and the once-cell.

mod activity;
pub mod atomic;
mod context;
#[cfg(any(all(feature = "smp", not(loom)), all(test, loom)))]
mod flag;
mod inbox;
mod lock;
mod migration;
mod mutex;
#[cfg(simulation)]
mod observed;
mod once;
mod parker;
mod spin;
#[cfg(loom)]
mod tracked;
mod wait_table;
mod yields;

pub(crate) use activity::during;
pub use activity::{Activity, observe};
pub use context::WaitContext;
#[cfg(any(all(feature = "smp", not(loom)), all(test, loom)))]
pub(crate) use flag::Flag;
pub use inbox::Inbox;
pub use lock::{Lock, LockGuard};
pub(crate) use mutex::GlobalLock;
pub use mutex::Mutex;
pub use once::Once;
pub use parker::Parker;
pub use spin::Spinner;
