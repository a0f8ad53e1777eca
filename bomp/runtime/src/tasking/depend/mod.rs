//! Dependences among sibling tasks.
//!
//! The tasks that name one address fall into [`phase`]s. The parent's [`table`] has the latest phase
//! of each address. Only the parent uses the table, so there is no lock; and a task that is complete
//! leaves nothing behind, however many read the same address.

mod phase;
mod table;

pub(super) use phase::{Dependent, Edge, Unblocked};
pub(super) use table::Table;
