//! The module for Linux.
//!
//! ```
//! use pstat::{Detail, Module, Pid, linux::Linux};
//!
//! let linux = Linux::new();
//! let process = linux.process(Pid(std::process::id()), Detail::PSS)?;
//! println!("{} has {:?} of the node's {:?}", process.command, process.pss, linux.node()?.memory.total);
//!
//! linux.threads(process.pid, Detail::AFFINITY, &mut |thread| {
//!     println!("thread {} is on core {:?} of {:?}", thread.id, thread.processor, thread.affinity);
//! })?;
//! # Ok::<(), pstat::Error>(())
//! ```

mod cgroup;
mod file;
mod kept;
mod listing;
mod module;
mod root;
mod system;
mod thread;
mod watch;

pub use listing::Slot;
pub use module::Linux;
pub use thread::ThreadWatch;
pub use watch::Watch;
