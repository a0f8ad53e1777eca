//! The `OMP_*` settings, and what follows from them.

mod allocator;
mod display;
mod llvm;
mod options;
mod places;
mod values;

pub(crate) use display::display;
pub(crate) use llvm::apply_late;
pub use llvm::{block_time_of_policy, policy_of_block_time};
pub(crate) use options::Options;
