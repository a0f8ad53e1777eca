//! Where threads run: the place of each thread of a team, binding, and describing it.

mod binding;
mod format;
mod partition;

pub(crate) use binding::Binding;
pub(crate) use format::{DEFAULT_FORMAT, Sink, expand};
pub(crate) use partition::Partition;
