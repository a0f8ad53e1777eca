//! Iterators over the pieces of a string.
//!
//! A position is a byte. Some are *cuts*, at which the string can be split without changing its pieces.
//! A part has the pieces from its first cut up to the first cut after it. A part with no cut has none,
//! and does not look past its end, so the string is searched twice at most.

use core::ops::Range;

use super::source::Source;

pub(in crate::api) struct Pieces<'text, C, F> {
    pub(in crate::api) text: &'text str,
    /// Whether a character other than the first begins at a cut, given its index. The start is always one.
    pub(in crate::api) is_cut: C,
    /// The pieces between two cuts, given whether those begin the string.
    pub(in crate::api) pieces: F,
}

impl<'text, C, F, I> Source for Pieces<'text, C, F>
where
    C: Fn(usize) -> bool + Sync,
    F: Fn(&'text str, bool) -> I + Sync,
    I: Iterator<Item: Send>,
{
    type Item = I::Item;
    const IS_INDEXED: bool = false;

    fn positions(&self) -> usize {
        self.text.len().max(1)
    }

    unsafe fn part(&self, range: Range<usize>) -> impl Iterator<Item = I::Item> {
        let (text, after) = (self.text, range.end);
        let is_cut =
            |&index: &usize| index == 0 || text.is_char_boundary(index) && (self.is_cut)(index);
        let pieces = range.into_iter().find(is_cut).map(|start| {
            let end = (after..text.len()).find(is_cut).unwrap_or(text.len());
            (self.pieces)(&text[start..end], start == 0)
        });
        pieces.into_iter().flatten()
    }
}
