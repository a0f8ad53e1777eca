//! Every command that builds, runs, tests or measures Keel.

pub mod bench;
pub mod board;
pub mod clang;
pub mod conformance;
pub mod cross;
pub mod demo;
pub mod dist;
pub mod kernel;
pub mod lint;
pub mod matrix;
pub mod mutate;
pub mod process;
pub mod run;
pub mod setup;
pub mod source;
pub mod stage;
pub mod sysroot;
pub mod test;
pub mod trace;
pub mod workspace;

/// The Rust in the guides is tested.
#[cfg(doctest)]
#[doc = include_str!("../../docs/porting.md")]
#[doc = include_str!("../../README.md")]
struct Guides;
