//! Measuring this node.

mod diagnosis;
mod files;
mod processes;
mod quotas;
mod ranks;
mod sampler;
mod threads;

pub use processes::Subject;
pub use sampler::Sampler;
