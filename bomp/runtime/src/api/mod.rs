//! The safe Rust interface, on the same constructs as the compilers' entry points.

mod agreement;
mod critical;
mod drive;
mod graph;
pub mod iter;
#[cfg(feature = "orx")]
mod orx;
mod parallel;
mod parts;
mod region;
mod slice;
#[forbid(unsafe_code)]
mod sort;
#[forbid(unsafe_code)]
mod split;
#[forbid(unsafe_code)]
mod string;
mod tasks;
mod thread;
mod total;
mod unwind;

pub use critical::critical;
pub use graph::{Data, Graph, graph};
pub use parallel::Parallel;
pub use region::current_num_threads;
pub use tasks::{Scope, join, scope};
pub use thread::{Shared, Thread};

/// The traits that give ranges, slices, strings and collections their parallel methods.
pub mod prelude {
    #[cfg(feature = "alloc")]
    pub use super::iter::ParallelExtend;
    pub use super::iter::{
        FromParallelIterator, IndexedParallelIterator, IntoParallelIterator,
        IntoParallelRefIterator, IntoParallelRefMutIterator, ParallelIterator,
    };
    pub use super::slice::{ParallelSlice, ParallelSliceMut};
    pub use super::string::ParallelString;
}
