//! Parallel iterators, with rayon's names. The [prelude](crate::prelude) has the traits.
//!
//! Each iterator has a number of positions. Those are cut into parts, and a thread runs a part as an
//! ordinary iterator. Nothing is allocated but by `collect` and its like, and by a `Vec` that is consumed.

mod adapters;
mod collect;
#[cfg(feature = "alloc")]
mod collections;
mod consume;
mod fallible;
#[cfg(feature = "alloc")]
mod gather;
mod indexed;
mod iterator;
mod owned;
mod positional;
mod range;
mod slice;
mod source;
mod text;

pub use adapters::{
    Chain, Cloned, Copied, Filter, FilterMap, FlatMap, Flatten, Fold, Inspect, Map, MapInit,
    TryFold,
};
pub use collect::FromParallelIterator;
#[cfg(feature = "alloc")]
pub use collect::ParallelExtend;
pub use indexed::IndexedParallelIterator;
pub use iterator::ParallelIterator;
pub use owned::ArrayIter;
#[cfg(feature = "alloc")]
pub use owned::VecIter;
pub use positional::{Enumerate, Grained, MultiZip, Rev, StepBy, Subrange, Zip};
pub use range::RangeIter;
pub use slice::{Chunks, ChunksMut, Iter, IterMut, Windows};
pub use source::{IntoParallelIterator, IntoParallelRefIterator, IntoParallelRefMutIterator};
pub(super) use text::Pieces;
