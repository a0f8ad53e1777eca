//! The safe Rust interface, on the same constructs as the compilers' entry points.

mod agreement;
mod critical;
mod parallel;
mod parts;
mod tasks;
mod thread;
mod unwind;

pub use critical::critical;
pub use parallel::Parallel;
pub use tasks::{Scope, join, scope};
pub use thread::{Shared, Thread};
