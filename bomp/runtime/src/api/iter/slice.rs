//! Iterators over slices.

use core::marker::PhantomData;
use core::ops::Range;

use super::source::{Indexed, IntoParallelIterator, Source};
use crate::api::parts::Parts;

/// A parallel iterator over references to the items of a slice.
#[derive(Debug)]
#[must_use = "an iterator does nothing until it is consumed"]
pub struct Iter<'data, T>(&'data [T]);

/// A parallel iterator over mutable references to the items of a slice.
#[derive(Debug)]
#[must_use = "an iterator does nothing until it is consumed"]
pub struct IterMut<'data, T> {
    slice: Parts<T>,
    borrow: PhantomData<&'data mut [T]>,
}

// SAFETY: it stands for a `&mut [T]`.
unsafe impl<T: Send> Send for IterMut<'_, T> {}
// SAFETY: a shared one only moves each item's reference to one thread.
unsafe impl<T: Send> Sync for IterMut<'_, T> {}

/// A parallel iterator over chunks of a slice.
#[derive(Debug)]
#[must_use = "an iterator does nothing until it is consumed"]
pub struct Chunks<'data, T>(&'data [T], usize);

/// A parallel iterator over mutable chunks of a slice.
#[derive(Debug)]
#[must_use = "an iterator does nothing until it is consumed"]
pub struct ChunksMut<'data, T>(IterMut<'data, T>, usize);

/// A parallel iterator over the windows of a slice.
#[derive(Debug)]
#[must_use = "an iterator does nothing until it is consumed"]
pub struct Windows<'data, T>(&'data [T], usize);

impl<T> Clone for Iter<'_, T> {
    fn clone(&self) -> Self {
        Self(self.0)
    }
}

impl<T> Clone for Chunks<'_, T> {
    fn clone(&self) -> Self {
        Self(self.0, self.1)
    }
}

impl<T> Clone for Windows<'_, T> {
    fn clone(&self) -> Self {
        Self(self.0, self.1)
    }
}

#[track_caller]
fn checked(size: usize) -> usize {
    assert!(size != 0, "a chunk or a window cannot have a size of zero");
    size
}

/// The items of some chunks.
fn items_of(chunks: Range<usize>, size: usize, length: usize) -> Range<usize> {
    let start = |chunk: usize| chunk.saturating_mul(size).min(length);
    start(chunks.start)..start(chunks.end)
}

impl<'data, T> IterMut<'data, T> {
    fn new(slice: &'data mut [T]) -> Self {
        Self { slice: Parts(slice), borrow: PhantomData }
    }
}

impl<'data, T> Chunks<'data, T> {
    #[track_caller]
    pub(in crate::api) fn new(slice: &'data [T], size: usize) -> Self {
        Self(slice, checked(size))
    }

    /// Leaves out a last chunk that is short.
    pub(in crate::api) fn exact(self) -> Self {
        Self(&self.0[..self.0.len() / self.1 * self.1], self.1)
    }
}

impl<'data, T> ChunksMut<'data, T> {
    #[track_caller]
    pub(in crate::api) fn new(slice: &'data mut [T], size: usize) -> Self {
        Self(IterMut::new(slice), checked(size))
    }

    /// Leaves out a last chunk that is short.
    pub(in crate::api) fn exact(mut self) -> Self {
        let slice = &mut self.0.slice.0;
        *slice = core::ptr::slice_from_raw_parts_mut(slice.cast(), slice.len() / self.1 * self.1);
        self
    }
}

impl<'data, T> Windows<'data, T> {
    #[track_caller]
    pub(in crate::api) fn new(slice: &'data [T], size: usize) -> Self {
        Self(slice, checked(size))
    }
}

impl<'data, T: Sync> Source for Iter<'data, T> {
    type Item = &'data T;
    const IS_INDEXED: bool = true;

    fn positions(&self) -> usize {
        self.0.len()
    }

    unsafe fn part(&self, range: Range<usize>) -> impl Iterator<Item = Self::Item> {
        self.0[range].iter()
    }
}

impl<'data, T: Send> Source for IterMut<'data, T> {
    type Item = &'data mut T;
    const IS_INDEXED: bool = true;

    fn positions(&self) -> usize {
        self.slice.0.len()
    }

    unsafe fn part(&self, range: Range<usize>) -> impl Iterator<Item = Self::Item> {
        // SAFETY: the slice is borrowed for `'data`, and no other call has these positions.
        unsafe { self.slice.take(range) }.iter_mut()
    }
}

impl<'data, T: Sync> Source for Chunks<'data, T> {
    type Item = &'data [T];
    const IS_INDEXED: bool = true;

    fn positions(&self) -> usize {
        self.0.len().div_ceil(self.1)
    }

    unsafe fn part(&self, range: Range<usize>) -> impl Iterator<Item = Self::Item> {
        self.0[items_of(range, self.1, self.0.len())].chunks(self.1)
    }
}

impl<'data, T: Send> Source for ChunksMut<'data, T> {
    type Item = &'data mut [T];
    const IS_INDEXED: bool = true;

    fn positions(&self) -> usize {
        self.0.positions().div_ceil(self.1)
    }

    unsafe fn part(&self, range: Range<usize>) -> impl Iterator<Item = Self::Item> {
        let items = items_of(range, self.1, self.0.positions());
        // SAFETY: the slice is borrowed for `'data`, and no other call has the items of these chunks.
        unsafe { self.0.slice.take(items) }.chunks_mut(self.1)
    }
}

impl<'data, T: Sync> Source for Windows<'data, T> {
    type Item = &'data [T];
    const IS_INDEXED: bool = true;

    fn positions(&self) -> usize {
        self.0.len().saturating_sub(self.1 - 1)
    }

    unsafe fn part(&self, range: Range<usize>) -> impl Iterator<Item = Self::Item> {
        self.0[range.start..(range.end + (self.1 - 1)).min(self.0.len())].windows(self.1)
    }
}

impl<T: Sync> Indexed for Iter<'_, T> {}
impl<T: Send> Indexed for IterMut<'_, T> {}
impl<T: Sync> Indexed for Chunks<'_, T> {}
impl<T: Send> Indexed for ChunksMut<'_, T> {}
impl<T: Sync> Indexed for Windows<'_, T> {}

macro_rules! borrowed {
    ($slice:ty $(, $length:ident)?) => {
        impl<'data, T: Sync $(, const $length: usize)?> IntoParallelIterator for &'data $slice {
            type Item = &'data T;
            type Iter = Iter<'data, T>;

            fn into_par_iter(self) -> Self::Iter {
                Iter(self)
            }
        }

        impl<'data, T: Send $(, const $length: usize)?> IntoParallelIterator for &'data mut $slice {
            type Item = &'data mut T;
            type Iter = IterMut<'data, T>;

            fn into_par_iter(self) -> Self::Iter {
                IterMut::new(self)
            }
        }
    };
}

borrowed!([T]);
borrowed!([T; N], N);
#[cfg(feature = "alloc")]
borrowed!(alloc::vec::Vec<T>);
#[cfg(feature = "alloc")]
borrowed!(alloc::boxed::Box<[T]>);
