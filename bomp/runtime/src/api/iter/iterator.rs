//! The methods of every parallel iterator.

use core::cmp::Ordering;
use core::iter::{self, Product, Sum};
use core::marker::PhantomData;
use core::ops::ControlFlow::{Break, Continue};

use super::adapters::{
    Chain, Cloned, Copied, Filter, FilterMap, FlatMap, Flatten, Fold, Inspect, Map, MapInit,
    TryFold,
};
use super::collect::FromParallelIterator;
use super::consume::{self, Combine, Wanted};
use super::fallible::Try;
#[cfg(feature = "alloc")]
use super::gather;
use super::source::{IntoParallelIterator, Source};

/// An iterator whose items, of type `Item`, are shared among the caller's team, or outside any region
/// among the default one. It cannot be implemented outside this crate.
///
/// Whatever combines items does so in their order, and groups them alike on every run with one size of
/// team. So the operation should be associative, but need not be commutative.
///
/// With feature `std` a panic goes on in the caller, and every item is still dropped once.
pub trait ParallelIterator: Source {
    /// Changes each item.
    fn map<F: Fn(Self::Item) -> R + Sync, R: Send>(self, function: F) -> Map<Self, F> {
        Map { base: self, function }
    }

    /// As [`map`](Self::map), with a value from `init` that serves a run of items, such as a buffer.
    ///
    /// ```compile_fail
    /// # use bomp::prelude::*;
    /// // A result cannot borrow that value.
    /// (0..9).into_par_iter().map_init(|| 0, |state, _| state).for_each(|state| *state += 1);
    /// ```
    fn map_init<I, F, T, R>(self, init: I, function: F) -> MapInit<Self, I, F>
    where
        I: Fn() -> T + Sync,
        F: Fn(&mut T, Self::Item) -> R + Sync,
        R: Send,
    {
        MapInit { base: self, init, function }
    }

    /// As [`map_init`](Self::map_init), with clones of a value.
    fn map_with<F, T, R>(self, value: T, function: F) -> MapInit<Self, impl Fn() -> T + Sync, F>
    where
        F: Fn(&mut T, Self::Item) -> R + Sync,
        T: Clone + Sync,
        R: Send,
    {
        self.map_init(move || value.clone(), function)
    }

    /// Clones what each item refers to.
    fn cloned<'a, T: Clone + Send + 'a>(self) -> Cloned<Self>
    where
        Self: Source<Item = &'a T>,
    {
        Cloned { base: self }
    }

    /// Copies what each item refers to.
    fn copied<'a, T: Copy + Send + 'a>(self) -> Copied<Self>
    where
        Self: Source<Item = &'a T>,
    {
        Copied { base: self }
    }

    /// Shows each item to a function, and passes it on.
    fn inspect<F: Fn(&Self::Item) + Sync>(self, function: F) -> Inspect<Self, F> {
        Inspect { base: self, function }
    }

    /// Keeps the items for which a function holds.
    fn filter<F: Fn(&Self::Item) -> bool + Sync>(self, function: F) -> Filter<Self, F> {
        Filter { base: self, function }
    }

    /// Changes each item, and keeps what is `Some`.
    fn filter_map<F: Fn(Self::Item) -> Option<R> + Sync, R: Send>(
        self,
        function: F,
    ) -> FilterMap<Self, F> {
        FilterMap { base: self, function }
    }

    /// Changes each item into those of an ordinary iterator, which one thread runs.
    fn flat_map<F, I>(self, function: F) -> FlatMap<Self, F>
    where
        F: Fn(Self::Item) -> I + Sync,
        I: IntoIterator<Item: Send>,
    {
        FlatMap { base: self, function }
    }

    /// The same as [`flat_map`](Self::flat_map).
    fn flat_map_iter<F, I>(self, function: F) -> FlatMap<Self, F>
    where
        F: Fn(Self::Item) -> I + Sync,
        I: IntoIterator<Item: Send>,
    {
        self.flat_map(function)
    }

    /// The items of each item, which is an ordinary iterator or a collection.
    fn flatten(self) -> Flatten<Self>
    where
        Self::Item: IntoIterator<Item: Send>,
    {
        Flatten { base: self }
    }

    /// These items, and then those of another.
    fn chain<N: IntoParallelIterator<Item = Self::Item>>(self, next: N) -> Chain<Self, N::Iter> {
        Chain { base: self, next: next.into_par_iter() }
    }

