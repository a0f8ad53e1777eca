//! The traits of what gathers the items of an iterator.

use super::consume;
use super::source::IntoParallelIterator;

/// What [`collect`](super::ParallelIterator::collect) can make.
///
/// With feature `alloc` that is each collection of the standard library, and a `Result` or an `Option`
/// of one. Those two stop at any failure.
pub trait FromParallelIterator<T: Send> {
    /// Makes it.
    fn from_par_iter<I: IntoParallelIterator<Item = T>>(items: I) -> Self;
}

/// A collection that can take more items from a parallel iterator.
#[cfg(feature = "alloc")]
pub trait ParallelExtend<T: Send> {
    /// Adds them, in their order.
    fn par_extend<I: IntoParallelIterator<Item = T>>(&mut self, items: I);
}

impl FromParallelIterator<()> for () {
    fn from_par_iter<I: IntoParallelIterator<Item = ()>>(items: I) {
        consume::for_each(items.into_par_iter(), |()| {});
    }
}
