//! Parallel sorts. They cut a slice into pieces in place, and leave those to the standard sorts. So a
//! comparison that panics or contradicts itself leaves every item in the slice.

use core::cmp::Ordering;

use super::region::current_num_threads;
use super::region::in_team;
use super::tasks::join;
use crate::install::current;

/// A slice of fewer items takes less time to sort than to share.
const SHORTEST: usize = 512;
/// The items whose median is the pivot.
const SAMPLE: usize = 63;

/// How many times a slice must be halved to give each thread so many pieces.
fn levels(threads: usize, pieces: usize) -> u32 {
    if threads == 1 { 0 } else { (threads * pieces).next_power_of_two().ilog2() }
}

pub(super) fn unstable<T: Send>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering + Sync) {
    // The standard sort takes linear time for a slice that is in order, either way.
    let is_ordered = |order| items.is_sorted_by(|a, b| compare(a, b) != order);
    if items.len() < SHORTEST || is_ordered(Ordering::Greater) || is_ordered(Ordering::Less) {
        return items.sort_unstable_by(compare);
    }
    let levels = levels(current_num_threads(), 8);
    if levels == 0 {
        return items.sort_unstable_by(compare);
    }
    // The workers join the team while the first partition is made.
    in_team(current(), |_| quicksort(items, levels, &compare));
}

fn quicksort<T: Send>(
    items: &mut [T],
    levels: u32,
    compare: &(impl Fn(&T, &T) -> Ordering + Sync),
) {
    if levels == 0 || items.len() < SHORTEST {
        return items.sort_unstable_by(compare);
    }
    let (mut middle, length) = (partition(items, compare), items.len());
    if middle.min(length - middle) < length / 8 {
        // Many items equal the pivot, or the sample was bad. This is slower, but exact.
        middle = length / 2;
        items.select_nth_unstable_by(middle, compare);
    }
    let (left, right) = items.split_at_mut(middle);
    join(
        || quicksort(left, levels - 1, compare),
        || quicksort(&mut right[1..], levels - 1, compare),
    );
}

/// Puts a pivot in its place, with the lesser items before it, and returns that place.
fn partition<T>(items: &mut [T], compare: &impl Fn(&T, &T) -> Ordering) -> usize {
    let (sample, last) = (SAMPLE.min(items.len() / 64) | 1, items.len() - 1);
    for index in 0..sample {
        items.swap(index, index * (items.len() / sample));
    }
    items[..sample].select_nth_unstable_by(sample / 2, compare);
    items.swap(sample / 2, last);
    let (rest, pivot) = items.split_at_mut(last);
    let (pivot, mut lesser) = (&pivot[0], 0);
    // With no branch on the comparison, which would be mispredicted half the time.
    for index in 0..rest.len() {
        let is_less = compare(&rest[index], pivot) == Ordering::Less;
        rest.swap(lesser, index);
        lesser += usize::from(is_less);
    }
    items.swap(lesser, last);
    lesser
}

#[cfg(feature = "alloc")]
pub(super) fn stable<T: Send>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering + Sync) {
    let threads = if items.len() < SHORTEST { 1 } else { current_num_threads() };
    // Each level costs a pass, so there are more pieces than threads only to even them out.
    merge_sort(items, levels(threads, if threads.is_power_of_two() { 1 } else { 4 }), &compare);
}

#[cfg(feature = "alloc")]
fn merge_sort<T: Send>(
    items: &mut [T],
    levels: u32,
    compare: &(impl Fn(&T, &T) -> Ordering + Sync),
) {
    if levels == 0 || items.len() < SHORTEST {
        return items.sort_by(compare);
    }
    let middle = items.len() / 2;
    let (left, right) = items.split_at_mut(middle);
    join(|| merge_sort(left, levels - 1, compare), || merge_sort(right, levels - 1, compare));
    merge(items, middle, levels, compare);
}

/// Merges the sorted runs before and after `middle`.
#[cfg(feature = "alloc")]
fn merge<T: Send>(
    items: &mut [T],
    middle: usize,
    levels: u32,
    compare: &(impl Fn(&T, &T) -> Ordering + Sync),
) {
    let (left, right) = items.split_at(middle);
    let is_less = |a: &T, b: &T| compare(a, b) == Ordering::Less;
    if right.first().zip(left.last()).is_none_or(|(first, last)| !is_less(first, last)) {
        return;
    }
    if levels == 0 || items.len() < 4 * SHORTEST {
        // It finds the two runs, and merges them in linear time.
        return items.sort_by(compare);
    }
    // Halve the longer run, and cut the other to match. Of equal items, those on the left stay first.
    let (in_left, in_right) = if left.len() >= right.len() {
        (left.len() / 2, right.partition_point(|item| is_less(item, &left[left.len() / 2])))
    } else {
        (left.partition_point(|item| !is_less(&right[right.len() / 2], item)), right.len() / 2)
    };
    items[in_left..middle + in_right].rotate_right(in_right);
    let (low, high) = items.split_at_mut(in_left + in_right);
    join(
        || merge(low, in_left, levels - 1, compare),
        || merge(high, middle - in_left, levels - 1, compare),
    );
}
