//! Names that are kept in pieces, and finding the nearest to a misspelt one.

use core::fmt;

/// The longest name of a setting, in bytes and with all its prefixes.
pub const MAX_NAME: usize = 128;

/// All that comes before a table's own prefix.
pub(crate) type Stem<'a> = [&'a str; 7];

/// The stems that a table answers to.
#[derive(Clone, Copy)]
pub(crate) struct Stems<'a> {
    pub(crate) general: Stem<'a>,
    /// With an application's prefix, or with the project's name in Open MPI.
    pub(crate) specific: Option<Stem<'a>>,
}

/// A name that starts with one of a table's stems.
#[derive(Clone, Copy)]
pub(crate) struct Match<'n> {
    /// The name without the stem.
    pub(crate) short: &'n [u8],
    /// What the stem and the source add to the rank of `short`.
    pub(crate) bonus: u16,
    /// The bits of its rank that the setting takes over from the one that it follows.
    pub(crate) inherited: u16,
    /// Whether it is a parameter of Open MPI that is written as in a file of UCX's.
    pub(crate) prefers_ucx: bool,
}

impl Stems<'_> {
    /// Above the rank of any name without its stem.
    pub(crate) const SPECIFIC: u16 = 128;

    pub(crate) fn split<'n>(&self, name: &'n [u8]) -> Option<Match<'n>> {
        let specific = self.specific.as_ref().and_then(|stem| strip(stem, name));
        let (short, bonus) = match specific {
            Some(short) => (short, Self::SPECIFIC),
            None => (strip(&self.general, name)?, 0),
        };
        Some(Match { short, bonus, inherited: 0, prefers_ucx: false })
    }
}

/// A stem, a table's prefix and a field's name.
#[derive(Clone, Copy)]
pub(crate) struct FullName<'a>(pub(super) Stem<'a>, pub(super) [&'static str; 2]);

impl FullName<'_> {
    /// The name in one piece, if it fits.
    pub(super) fn joined<const N: usize>(&self) -> Option<heapless::Vec<u8, N>> {
        let mut name = heapless::Vec::new();
        for pieces in [&self.0[..], &self.1] {
            pieces.iter().try_for_each(|piece| name.extend_from_slice(piece.as_bytes())).ok()?;
        }
        Some(name)
    }
}

/// How many letters must be added, dropped, changed or swapped to make `other` of a table's prefix
/// and a field's name.
pub(super) fn distance([prefix, name]: [&str; 2], other: &[u8]) -> Option<u8> {
    if other.len().max(prefix.len() + name.len()) > MAX_NAME {
        return None;
    }
    let mut rows = [core::array::from_fn::<u8, { MAX_NAME + 1 }, _>(|j| j as u8); 3];
    let [mut older, mut old, mut new] = rows.each_mut();
    let mut previous = None;
    for own in prefix.bytes().chain(name.bytes()).map(|byte| byte.to_ascii_lowercase()) {
        new[0] = old[0] + 1;
        for (j, given) in other.iter().map(u8::to_ascii_lowercase).enumerate() {
            new[j + 1] = (old[j] + u8::from(own != given)).min(old[j + 1].min(new[j]) + 1);
            if j > 0 && previous == Some(given) && other[j - 1].to_ascii_lowercase() == own {
                new[j + 1] = new[j + 1].min(older[j - 1] + 1);
            }
        }
        (older, old, new, previous) = (old, new, older, Some(own));
    }
    Some(old[other.len()])
}

impl fmt::Display for FullName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().chain(&self.1).try_for_each(|piece| f.write_str(piece))
    }
}

/// What follows the stem in `name`, in any letter case.
pub(crate) fn strip<'n>(stem: &[&str], name: &'n [u8]) -> Option<&'n [u8]> {
    stem.iter().try_fold(name, |name, piece| {
        let (start, rest) = name.split_at_checked(piece.len())?;
        start.eq_ignore_ascii_case(piece.as_bytes()).then_some(rest)
    })
}
