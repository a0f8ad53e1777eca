//! Putting the items of an iterator in a vector, in their order.

use alloc::collections::LinkedList;
use alloc::vec::Vec;
use core::marker::PhantomData;
use core::mem::{ManuallyDrop, MaybeUninit, needs_drop};
use core::ops::ControlFlow::{self, Continue};
use core::ops::Range;
use core::ptr;

use super::consume::{self, Folder, Wanted};
use super::fallible::Try;
use super::source::Source;
use crate::api::parts::Parts;
use crate::api::split::Grain;

/// The items of each part.
pub(super) type Pieces<T> = LinkedList<Vec<T>>;

fn append<T>(mut left: Pieces<T>, mut right: Pieces<T>) -> Pieces<T> {
    left.append(&mut right);
    left
}

struct InPieces;

impl<T: Send> Folder<T> for InPieces {
    type Value = Pieces<T>;

    fn grain(&self) -> Grain {
        Grain::FINE.for_values::<()>()
    }

    fn fold(&self, _: Range<usize>, items: impl Iterator<Item = T>) -> Option<Pieces<T>> {
        Some(Vec::from_iter(items)).filter(|piece| !piece.is_empty()).map(|piece| [piece].into())
    }

    fn combine(&self, left: Pieces<T>, right: Pieces<T>) -> Pieces<T> {
        append(left, right)
    }
}

pub(super) fn pieces<S: Source>(source: S) -> Pieces<S::Item> {
    consume::reduce(source, InPieces).unwrap_or_default()
}

fn concatenate<T>(vector: &mut Vec<T>, pieces: Pieces<T>) {
    vector.reserve(pieces.iter().map(Vec::len).sum());
    pieces.into_iter().for_each(|mut piece| vector.append(&mut piece));
}

/// What all the items hold, or the failure of one.
pub(super) fn until_failure<S, T, B>(source: S) -> ControlFlow<B, Vec<T>>
where
    S: Source<Item: Try<Output = T, Residual = B>>,
    T: Send,
    B: Send,
{
    let push = |mut pieces: Pieces<T>, item: S::Item| {
        let output = item.branch()?;
        match pieces.back_mut() {
            Some(piece) => piece.push(output),
            None => pieces.push_back(alloc::vec![output]),
        }
        Continue(pieces)
    };
    let pieces =
        consume::try_reduce(source, Wanted::Any, Pieces::new, push, |a, b| Continue(append(a, b)))?;
    let mut outputs = Vec::new();
    concatenate(&mut outputs, pieces);
    Continue(outputs)
}

/// Adds the items to a vector. If their indices are known, each is written straight to its place.
pub(super) fn extend<S: Source>(vector: &mut Vec<S::Item>, source: S) {
    if !S::IS_INDEXED {
        return concatenate(vector, pieces(source));
    }
    let length = source.positions();
    vector.reserve(length);
    let room = &mut vector.spare_capacity_mut()[..length];
    let written = if needs_drop::<S::Item>() {
        let run = consume::reduce(source, InPlace::<_, Run<_>>(Parts(room), PhantomData));
        run.map_or(0, |run| ManuallyDrop::new(run).length)
    } else {
        consume::reduce(source, InPlace::<_, usize>(Parts(room), PhantomData)).unwrap_or(0)
    };
    assert_eq!(written, length, "each position has an item");
    // SAFETY: no place is written twice, so all have been, and nothing else owns the items.
    unsafe { vector.set_len(vector.len() + length) };
}

/// Writes items to their places in a vector's spare room, and gives a `W` for those of a part.
struct InPlace<T, W>(Parts<MaybeUninit<T>>, PhantomData<fn() -> W>);

impl<T, W> InPlace<T, W> {
    /// Calls `begin` with the first place, and `count` after writing each.
    #[inline]
    fn write(
        &self,
        positions: Range<usize>,
        items: impl Iterator<Item = T>,
        begin: impl FnOnce(*mut T) -> W,
        count: impl Fn(&mut W),
    ) -> W {
        assert!(positions.start <= positions.end && positions.end <= self.0.0.len());
        let first = self.0.0.cast::<T>().wrapping_add(positions.start);
        let mut written = begin(first);
        (0..positions.len()).zip(items).for_each(|(offset, item)| {
            // SAFETY: the place is in the room, which `extend` has borrowed, and no other part has it.
            unsafe { first.add(offset).write(item) };
            count(&mut written);
        });
        written
    }
}

impl<T: Send> Folder<T> for InPlace<T, usize> {
    type Value = usize;

    fn fold(&self, positions: Range<usize>, items: impl Iterator<Item = T>) -> Option<usize> {
        Some(self.write(positions, items, |_| 0, |written| *written += 1))
    }

    fn combine(&self, left: usize, right: usize) -> usize {
        left + right
    }
}

/// Items that have been written one after another. It owns them, so a panic drops them.
struct Run<T> {
    first: *mut T,
    length: usize,
}

// SAFETY: it owns its items, and shares nothing.
unsafe impl<T: Send> Send for Run<T> {}

impl<T> Drop for Run<T> {
    fn drop(&mut self) {
        // SAFETY: so many have been written from there on, and the vector's length does not cover them.
        unsafe { ptr::slice_from_raw_parts_mut(self.first, self.length).drop_in_place() };
    }
}

impl<T: Send> Folder<T> for InPlace<T, Run<T>> {
    type Value = Run<T>;

    fn grain(&self) -> Grain {
        Grain::FINE.for_values::<()>()
    }

    fn fold(&self, positions: Range<usize>, items: impl Iterator<Item = T>) -> Option<Run<T>> {
        Some(self.write(positions, items, |first| Run { first, length: 0 }, |run| run.length += 1))
    }

    fn combine(&self, mut left: Run<T>, right: Run<T>) -> Run<T> {
        assert!(left.first.wrapping_add(left.length) == right.first, "each position has an item");
        left.length += ManuallyDrop::new(right).length;
        left
    }
}
