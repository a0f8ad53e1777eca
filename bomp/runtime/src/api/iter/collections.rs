//! The collections of the standard library, as what items come from and go to. All but a vector go
//! through vectors, which one thread fills or empties.

use alloc::borrow::Cow;
use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet, BinaryHeap, LinkedList, VecDeque};
use alloc::string::String;
use alloc::vec::Vec;
#[cfg(feature = "std")]
use std::collections::{HashMap, HashSet};

use super::collect::{FromParallelIterator, ParallelExtend};
use super::fallible::Try;
use super::gather;
use super::owned::VecIter;
use super::source::IntoParallelIterator;

impl<T: Send> ParallelExtend<T> for Vec<T> {
    fn par_extend<I: IntoParallelIterator<Item = T>>(&mut self, items: I) {
        gather::extend(self, items.into_par_iter());
    }
}

impl<T: Send> FromParallelIterator<T> for Vec<T> {
    fn from_par_iter<I: IntoParallelIterator<Item = T>>(items: I) -> Self {
        let mut vector = Self::new();
        vector.par_extend(items);
        vector
    }
}

impl<T: Send> FromParallelIterator<T> for Box<[T]> {
    fn from_par_iter<I: IntoParallelIterator<Item = T>>(items: I) -> Self {
        Vec::from_par_iter(items).into()
    }
}

impl<C: FromParallelIterator<T>, T: Send, E: Send> FromParallelIterator<Result<T, E>>
    for Result<C, E>
{
    fn from_par_iter<I: IntoParallelIterator<Item = Result<T, E>>>(items: I) -> Self {
        Self::from_branch(
            gather::until_failure(items.into_par_iter()).map_continue(C::from_par_iter),
        )
    }
}

impl<C: FromParallelIterator<T>, T: Send> FromParallelIterator<Option<T>> for Option<C> {
    fn from_par_iter<I: IntoParallelIterator<Item = Option<T>>>(items: I) -> Self {
        Self::from_branch(
            gather::until_failure(items.into_par_iter()).map_continue(C::from_par_iter),
        )
    }
}

macro_rules! sinks {
    ($([$($parameter:tt),*] $collection:ty: $item:ty;)+) => {$(
        impl<$($parameter),*> ParallelExtend<$item> for $collection
        where
            $item: Send,
            Self: Extend<$item>,
        {
            fn par_extend<I: IntoParallelIterator<Item = $item>>(&mut self, items: I) {
                gather::pieces(items.into_par_iter()).into_iter().for_each(|piece| self.extend(piece));
            }
        }

        impl<$($parameter),*> FromParallelIterator<$item> for $collection
        where
            $item: Send,
            Self: FromIterator<$item>,
        {
            fn from_par_iter<I: IntoParallelIterator<Item = $item>>(items: I) -> Self {
                Self::from_iter(Vec::from_par_iter(items))
            }
        }
    )+};
}

sinks! {
    [] String: char;
    ['a] String: &'a char;
    ['a] String: &'a str;
    ['a] String: Cow<'a, str>;
    [] String: String;
    [T] VecDeque<T>: T;
    [T] LinkedList<T>: T;
    [T] BinaryHeap<T>: T;
    [T] BTreeSet<T>: T;
    [K, V] BTreeMap<K, V>: (K, V);
}

#[cfg(feature = "std")]
sinks! {
    [T, H] HashSet<T, H>: T;
    [K, V, H] HashMap<K, V, H>: (K, V);
}

macro_rules! sources {
    ($([$($parameter:tt),*] $collection:ty: $item:ty;)+) => {$(
        impl<$($parameter),*> IntoParallelIterator for $collection
        where
            $item: Send,
        {
            type Item = $item;
            type Iter = VecIter<$item>;

            fn into_par_iter(self) -> Self::Iter {
                Vec::from_iter(self).into_par_iter()
            }
        }
    )+};
}

sources! {
    [T] VecDeque<T>: T;
    ['a, T] &'a VecDeque<T>: &'a T;
    ['a, T] &'a mut VecDeque<T>: &'a mut T;
    [T] LinkedList<T>: T;
    ['a, T] &'a LinkedList<T>: &'a T;
    ['a, T] &'a mut LinkedList<T>: &'a mut T;
    [T] BinaryHeap<T>: T;
    ['a, T] &'a BinaryHeap<T>: &'a T;
    [T] BTreeSet<T>: T;
    ['a, T] &'a BTreeSet<T>: &'a T;
    [K, V] BTreeMap<K, V>: (K, V);
    ['a, K, V] &'a BTreeMap<K, V>: (&'a K, &'a V);
    ['a, K, V] &'a mut BTreeMap<K, V>: (&'a K, &'a mut V);
}

#[cfg(feature = "std")]
sources! {
    [T, H] HashSet<T, H>: T;
    ['a, T, H] &'a HashSet<T, H>: &'a T;
    [K, V, H] HashMap<K, V, H>: (K, V);
    ['a, K, V, H] &'a HashMap<K, V, H>: (&'a K, &'a V);
    ['a, K, V, H] &'a mut HashMap<K, V, H>: (&'a K, &'a mut V);
}
