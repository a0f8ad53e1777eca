//! Workers that stay between regions: fork and join.

mod float_modes;
mod pauses;
mod raw;
mod rounds;
mod scoped;
mod stable_vec;
mod tree;

pub use raw::{Ending, RawPool, Work};
pub use rounds::Message;
pub use scoped::Pool;
pub use stable_vec::StableVec;
pub use tree::Node;
