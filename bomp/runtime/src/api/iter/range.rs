//! Iterators over ranges of integers.

use core::ops::{Range, RangeInclusive};

use super::source::{Indexed, IntoParallelIterator, Source};

/// A primitive integer. Other crates cannot name this trait, so cannot implement it.
pub trait Integer: Copy + Ord + Send + Sync {
    /// How far it is above a number that is no greater.
    fn above(self, lower: Self) -> u128;

    /// The sum, which wraps.
    fn plus(self, distance: u128) -> Self;
}

macro_rules! integers {
    ($($name:ty)+) => {$(
        impl Integer for $name {
            #[inline]
            fn above(self, lower: Self) -> u128 {
                self.abs_diff(lower) as u128
            }

            #[inline]
            fn plus(self, distance: u128) -> Self {
                self.wrapping_add(distance as Self)
            }
        }
    )+};
}

integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

/// A parallel iterator over a range of integers. It has a step if `HAS_STEP`.
///
/// # Panics
///
/// When it is run, if it has more than `usize::MAX` items.
#[derive(Clone, Debug)]
#[must_use = "an iterator does nothing until it is consumed"]
pub struct RangeIter<T, const HAS_STEP: bool = false> {
    first: T,
    /// The range's last number, which a step may pass over; or `None` if it is empty.
    last: Option<T>,
    step: usize,
}

impl<T: Integer> RangeIter<T> {
    /// Every `step`th number, from the first. The range itself may be longer than `usize::MAX`.
    ///
    /// # Panics
    ///
    /// If `step` is zero.
    #[track_caller]
    pub fn step_by(self, step: usize) -> RangeIter<T, true> {
        assert!(step != 0, "a step cannot be zero");
        RangeIter { first: self.first, last: self.last, step }
    }
}

impl<T, const HAS_STEP: bool> RangeIter<T, HAS_STEP> {
    /// A constant in the usual case, so that the loop is as a serial one.
    #[inline]
    fn step(&self) -> u128 {
        if HAS_STEP { self.step as u128 } else { 1 }
    }
}

impl<T: Integer, const HAS_STEP: bool> Source for RangeIter<T, HAS_STEP> {
    type Item = T;
    const IS_INDEXED: bool = true;

    fn positions(&self) -> usize {
        let Some(last) = self.last else { return 0 };
        let steps = usize::try_from(last.above(self.first) / self.step()).ok();
        let items = steps.and_then(|steps| steps.checked_add(1));
        items.expect("a parallel range cannot have more than `usize::MAX` items")
    }

    unsafe fn part(&self, range: Range<usize>) -> impl Iterator<Item = T> {
        let (first, step) = (self.first, self.step());
        range.map(move |position| first.plus(position as u128 * step))
    }
}

impl<T: Integer, const HAS_STEP: bool> Indexed for RangeIter<T, HAS_STEP> {}

impl<T: Integer> IntoParallelIterator for Range<T> {
    type Item = T;
    type Iter = RangeIter<T>;

    fn into_par_iter(self) -> Self::Iter {
        let last = (!self.is_empty()).then(|| self.end.plus(u128::MAX));
        RangeIter { first: self.start, last, step: 1 }
    }
}

impl<T: Integer> IntoParallelIterator for RangeInclusive<T> {
    type Item = T;
    type Iter = RangeIter<T>;

    fn into_par_iter(self) -> Self::Iter {
        RangeIter { first: *self.start(), last: (!self.is_empty()).then(|| *self.end()), step: 1 }
    }
}
