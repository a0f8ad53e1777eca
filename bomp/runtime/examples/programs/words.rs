//! A word count.

use alloc::{collections::BTreeMap, format, string::String};

use super::library::prelude::*;
use super::random::random;

/// Lines of ten words. As in prose, a few words are common and most are rare.
pub fn input(lines: usize) -> String {
    let word = |(number, index): (u32, usize)| {
        let rank = (number >> 4) % (2 << (number % 12));
        format!("w{rank:x}{}", if index % 10 == 9 { '\n' } else { ' ' })
    };
    random().zip(0..10 * lines).map(word).collect()
}

/// How often each word comes.
pub fn count(text: &str) -> BTreeMap<&str, u32> {
    let add = |mut counts: BTreeMap<_, _>, (word, times)| {
        *counts.entry(word).or_default() += times;
        counts
    };
    let words = text.par_split_whitespace().map(|word| (word, 1));
    words
        .fold(BTreeMap::new, add)
        .reduce(BTreeMap::new, |left, right| right.into_iter().fold(left, add))
}
