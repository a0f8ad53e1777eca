//! Iterators that change the items of another. Each puts the standard adapter on the other's parts.

use core::fmt;
use core::iter::once_with;
use core::ops::Range;

use super::fallible::Try;
use super::source::{Indexed, Source};
use crate::api::split::Grain;

/// Declares an adapter of `base`, whose other fields are functions.
macro_rules! declare {
    ($($name:ident $method:literal { $($field:ident: $type:ident),* })+) => {$(
        #[doc = concat!("The iterator of [`", $method, "`](super::ParallelIterator::", $method, ").")]
        #[derive(Clone)]
        #[must_use = "an iterator does nothing until it is consumed"]
        pub struct $name<S $(, $type)*> {
            pub(super) base: S,
            $(pub(super) $field: $type,)*
        }

        impl<S: fmt::Debug $(, $type)*> fmt::Debug for $name<S $(, $type)*> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).field("base", &self.base).finish_non_exhaustive()
            }
        }
    )+};
}

declare! {
    Chain "chain" { next: N }
    Cloned "cloned" {}
    Copied "copied" {}
    Filter "filter" { function: F }
    FilterMap "filter_map" { function: F }
    FlatMap "flat_map" { function: F }
    Flatten "flatten" {}
    Fold "fold" { init: I, function: F }
    Inspect "inspect" { function: F }
    Map "map" { function: F }
    MapInit "map_init" { init: I, function: F }
    TryFold "try_fold" { init: I, function: F }
}

/// The body of a [`Source`] that has the positions of its base. `$part` makes a part from the base's.
macro_rules! adapt {
    ($item:ty, indexed: $is_indexed:expr, $grain:ident, |$this:ident, $items:ident| $part:expr) => {
        type Item = $item;
        const IS_INDEXED: bool = $is_indexed;

        fn positions(&self) -> usize {
            self.base.positions()
        }

        fn grain(&self) -> Grain {
            self.base.grain().and(Grain::$grain)
        }

        unsafe fn part(&self, range: Range<usize>) -> impl Iterator<Item = Self::Item> {
            // SAFETY: the positions are the base's.
            let ($this, $items) = (self, unsafe { self.base.part(range) });
            $part
        }
    };
}

impl<S: Source, F: Fn(S::Item) -> R + Sync, R: Send> Source for Map<S, F> {
    adapt!(R, indexed: S::IS_INDEXED, FINE, |this, items| items.map(&this.function));
}

impl<S: Source, I: Fn() -> T + Sync, F: Fn(&mut T, S::Item) -> R + Sync, T, R: Send> Source
    for MapInit<S, I, F>
{
    adapt!(R, indexed: S::IS_INDEXED, COARSE, |this, items| {
        let mut state = None;
        items.map(move |item| (this.function)(state.get_or_insert_with(&this.init), item))
    });
}

impl<S: Source, F: Fn(&S::Item) + Sync> Source for Inspect<S, F> {
    adapt!(S::Item, indexed: S::IS_INDEXED, FINE, |this, items| items.inspect(&this.function));
}

impl<'a, S: Source<Item = &'a T>, T: Clone + Send + 'a> Source for Cloned<S> {
    adapt!(T, indexed: S::IS_INDEXED, FINE, |_this, items| items.cloned());
}

impl<'a, S: Source<Item = &'a T>, T: Copy + Send + 'a> Source for Copied<S> {
    adapt!(T, indexed: S::IS_INDEXED, FINE, |_this, items| items.copied());
}

impl<S: Indexed, F> Indexed for Map<S, F> where Self: Source {}
impl<S: Indexed, I, F> Indexed for MapInit<S, I, F> where Self: Source {}
impl<S: Indexed, F> Indexed for Inspect<S, F> where Self: Source {}
impl<S: Indexed> Indexed for Cloned<S> where Self: Source {}
impl<S: Indexed> Indexed for Copied<S> where Self: Source {}

impl<S: Source, F: Fn(&S::Item) -> bool + Sync> Source for Filter<S, F> {
    adapt!(S::Item, indexed: false, FINE, |this, items| items.filter(&this.function));
}

impl<S: Source, F: Fn(S::Item) -> Option<R> + Sync, R: Send> Source for FilterMap<S, F> {
    adapt!(R, indexed: false, FINE, |this, items| items.filter_map(&this.function));
}

impl<S: Source, F: Fn(S::Item) -> I + Sync, I: IntoIterator<Item: Send>> Source for FlatMap<S, F> {
    adapt!(I::Item, indexed: false, FINE, |this, items| items.flat_map(&this.function));
}

impl<S: Source<Item: IntoIterator<Item: Send>>> Source for Flatten<S> {
    adapt!(<S::Item as IntoIterator>::Item, indexed: false, FINE, |_this, items| items.flatten());
}

/// The body of a [`Source`] with one item for each part of its base, and one even if that is empty.
macro_rules! fold {
    ($item:ty, |$this:ident, $items:pat_param| $value:expr) => {
        type Item = $item;
        const IS_INDEXED: bool = false;

        fn positions(&self) -> usize {
            self.base.positions().max(1)
        }

        fn grain(&self) -> Grain {
            self.base.grain().for_values::<$item>()
        }

        unsafe fn part(&self, range: Range<usize>) -> impl Iterator<Item = Self::Item> {
            once_with(move || {
                let range = if self.base.positions() == 0 { 0..0 } else { range };
                // SAFETY: the positions are the base's, or there are none.
                let ($this, $items) = (self, unsafe { self.base.part(range) });
                $value
            })
        }
    };
}

impl<S: Source, I: Fn() -> T + Sync, F: Fn(T, S::Item) -> T + Sync, T: Send> Source
    for Fold<S, I, F>
{
    fold!(T, |this, items| items.fold((this.init)(), &this.function));
}

impl<S, I, F, T, R> Source for TryFold<S, I, F>
where
    S: Source,
    I: Fn() -> T + Sync,
    F: Fn(T, S::Item) -> R + Sync,
    R: Try<Output = T> + Send,
{
    fold!(R, |this, mut items| {
        R::from_branch(
            items.try_fold((this.init)(), |value, item| (this.function)(value, item).branch()),
        )
    });
}

impl<S: Source, N: Source<Item = S::Item>> Source for Chain<S, N> {
    type Item = S::Item;
    const IS_INDEXED: bool = S::IS_INDEXED && N::IS_INDEXED;

    fn positions(&self) -> usize {
        let sum = self.base.positions().checked_add(self.next.positions());
        sum.expect("a chain cannot have more than `usize::MAX` items")
    }

    fn grain(&self) -> Grain {
        self.base.grain().and(self.next.grain())
    }

    unsafe fn part(&self, Range { start, end }: Range<usize>) -> impl Iterator<Item = S::Item> {
        let first = self.base.positions();
        // SAFETY: each position is one of the first's, or one of the next's, which follow those.
        let (head, tail) = unsafe {
            let head = (start < first).then(|| self.base.part(start..end.min(first)));
            (head, (end > first).then(|| self.next.part(start.saturating_sub(first)..end - first)))
        };
        head.into_iter().flatten().chain(tail.into_iter().flatten())
    }
}

impl<S: Indexed, N: Indexed<Item = S::Item>> Indexed for Chain<S, N> {}
