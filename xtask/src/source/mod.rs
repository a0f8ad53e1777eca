//! The project's Rust source, parsed: its modules, how they import each other, and its orderings.

mod imports;
mod modules;
mod orderings;

pub use imports::circles;
pub(crate) use orderings::{Site, sites};
