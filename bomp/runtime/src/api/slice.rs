//! The parallel methods of slices.

use core::cmp::Ordering;

use super::iter::{Chunks, ChunksMut, Windows};
use super::sort;

/// Parallel iterators over the pieces of a slice. Each panics if `size` is zero.
pub trait ParallelSlice<T: Sync> {
    /// The slice.
    fn as_parallel_slice(&self) -> &[T];

    /// Its chunks, or the rows of a matrix. The last may be shorter.
    #[track_caller]
    fn par_chunks(&self, size: usize) -> Chunks<'_, T> {
        Chunks::new(self.as_parallel_slice(), size)
    }

    /// Its chunks, without a last one that is shorter.
    #[track_caller]
    fn par_chunks_exact(&self, size: usize) -> Chunks<'_, T> {
        self.par_chunks(size).exact()
    }

    /// Each run of so many items. They overlap.
    #[track_caller]
    fn par_windows(&self, size: usize) -> Windows<'_, T> {
        Windows::new(self.as_parallel_slice(), size)
    }
}

impl<T: Sync> ParallelSlice<T> for [T] {
    fn as_parallel_slice(&self) -> &[T] {
        self
    }
}

/// Parallel iterators over the mutable chunks of a slice, and parallel sorts.
///
/// A sort may panic if its comparison is not a total order. After any panic the slice has all its items.
pub trait ParallelSliceMut<T: Send> {
    /// The slice.
    fn as_parallel_slice_mut(&mut self) -> &mut [T];

    /// Its chunks, or the rows of a matrix. The last may be shorter.
    ///
    /// The loop cannot read the rows round its own, and a chunk cannot take what is shorter-lived:
    ///
    /// ```compile_fail,E0502
    /// # use bomp::prelude::*;
    /// let mut image = [0; 16];
    /// image.par_chunks_mut(4).for_each(|row| row[0] = image[0]);
    /// ```
    ///
    /// ```compile_fail,E0597
    /// # use bomp::prelude::*;
    /// let mut names = ["a"; 4];
    /// {
    ///     let local = String::new();
    ///     names.par_chunks_mut(2).for_each(|chunk| chunk[0] = &local);
    /// }
    /// println!("{names:?}");
    /// ```
    ///
    /// # Panics
    ///
    /// If `size` is zero.
    #[track_caller]
    fn par_chunks_mut(&mut self, size: usize) -> ChunksMut<'_, T> {
        ChunksMut::new(self.as_parallel_slice_mut(), size)
    }

    /// As [`par_chunks_mut`](Self::par_chunks_mut), without a last chunk that is shorter.
    ///
    /// ```compile_fail,E0499
    /// # use bomp::prelude::*;
    /// let mut image = [0; 16];
    /// image.par_chunks_exact_mut(4).zip(image.par_chunks_exact_mut(2)).for_each(|_| {});
    /// ```
    #[track_caller]
    fn par_chunks_exact_mut(&mut self, size: usize) -> ChunksMut<'_, T> {
        self.par_chunks_mut(size).exact()
    }

    /// Sorts it, with no allocation. Equal items may change places.
    fn par_sort_unstable(&mut self)
    where
        T: Ord,
    {
        sort::unstable(self.as_parallel_slice_mut(), T::cmp);
    }

    /// As [`par_sort_unstable`](Self::par_sort_unstable), by a comparison.
    ///
    /// ```compile_fail,E0594
    /// # use bomp::prelude::*;
    /// let mut comparisons = 0;
    /// [2, 1].par_sort_unstable_by(|a, b| {
    ///     comparisons += 1;
    ///     a.cmp(b)
    /// });
    /// ```
    fn par_sort_unstable_by<F: Fn(&T, &T) -> Ordering + Sync>(&mut self, compare: F) {
        sort::unstable(self.as_parallel_slice_mut(), compare);
    }

    /// As [`par_sort_unstable`](Self::par_sort_unstable), by a key.
    fn par_sort_unstable_by_key<K: Ord, F: Fn(&T) -> K + Sync>(&mut self, key: F) {
        sort::unstable(self.as_parallel_slice_mut(), |a, b| key(a).cmp(&key(b)));
    }

    /// Sorts it, and keeps the order of equal items.
    #[cfg(feature = "alloc")]
    fn par_sort(&mut self)
    where
        T: Ord,
    {
        sort::stable(self.as_parallel_slice_mut(), T::cmp);
    }

    /// As [`par_sort`](Self::par_sort), by a comparison.
    #[cfg(feature = "alloc")]
    fn par_sort_by<F: Fn(&T, &T) -> Ordering + Sync>(&mut self, compare: F) {
        sort::stable(self.as_parallel_slice_mut(), compare);
    }

    /// As [`par_sort`](Self::par_sort), by a key.
    #[cfg(feature = "alloc")]
    fn par_sort_by_key<K: Ord, F: Fn(&T) -> K + Sync>(&mut self, key: F) {
        sort::stable(self.as_parallel_slice_mut(), |a, b| key(a).cmp(&key(b)));
    }
}

impl<T: Send> ParallelSliceMut<T> for [T] {
    fn as_parallel_slice_mut(&mut self) -> &mut [T] {
        self
    }
}