    /// Folds runs of items, each from a new `init()`, and gives an item for each run. It is usually
    /// followed by [`reduce`](Self::reduce).
    fn fold<T, I, F>(self, init: I, function: F) -> Fold<Self, I, F>
    where
        T: Send,
        I: Fn() -> T + Sync,
        F: Fn(T, Self::Item) -> T + Sync,
    {
        Fold { base: self, init, function }
    }

    /// As [`fold`](Self::fold), from clones of a value.
    fn fold_with<F, T>(self, value: T, function: F) -> Fold<Self, impl Fn() -> T + Sync, F>
    where
        F: Fn(T, Self::Item) -> T + Sync,
        T: Clone + Send + Sync,
    {
        self.fold(move || value.clone(), function)
    }

    /// As [`fold`](Self::fold), but a run ends at its first failure. It is usually followed by
    /// [`try_reduce`](Self::try_reduce).
    fn try_fold<T, R, I, F>(self, init: I, function: F) -> TryFold<Self, I, F>
    where
        R: Try<Output = T> + Send,
        I: Fn() -> T + Sync,
        F: Fn(T, Self::Item) -> R + Sync,
    {
        TryFold { base: self, init, function }
    }

    /// Calls a function with each item.
    #[inline]
    fn for_each<F: Fn(Self::Item) + Sync>(self, function: F) {
        consume::for_each(self, function);
    }

    /// As [`for_each`](Self::for_each), with a value from `init` that serves a run of items.
    fn for_each_init<F, I, T>(self, init: I, function: F)
    where
        F: Fn(&mut T, Self::Item) + Sync,
        I: Fn() -> T + Sync,
    {
        self.map_init(init, function).collect()
    }

    /// As [`for_each_init`](Self::for_each_init), with clones of a value.
    fn for_each_with<F: Fn(&mut T, Self::Item) + Sync, T: Clone + Sync>(
        self,
        value: T,
        function: F,
    ) {
        self.map_with(value, function).collect()
    }

    /// Calls a function with each item, until it fails for any. It returns an `Option`, a `Result` or a
    /// `ControlFlow`.
    fn try_for_each<F, R>(self, function: F) -> R
    where
        F: Fn(Self::Item) -> R + Sync,
        R: Try<Output = (), Residual: Send>,
    {
        let failure = self.find_map_any(|item| function(item).branch().break_value());
        R::from_branch(failure.map_or(Continue(()), Break))
    }

    /// Combines the items, or gives `identity()` if there are none. That should change nothing that it
    /// is combined with.
    #[inline]
    fn reduce<F, I>(self, identity: I, function: F) -> Self::Item
    where
        F: Fn(Self::Item, Self::Item) -> Self::Item + Sync,
        I: Fn() -> Self::Item + Sync,
    {
        self.reduce_with(function).unwrap_or_else(identity)
    }

    /// Combines the items, unless there are none.
    #[inline]
    fn reduce_with<F>(self, function: F) -> Option<Self::Item>
    where
        F: Fn(Self::Item, Self::Item) -> Self::Item + Sync,
    {
        consume::reduce(self, Combine(function))
    }

    /// Combines what the items hold, until any item or any call of `function` is a failure.
    fn try_reduce<T, F, I>(self, identity: I, function: F) -> Self::Item
    where
        T: Send,
        F: Fn(T, T) -> Self::Item + Sync,
        I: Fn() -> T + Sync,
        Self::Item: Try<Output = T, Residual: Send>,
    {
        let combine = |left, right| function(left, right).branch();
        let step = |value, item: Self::Item| combine(value, item.branch()?);
        Try::from_branch(consume::try_reduce(self, Wanted::Any, identity, step, combine))
    }

    /// Adds up the items.
    #[inline]
    fn sum<T: Sum<Self::Item> + Sum + Send>(self) -> T {
        consume::reduce(self, consume::Sum(PhantomData)).unwrap_or_else(|| iter::empty::<T>().sum())
    }

    /// Multiplies the items.
    fn product<T: Product<Self::Item> + Product + Send>(self) -> T {
        consume::reduce(self, consume::Product(PhantomData))
            .unwrap_or_else(|| iter::empty::<T>().product())
    }

    /// Counts the items.
    fn count(self) -> usize {
        self.map(|_| 1_usize).sum()
    }

