//! A sort.

use alloc::vec::Vec;

use super::library::prelude::*;
use super::random::random;

/// Keys, each with the place that it had.
pub fn input(count: usize) -> Vec<(u32, u32)> {
    random().zip(0..).take(count).collect()
}

/// Puts them in the order of their keys.
pub fn sort(records: &mut [(u32, u32)]) {
    records.par_sort_unstable_by_key(|record| record.0);
}
