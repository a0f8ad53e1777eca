//! What every parallel iterator is underneath, and the ways to make one.

use core::ops::Range;

use crate::api::split::Grain;

/// Positions, any range of which can be run as an iterator. Other crates cannot name this trait, so
/// cannot implement it.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a parallel iterator")]
pub trait Source: Sized + Sync {
    /// The type of the items.
    type Item: Send;

    /// Whether it is [`Indexed`].
    #[doc(hidden)]
    const IS_INDEXED: bool;

    /// It never changes.
    #[doc(hidden)]
    fn positions(&self) -> usize;

    #[doc(hidden)]
    #[inline]
    fn grain(&self) -> Grain {
        Grain::FINE
    }

    /// The items at some positions.
    ///
    /// # Safety
    ///
    /// The range is within the positions, and has none that another call has had. Nothing else is
    /// done with the source from the first call on, but to drop it.
    #[doc(hidden)]
    unsafe fn part(&self, range: Range<usize>) -> impl Iterator<Item = Self::Item>;
}

/// A source with exactly one item at each position.
#[diagnostic::on_unimplemented(message = "the items of `{Self}` have no known indices")]
pub trait Indexed: Source {
    /// The item at one position.
    ///
    /// # Safety
    ///
    /// As for [`part`](Source::part).
    #[doc(hidden)]
    #[inline]
    unsafe fn item(&self, position: usize) -> Self::Item {
        // SAFETY: the conditions are the same.
        unsafe { self.part(position..position + 1) }.next().expect("each position has an item")
    }
}

/// What can be turned into a parallel iterator: ranges, arrays and collections, references to those
/// and to slices, and tuples of up to eight, which are zipped.
pub trait IntoParallelIterator {
    /// The type of the items.
    type Item: Send;
    /// The parallel iterator.
    type Iter: Source<Item = Self::Item>;

    /// Makes it.
    fn into_par_iter(self) -> Self::Iter;
}

impl<S: Source> IntoParallelIterator for S {
    type Item = S::Item;
    type Iter = S;

    #[inline]
    fn into_par_iter(self) -> S {
        self
    }
}

/// Gives `par_iter` to whatever a reference to which is an [`IntoParallelIterator`].
pub trait IntoParallelRefIterator<'data> {
    /// The type of the items.
    type Item: Send;
    /// The parallel iterator.
    type Iter: Source<Item = Self::Item>;

    /// A parallel iterator over references to the items.
    fn par_iter(&'data self) -> Self::Iter;
}

impl<'data, C: ?Sized + 'data> IntoParallelRefIterator<'data> for C
where
    &'data C: IntoParallelIterator,
{
    type Item = <&'data C as IntoParallelIterator>::Item;
    type Iter = <&'data C as IntoParallelIterator>::Iter;

    #[inline]
    fn par_iter(&'data self) -> Self::Iter {
        self.into_par_iter()
    }
}

/// Gives `par_iter_mut` to whatever a mutable reference to which is an [`IntoParallelIterator`].
pub trait IntoParallelRefMutIterator<'data> {
    /// The type of the items.
    type Item: Send;
    /// The parallel iterator.
    type Iter: Source<Item = Self::Item>;

    /// A parallel iterator over mutable references to the items.
    ///
    /// Nothing else can reach them meanwhile, be it the loop's body, a zip or a clone:
    ///
    /// ```compile_fail,E0502
    /// # use bomp::prelude::*;
    /// let mut items = [1, 2];
    /// items.par_iter_mut().for_each(|item| *item += items[0]);
    /// ```
    ///
    /// ```compile_fail,E0499
    /// # use bomp::prelude::*;
    /// let mut items = [1, 2];
    /// items.par_iter_mut().zip(&mut items).for_each(|(a, b)| *a += *b);
    /// ```
    ///
    /// ```compile_fail,E0502
    /// # use bomp::prelude::*;
    /// let (mut a, mut b) = ([1, 2], [3, 4]);
    /// (&mut a, &mut b, &a).into_par_iter().for_each(|(a, b, c)| *a += *b + *c);
    /// ```
    ///
    /// ```compile_fail,E0599
    /// # use bomp::prelude::*;
    /// let mut items = [1, 2];
    /// let twice = items.par_iter_mut().enumerate().clone();
    /// ```
    ///
    /// A reference that is kept still borrows them:
    ///
    /// ```compile_fail,E0506
    /// # use bomp::prelude::*;
    /// let mut items = [1, 2];
    /// let found = items.par_iter_mut().find_any(|_| true).unwrap();
    /// items[0] = 3;
    /// *found = 4;
    /// ```
    ///
    /// They can be sent to another thread, and cannot be given a shorter lifetime:
    ///
    /// ```compile_fail,E0599
    /// # use bomp::prelude::*;
    /// [std::rc::Rc::new(1)].par_iter_mut();
    /// ```
    ///
    /// ```compile_fail
    /// # use bomp::iter::IterMut;
    /// fn shorten<'a>(items: IterMut<'a, &'static str>) -> IterMut<'a, &'a str> {
    ///     items
    /// }
    /// ```
    fn par_iter_mut(&'data mut self) -> Self::Iter;
}

impl<'data, C: ?Sized + 'data> IntoParallelRefMutIterator<'data> for C
where
    &'data mut C: IntoParallelIterator,
{
    type Item = <&'data mut C as IntoParallelIterator>::Item;
    type Iter = <&'data mut C as IntoParallelIterator>::Iter;

    #[inline]
    fn par_iter_mut(&'data mut self) -> Self::Iter {
        self.into_par_iter()
    }
}
