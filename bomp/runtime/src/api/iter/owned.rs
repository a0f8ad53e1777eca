//! Iterators that move the items out of an array or a vector.
//!
//! A panic, a search or a shorter zip leaves items behind, in no pattern. So if they need dropping,
//! each has a flag that says whether it was taken.

#[cfg(feature = "alloc")]
use alloc::{boxed::Box, vec::Vec};
use core::fmt;
use core::mem::{MaybeUninit, needs_drop};
use core::ops::Range;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::source::{Indexed, IntoParallelIterator, Source};

/// A parallel iterator that moves the items out of an array.
#[must_use = "an iterator does nothing until it is consumed"]
pub struct ArrayIter<T, const N: usize> {
    items: [MaybeUninit<T>; N],
    taken: [AtomicBool; N],
}

/// A parallel iterator that moves the items out of a vector.
#[cfg(feature = "alloc")]
#[must_use = "an iterator does nothing until it is consumed"]
pub struct VecIter<T> {
    items: Vec<MaybeUninit<T>>,
    /// Empty if the items need no drop.
    taken: Box<[AtomicBool]>,
}

macro_rules! owned {
    ($name:ident $(, $length:ident)?) => {
        // SAFETY: a shared one only moves each item to one thread.
        unsafe impl<T: Send $(, const $length: usize)?> Sync for $name<T $(, $length)?> {}

        impl<T: Send $(, const $length: usize)?> Source for $name<T $(, $length)?> {
            type Item = T;
            const IS_INDEXED: bool = true;

            fn positions(&self) -> usize {
                self.items.len()
            }

            unsafe fn part(&self, range: Range<usize>) -> impl Iterator<Item = T> {
                self.items[range.clone()].iter().zip(range).map(|(item, position)| {
                    if needs_drop::<T>() {
                        // Relaxed: the end of the loop comes before `drop`.
                        self.taken[position].store(true, Relaxed);
                    }
                    // SAFETY: no other call has this position, and `drop` now leaves it alone.
                    unsafe { item.assume_init_read() }
                })
            }
        }

        impl<T: Send $(, const $length: usize)?> Indexed for $name<T $(, $length)?> {}

        impl<T $(, const $length: usize)?> Drop for $name<T $(, $length)?> {
            fn drop(&mut self) {
                for (item, taken) in self.items.iter_mut().zip(self.taken.iter_mut()) {
                    if needs_drop::<T>() && !*taken.get_mut() {
                        // SAFETY: it was made with a value, which `part` has not taken.
                        unsafe { item.assume_init_drop() };
                    }
                }
            }
        }

        impl<T $(, const $length: usize)?> fmt::Debug for $name<T $(, $length)?> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}

owned!(ArrayIter, N);
#[cfg(feature = "alloc")]
owned!(VecIter);

impl<T: Send, const N: usize> IntoParallelIterator for [T; N] {
    type Item = T;
    type Iter = ArrayIter<T, N>;

    fn into_par_iter(self) -> Self::Iter {
        ArrayIter {
            items: self.map(MaybeUninit::new),
            taken: [const { AtomicBool::new(false) }; N],
        }
    }
}

#[cfg(feature = "alloc")]
impl<T: Send> IntoParallelIterator for Vec<T> {
    type Item = T;
    type Iter = VecIter<T>;

    fn into_par_iter(self) -> Self::Iter {
        let flags = if needs_drop::<T>() { self.len() } else { 0 };
        let taken = (0..flags).map(|_| AtomicBool::new(false)).collect();
        // The standard library does this in place.
        VecIter { items: self.into_iter().map(MaybeUninit::new).collect(), taken }
    }
}

#[cfg(feature = "alloc")]
impl<T: Send> IntoParallelIterator for Box<[T]> {
    type Item = T;
    type Iter = VecIter<T>;

    fn into_par_iter(self) -> Self::Iter {
        self.into_vec().into_par_iter()
    }
}
