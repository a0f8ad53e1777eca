//! Reading the JSON of logs and of other nodes.

mod assembly;
mod input;
mod latest;

pub use input::{Input, read};
pub use latest::Latest;
