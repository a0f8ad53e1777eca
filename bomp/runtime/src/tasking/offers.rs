//! Which members of a large team may have tasks to steal.
//!
//! Without this, each idle member would read the deques of all the others. A member sets its bit as it
//! pushes, and clears it when it has been idle for a while. Only it pushes, so a deque with a task has its
//! bit set. The bits guard no data, and are relaxed: a thief that sees one late looks again, as every
//! sleep among tasks has a time-out.

use bomp_backend::__private::sync::{AtomicU32, CachePadded, Relaxed};

/// A team of up to so many has no use for the bits: a thief looks at every deque.
pub(super) const FEW: u32 = 8;
/// Members beyond these words always count as offering.
const WORDS: usize = if cfg!(all(target_pointer_width = "64", not(loom))) { 16 } else { 0 };

#[derive(Default)]
pub(super) struct Offers(CachePadded<[AtomicU32; WORDS]>);

impl Offers {
    /// For member `index` of a team of `size`.
    pub(super) fn set(&self, index: u32, size: u32, is_offering: bool) {
        if let Some(word) = self.0.get(index as usize / 32).filter(|_| size > FEW) {
            match is_offering {
                true => word.fetch_or(1 << (index % 32), Relaxed),
                false => word.fetch_and(!(1 << (index % 32)), Relaxed),
            };
        }
    }

    /// Between regions.
    #[inline]
    pub(super) fn clear(&self, size: u32) {
        if size > FEW {
            self.0.iter().for_each(|word| word.store(0, Relaxed));
        }
    }

    /// The first member from `index` on that may have tasks.
    #[inline]
    fn next(&self, mut index: u32, size: u32) -> Option<u32> {
        while let Some(word) =
            self.0.get(index as usize / 32).filter(|_| size > FEW && index < size)
        {
            match word.load(Relaxed) >> (index % 32) {
                0 => index = (index | 31) + 1,
                bits => return Some(index + bits.trailing_zeros()).filter(|&index| index < size),
            }
        }
        (index < size).then_some(index)
    }

    /// All that may have tasks, from `first` on and round again.
    #[inline]
    pub(super) fn from(&self, first: u32, size: u32) -> impl Iterator<Item = u32> {
        let (mut index, mut has_wrapped) = (first, false);
        core::iter::from_fn(move || {
            let found = self.next(index, size).or_else(|| {
                (!core::mem::replace(&mut has_wrapped, true)).then(|| self.next(0, size))?
            })?;
            index = found + 1;
            (!has_wrapped || found < first).then_some(found)
        })
    }
}

#[cfg(all(test, not(loom), target_pointer_width = "64"))]
mod tests {
    use std::vec::Vec;

    use super::*;

    #[test]
    fn a_thief_goes_once_round_those_that_offer() {
        let offers = Offers::default();
        let list = |first, size| Vec::from_iter(offers.from(first, size));
        assert_eq!(
            (list(0, 3), list(2, 3), list(3, 3)),
            ([0, 1, 2].into(), [2, 0, 1].into(), [0, 1, 2].into())
        );
        assert_eq!(list(5, 100), []);
        [0, 31, 32, 70, 99].into_iter().for_each(|index| offers.set(index, 100, true));
        offers.set(70, 100, false);
        assert_eq!(list(32, 100), [32, 99, 0, 31]);
        assert_eq!(list(100, 100), [0, 31, 32, 99]);
        offers.clear(100);
        assert_eq!(list(513, 514), [513, 512]);
    }
}
