//! Workers that stay between regions: fork and join.

mod raw;
mod scoped;
mod stable_vec;
mod tree;

pub use raw::{Message, RawPool, Work};
pub use scoped::Pool;
pub use stable_vec::StableVec;
pub use tree::Tree;