    /// The first of the least items.
    fn min(self) -> Option<Self::Item>
    where
        Self::Item: Ord,
    {
        self.min_by(Ord::cmp)
    }

    /// The first of the least items, by a comparison.
    fn min_by<F: Fn(&Self::Item, &Self::Item) -> Ordering + Sync>(
        self,
        compare: F,
    ) -> Option<Self::Item> {
        self.reduce_with(|a, b| if compare(&a, &b).is_gt() { b } else { a })
    }

    /// The first of the items with the least key.
    fn min_by_key<K: Ord + Send, F: Fn(&Self::Item) -> K + Sync>(
        self,
        key: F,
    ) -> Option<Self::Item> {
        self.map(|item| (key(&item), item)).min_by(by_key).map(|(_, item)| item)
    }

    /// The last of the greatest items.
    fn max(self) -> Option<Self::Item>
    where
        Self::Item: Ord,
    {
        self.max_by(Ord::cmp)
    }

    /// The last of the greatest items, by a comparison.
    fn max_by<F: Fn(&Self::Item, &Self::Item) -> Ordering + Sync>(
        self,
        compare: F,
    ) -> Option<Self::Item> {
        self.reduce_with(|a, b| if compare(&a, &b).is_gt() { a } else { b })
    }

    /// The last of the items with the greatest key.
    fn max_by_key<K: Ord + Send, F: Fn(&Self::Item) -> K + Sync>(
        self,
        key: F,
    ) -> Option<Self::Item> {
        self.map(|item| (key(&item), item)).max_by(by_key).map(|(_, item)| item)
    }

    /// Any item for which a function holds. All threads stop when one finds it.
    fn find_any<F: Fn(&Self::Item) -> bool + Sync>(self, function: F) -> Option<Self::Item> {
        self.find_map_any(|item| function(&item).then_some(item))
    }

    /// The first item for which a function holds. Work on later items stops when it is found.
    fn find_first<F: Fn(&Self::Item) -> bool + Sync>(self, function: F) -> Option<Self::Item> {
        self.find_map_first(|item| function(&item).then_some(item))
    }

    /// As [`find_any`](Self::find_any), for any `Some` that a function gives.
    fn find_map_any<F: Fn(Self::Item) -> Option<R> + Sync, R: Send>(
        self,
        function: F,
    ) -> Option<R> {
        consume::search(self, Wanted::Any, function)
    }

    /// As [`find_first`](Self::find_first), for the first `Some` that a function gives.
    fn find_map_first<F: Fn(Self::Item) -> Option<R> + Sync, R: Send>(
        self,
        function: F,
    ) -> Option<R> {
        consume::search(self, Wanted::First, function)
    }

    /// Whether a function holds for any item. It stops at one.
    fn any<F: Fn(Self::Item) -> bool + Sync>(self, function: F) -> bool {
        self.find_map_any(|item| function(item).then_some(())).is_some()
    }

    /// Whether a function holds for every item. It stops at one for which it does not.
    fn all<F: Fn(Self::Item) -> bool + Sync>(self, function: F) -> bool {
        !self.any(|item| !function(item))
    }

    /// Gathers the items, in their order.
    fn collect<C: FromParallelIterator<Self::Item>>(self) -> C {
        C::from_par_iter(self)
    }

    /// Gathers the two halves of each item apart, in their order.
    #[cfg(feature = "alloc")]
    fn unzip<A, B, FromA: Default + Extend<A>, FromB: Default + Extend<B>>(self) -> (FromA, FromB)
    where
        Self: Source<Item = (A, B)>,
    {
        gather::pieces(self).into_iter().flatten().unzip()
    }

    /// Gathers the items for which a function holds, and the others, in their order.
    #[cfg(feature = "alloc")]
    fn partition<A, B, F>(self, function: F) -> (A, B)
    where
        A: Default + Extend<Self::Item>,
        B: Default + Extend<Self::Item>,
        F: Fn(&Self::Item) -> bool + Sync,
    {
        let (mut holds, mut others) = (A::default(), B::default());
        for item in gather::pieces(self.map(|item| (function(&item), item))).into_iter().flatten() {
            if item.0 { holds.extend([item.1]) } else { others.extend([item.1]) }
        }
        (holds, others)
    }
}

impl<S: Source> ParallelIterator for S {}

fn by_key<K: Ord, T>(a: &(K, T), b: &(K, T)) -> Ordering {
    a.0.cmp(&b.0)
}
