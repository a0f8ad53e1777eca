//! Names that are kept in pieces, and finding the nearest to a misspelt one.

use core::fmt;

/// The longest name of a setting, in bytes and with all its prefixes.
pub const MAX_NAME: usize = 128;

/// All that comes before a table's own prefix.
pub(crate) type Stem<'a> = [&'a str; 7];

/// A stem, a table's prefix and a field's name.
#[derive(Clone, Copy)]
pub(crate) struct FullName<'a>(pub(super) Stem<'a>, pub(super) [&'static str; 2]);

impl FullName<'_> {
    pub(super) fn bytes(&self) -> impl Iterator<Item = u8> {
        self.0.iter().chain(&self.1).flat_map(|piece| piece.bytes())
    }

    /// How many letters must be added, dropped, changed or swapped to make it `other`.
    pub(super) fn distance(&self, other: &[u8]) -> Option<u8> {
        let own: heapless::Vec<u8, MAX_NAME> = self.bytes().take(MAX_NAME).collect();
        let same = |i: usize, j: usize| own[i].eq_ignore_ascii_case(&other[j]);
        if other.len() > MAX_NAME {
            return None;
        }
        let mut rows = [core::array::from_fn::<u8, { MAX_NAME + 1 }, _>(|j| j as u8); 3];
        for i in 0..own.len() {
            rows.rotate_left(1);
            let [older, old, new] = &mut rows;
            new[0] = i as u8 + 1;
            for j in 0..other.len() {
                new[j + 1] = (old[j] + u8::from(!same(i, j))).min(old[j + 1].min(new[j]) + 1);
                if i > 0 && j > 0 && same(i, j - 1) && same(i - 1, j) {
                    new[j + 1] = new[j + 1].min(older[j - 1] + 1);
                }
            }
        }
        Some(rows[2][other.len()])
    }
}

impl fmt::Display for FullName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().chain(&self.1).try_for_each(|piece| f.write_str(piece))
    }
}

/// What follows the stem in `name`, in any letter case.
pub(super) fn strip<'n>(stem: &Stem<'_>, name: &'n [u8]) -> Option<&'n [u8]> {
    stem.iter().try_fold(name, |name, piece| {
        let (start, rest) = name.split_at_checked(piece.len())?;
        start.eq_ignore_ascii_case(piece.as_bytes()).then_some(rest)
    })
}
