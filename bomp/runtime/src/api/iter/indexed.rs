//! The methods of parallel iterators whose items have known indices.

#[cfg(feature = "alloc")]
use super::gather;
use super::iterator::ParallelIterator;
use super::positional::{Enumerate, Grained, Rev, StepBy, Subrange, Zip};
use super::source::{Indexed, IntoParallelIterator};
use crate::api::split::Grain;

/// A parallel iterator whose items have known indices, as they do until a filter, a fold or a `flat_map`.
///
/// Items that `skip`, `take`, `step_by` or a shorter `zip` leave out are not given to earlier `map`s.
pub trait IndexedParallelIterator: ParallelIterator + Indexed {
    /// The number of items.
    fn len(&self) -> usize {
        self.positions()
    }

    /// Whether there are none.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Pairs each item with its index.
    fn enumerate(self) -> Enumerate<Self> {
        Enumerate { base: self }
    }

    /// Pairs the items with those of another, as far as the shorter goes.
    fn zip<Z: IntoParallelIterator<Iter: Indexed>>(self, other: Z) -> Zip<Self, Z::Iter> {
        Zip { first: self, second: other.into_par_iter() }
    }

    /// As [`zip`](Self::zip).
    ///
    /// # Panics
    ///
    /// If their lengths differ.
    #[track_caller]
    fn zip_eq<Z: IntoParallelIterator<Iter: Indexed>>(self, other: Z) -> Zip<Self, Z::Iter> {
        let other = other.into_par_iter();
        assert_eq!(self.len(), other.len(), "the iterators have different lengths");
        Zip { first: self, second: other }
    }

    /// The items from the last to the first.
    fn rev(self) -> Rev<Self> {
        Rev { base: self }
    }

    /// Every `step`th item, from the first.
    ///
    /// # Panics
    ///
    /// If `step` is zero.
    #[track_caller]
    fn step_by(self, step: usize) -> StepBy<Self> {
        assert!(step != 0, "a step cannot be zero");
        StepBy { base: self, step }
    }

    /// All but the first so many items.
    fn skip(self, count: usize) -> Subrange<Self> {
        Subrange { base: self, skipped: count, most: usize::MAX }
    }

    /// Only the first so many items.
    fn take(self, count: usize) -> Subrange<Self> {
        Subrange { base: self, skipped: 0, most: count }
    }

    /// Gives a thread at least so many items at a time. Fewer than twice that are left to the caller.
    fn with_min_len(self, length: usize) -> Grained<Self> {
        Grained { base: self, grain: Grain::at_least(length) }
    }

    /// Gives a thread at most so many items at a time, as far as [`with_min_len`](Self::with_min_len) allows.
    fn with_max_len(self, length: usize) -> Grained<Self> {
        Grained { base: self, grain: Grain::at_most(length) }
    }

    /// The index of any item for which a function holds.
    fn position_any<F: Fn(Self::Item) -> bool + Sync>(self, function: F) -> Option<usize> {
        self.enumerate().find_map_any(|(index, item)| function(item).then_some(index))
    }

    /// The index of the first item for which a function holds.
    fn position_first<F: Fn(Self::Item) -> bool + Sync>(self, function: F) -> Option<usize> {
        self.enumerate().find_map_first(|(index, item)| function(item).then_some(index))
    }

    /// Replaces the contents of a vector with the items, and reuses its memory.
    #[cfg(feature = "alloc")]
    fn collect_into_vec(self, vector: &mut alloc::vec::Vec<Self::Item>) {
        vector.clear();
        gather::extend(vector, self);
    }
}

impl<S: Indexed> IndexedParallelIterator for S {}
