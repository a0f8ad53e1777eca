//! Every command that builds, runs, tests or measures Keel.

pub mod bench;
pub mod cross;
pub mod dist;
pub mod lint;
pub mod matrix;
pub mod process;
pub mod setup;
pub mod stage;
pub mod sysroot;
pub mod test;
pub mod workspace;
