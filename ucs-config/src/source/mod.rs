//! Where settings come from. A source is any iterator of [`Entry`].

mod command_line;
#[cfg(feature = "std")]
mod cpu;
mod entry;
pub(crate) mod file;
pub(crate) mod line;
mod machine;
#[cfg(feature = "std")]
pub(crate) mod stored;
#[cfg(feature = "std")]
mod system;

pub use command_line::command_line;
pub(crate) use entry::Role;
pub use entry::{Entry, pairs};
pub use file::file;
pub use machine::Machine;
#[cfg(feature = "std")]
pub use system::System;
