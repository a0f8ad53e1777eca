//! The ways to run an iterator. Each takes it by value, and has [`drive`] give each position once.

use core::ops::ControlFlow::{self, Break, Continue};
use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::source::Source;
use crate::api::drive;
use crate::api::region::Start;
use crate::api::split::Grain;
use crate::install::current;

#[inline]
pub(super) fn for_each<S: Source>(source: S, body: impl Fn(S::Item) + Sync) {
    let (member, length, grain) = (current(), source.positions(), source.grain());
    drive::for_each(member, Start::of_work(member), length, grain, move |part| {
        // SAFETY: each position is given once.
        unsafe { source.part(part) }.for_each(&body);
    });
}

/// Makes a value of the items of one part. A closure cannot do that, as it would be generic.
pub(super) trait Folder<Item>: Sync {
    type Value: Send;

    /// How finely the loop is worth cutting.
    fn grain(&self) -> Grain {
        Grain::FINE.for_values::<Self::Value>()
    }

    fn fold(
        &self,
        positions: Range<usize>,
        items: impl Iterator<Item = Item>,
    ) -> Option<Self::Value>;

    fn combine(&self, left: Self::Value, right: Self::Value) -> Self::Value;
}

/// Combines the values of all parts, in order.
#[inline]
pub(super) fn reduce<S: Source, F: Folder<S::Item>>(source: S, folder: F) -> Option<F::Value> {
    let (member, length, grain) =
        (current(), source.positions(), source.grain().and(folder.grain()));
    let folder = &folder;
    // SAFETY: each position is given once.
    let fold = move |part: Range<usize>| folder.fold(part.clone(), unsafe { source.part(part) });
    let combine = move |left, right| folder.combine(left, right);
    drive::reduce(member, Start::of_work(member), length, grain, |_| false, fold, combine)
}

/// Combines the items themselves.
pub(super) struct Combine<F>(pub(super) F);

impl<T: Send, F: Fn(T, T) -> T + Sync> Folder<T> for Combine<F> {
    type Value = T;

    #[inline]
    fn fold(&self, _: Range<usize>, items: impl Iterator<Item = T>) -> Option<T> {
        items.reduce(&self.0)
    }

    #[inline]
    fn combine(&self, left: T, right: T) -> T {
        self.0(left, right)
    }
}

macro_rules! arithmetic {
    ($name:ident, $method:ident) => {
        /// Leaves each part to the standard trait of this name.
        pub(super) struct $name<T>(pub(super) core::marker::PhantomData<fn() -> T>);

        impl<Item, T: core::iter::$name<Item> + core::iter::$name + Send> Folder<Item>
            for $name<T>
        {
            type Value = T;

            #[inline]
            fn fold(&self, _: Range<usize>, items: impl Iterator<Item = Item>) -> Option<T> {
                Some(items.$method())
            }

            #[inline]
            fn combine(&self, left: T, right: T) -> T {
                [left, right].into_iter().$method()
            }
        }
    };
}

arithmetic!(Sum, sum);
arithmetic!(Product, product);

/// Which break a loop gives, if there are several.
#[derive(Clone, Copy)]
pub(super) enum Wanted {
    /// The whole loop stops at any.
    Any,
    /// Only what comes after one stops.
    First,
}

/// Positions after which a part looks whether it should stop, even if a filter has let no item through.
const BLOCK: usize = 1024;

/// Folds each part and combines the values in order, until a step breaks.
#[inline]
pub(super) fn try_reduce<S: Source, T: Send, B: Send>(
    source: S,
    wanted: Wanted,
    init: impl Fn() -> T + Sync,
    step: impl Fn(T, S::Item) -> ControlFlow<B, T> + Sync,
    combine: impl Fn(T, T) -> ControlFlow<B, T> + Sync,
) -> ControlFlow<B, T> {
    let (member, length, grain) = (current(), source.positions(), source.grain().for_values::<T>());
    // Parts that begin here or later are not needed. It guards no data. A race may leave the greater of
    // two values, which is still true.
    let limit = AtomicUsize::new(usize::MAX);
    let is_past = |start| start >= limit.load(Relaxed);
    let stop = |start| match wanted {
        Wanted::Any => limit.store(0, Relaxed),
        Wanted::First if is_past(start) => {}
        Wanted::First => limit.store(start, Relaxed),
    };
    let fold = |Range { start, end }| {
        let step = |value, item| match step(value, item) {
            Continue(_) if is_past(start) => Break(None),
            outcome => outcome.map_break(Some),
        };
        let outcome = (start..end).step_by(BLOCK).try_fold(init(), |value, first: usize| {
            if is_past(start) {
                return Break(None);
            }
            // SAFETY: each position is given once, and is in one block.
            unsafe { source.part(first..first + BLOCK.min(end - first)) }.try_fold(value, step)
        });
        match outcome {
            Continue(value) => Some(Continue(value)),
            Break(own) => own.inspect(|_| stop(start)).map(Break),
        }
    };
    // A part that was stopped gives nothing. The part that stopped it has a break, which prevails.
    let combine = |left: ControlFlow<B, T>, right: ControlFlow<B, T>| combine(left?, right?);
    let outcome =
        drive::reduce(member, Start::of_work(member), length, grain, is_past, fold, combine);
    outcome.unwrap_or_else(|| Continue(init()))
}

/// What `find` gives for some item.
#[inline]
pub(super) fn search<S: Source, R: Send>(
    source: S,
    wanted: Wanted,
    find: impl Fn(S::Item) -> Option<R> + Sync,
) -> Option<R> {
    let step = |(), item| find(item).map_or(Continue(()), Break);
    try_reduce(source, wanted, || (), step, |(), ()| Continue(())).break_value()
}
