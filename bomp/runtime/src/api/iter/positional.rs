//! Iterators that number, choose or pair the positions of others.

use core::ops::Range;

use super::source::{Indexed, IntoParallelIterator, Source};
use crate::api::split::Grain;

macro_rules! declare {
    ($($(#[$doc:meta])+ $name:ident<$($parameter:ident),+> { $($field:ident: $type:ty),+ })+) => {$(
        $(#[$doc])+
        #[derive(Clone, Debug)]
        #[must_use = "an iterator does nothing until it is consumed"]
        pub struct $name<$($parameter),+> {
            $(pub(super) $field: $type,)+
        }

        impl<$($parameter),+> Indexed for $name<$($parameter),+> where Self: Source {}
    )+};
}

declare! {
    /// The iterator of [`enumerate`](super::IndexedParallelIterator::enumerate).
    Enumerate<S> { base: S }
    /// The iterator of [`with_min_len`](super::IndexedParallelIterator::with_min_len) and
    /// [`with_max_len`](super::IndexedParallelIterator::with_max_len).
    Grained<S> { base: S, grain: Grain }
    /// The iterator of a tuple, whose members are zipped.
    MultiZip<T> { members: T }
    /// The iterator of [`rev`](super::IndexedParallelIterator::rev).
    Rev<S> { base: S }
    /// The iterator of [`step_by`](super::IndexedParallelIterator::step_by).
    StepBy<S> { base: S, step: usize }
    /// The iterator of [`skip`](super::IndexedParallelIterator::skip) and
    /// [`take`](super::IndexedParallelIterator::take).
    Subrange<S> { base: S, skipped: usize, most: usize }
    /// The iterator of [`zip`](super::IndexedParallelIterator::zip).
    Zip<A, B> { first: A, second: B }
}

impl<S: Indexed> Source for Enumerate<S> {
    type Item = (usize, S::Item);
    const IS_INDEXED: bool = true;

    fn positions(&self) -> usize {
        self.base.positions()
    }

    fn grain(&self) -> Grain {
        self.base.grain()
    }

    unsafe fn part(&self, range: Range<usize>) -> impl Iterator<Item = Self::Item> {
        // SAFETY: the positions are the base's.
        range.clone().zip(unsafe { self.base.part(range) })
    }
}

impl<S: Indexed> Source for Grained<S> {
    type Item = S::Item;
    const IS_INDEXED: bool = true;

    fn positions(&self) -> usize {
        self.base.positions()
    }

    fn grain(&self) -> Grain {
        self.base.grain().and(self.grain)
    }

    unsafe fn part(&self, range: Range<usize>) -> impl Iterator<Item = S::Item> {
        // SAFETY: the positions are the base's.
        unsafe { self.base.part(range) }
    }
}

impl<S: Indexed> Source for Rev<S> {
    type Item = S::Item;
    const IS_INDEXED: bool = true;

    fn positions(&self) -> usize {
        self.base.positions()
    }

    fn grain(&self) -> Grain {
        self.base.grain()
    }

    unsafe fn part(&self, range: Range<usize>) -> impl Iterator<Item = S::Item> {
        let length = self.base.positions();
        // SAFETY: each position stands for a different one of the base's.
        range.map(move |position| unsafe { self.base.item(length - 1 - position) })
    }
}

impl<S: Indexed> Source for StepBy<S> {
    type Item = S::Item;
    const IS_INDEXED: bool = true;

    fn positions(&self) -> usize {
        self.base.positions().div_ceil(self.step)
    }

    fn grain(&self) -> Grain {
        self.base.grain()
    }

    unsafe fn part(&self, range: Range<usize>) -> impl Iterator<Item = S::Item> {
        // SAFETY: the step is not zero, so each position stands for a different one of the base's.
        range.map(|position| unsafe { self.base.item(position * self.step) })
    }
}

impl<S: Indexed> Source for Subrange<S> {
    type Item = S::Item;
    const IS_INDEXED: bool = true;

    fn positions(&self) -> usize {
        self.base.positions().saturating_sub(self.skipped).min(self.most)
    }

    fn grain(&self) -> Grain {
        self.base.grain()
    }

    unsafe fn part(&self, range: Range<usize>) -> impl Iterator<Item = S::Item> {
        let skipped = self.skipped.min(self.base.positions());
        // SAFETY: each position stands for a different one of the base's.
        unsafe { self.base.part(skipped + range.start..skipped + range.end) }
    }
}

impl<A: Indexed, B: Indexed> Source for Zip<A, B> {
    type Item = (A::Item, B::Item);
    const IS_INDEXED: bool = true;

    fn positions(&self) -> usize {
        self.first.positions().min(self.second.positions())
    }

    fn grain(&self) -> Grain {
        self.first.grain().and(self.second.grain())
    }

    unsafe fn part(&self, range: Range<usize>) -> impl Iterator<Item = Self::Item> {
        // SAFETY: both have these positions.
        unsafe { self.first.part(range.clone()).zip(self.second.part(range)) }
    }
}

/// The pattern of what `a.zip(b).zip(c)` gives.
macro_rules! nested {
    ($done:pat,) => { $done };
    ($done:pat, $next:ident $($rest:ident)*) => { nested!(($done, $next), $($rest)*) };
}

macro_rules! tuples {
    ($(($($name:ident $member:ident),+))+) => {$(
        impl<$($name: IntoParallelIterator<Iter: Indexed>),+> IntoParallelIterator for ($($name,)+) {
            type Item = ($($name::Item,)+);
            type Iter = MultiZip<($($name::Iter,)+)>;

            fn into_par_iter(self) -> Self::Iter {
                let ($($member,)+) = self;
                MultiZip { members: ($($member.into_par_iter(),)+) }
            }
        }

        impl<$($name: Indexed),+> Source for MultiZip<($($name,)+)> {
            type Item = ($($name::Item,)+);
            const IS_INDEXED: bool = true;

            fn positions(&self) -> usize {
                let ($($member,)+) = &self.members;
                usize::MAX$(.min($member.positions()))+
            }

            fn grain(&self) -> Grain {
                let ($($member,)+) = &self.members;
                Grain::FINE$(.and($member.grain()))+
            }

            unsafe fn part(&self, range: Range<usize>) -> impl Iterator<Item = Self::Item> {
                let ($($member,)+) = &self.members;
                // SAFETY: each has these positions.
                let zipped = unsafe { range.clone()$(.zip($member.part(range.clone())))+ };
                zipped.map(|nested!(_, $($member)+)| ($($member,)+))
            }
        }
    )+};
}

tuples! {
    (A a, B b)
    (A a, B b, C c)
    (A a, B b, C c, D d)
    (A a, B b, C c, D d, E e)
    (A a, B b, C c, D d, E e, F f)
    (A a, B b, C c, D d, E e, F f, G g)
    (A a, B b, C c, D d, E e, F f, G g, H h)
}
