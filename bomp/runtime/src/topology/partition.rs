//! The places that the threads of a team are given.

use core::ops::Range;

use bomp_backend::Bind;

/// A thread's place, and *place-partition-var*: the places that teams which it starts may use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Partition {
    place: u32,
    first: u32,
    count: u32,
}

impl Partition {
    /// That of an initial thread at `place`, among `count` places.
    pub(crate) fn whole(place: u32, count: u32) -> Self {
        debug_assert!(place < count);
        Self { place, first: 0, count }
    }

    pub(crate) fn place(self) -> u32 {
        self.place
    }

    pub(crate) fn places(self) -> Range<u32> {
        self.first..self.first + self.count
    }

    /// The partition of thread `index` in a team of `size` that is started from here.
    pub(crate) fn of_thread(self, policy: Bind, index: u32, size: u32) -> Self {
        let Self { place, first, count } = self;
        let own = place - first;
        // Where threads outnumber places, each place gets as many, and the rest go round again.
        let each = (size / count).max(1);
        let step = if index < each * count { index / each } else { index - each * count };
        let close = first + (own + step) % count;
        match policy {
            Bind::Primary => self,
            Bind::Spread if size > count => Self { place: close, first: close, count: 1 },
            Bind::Spread => {
                let (length, longer) = (count / size, count % size);
                let home = if own < longer * (length + 1) {
                    own / (length + 1)
                } else {
                    (own - longer) / length
                };
                let part = (home + index) % size;
                let first = first + part * length + part.min(longer);
                let count = length + u32::from(part < longer);
                Self { place: if index == 0 { place } else { first }, first, count }
            }
            _ => Self { place: close, ..self },
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::vec::Vec;

    use super::*;

    fn team(policy: Bind, place: u32, count: u32, size: u32) -> Vec<(u32, Range<u32>)> {
        let parts = (0..size)
            .map(|index| Partition { place, first: 0, count }.of_thread(policy, index, size));
        parts
            .map(|partition| (partition.place, partition.first..partition.first + partition.count))
            .collect()
    }

    #[test]
    fn threads_go_where_the_specification_says() {
        assert_eq!(team(Bind::Primary, 2, 8, 2), [(2, 0..8), (2, 0..8)]);
        assert_eq!(team(Bind::Close, 7, 8, 3), [(7, 0..8), (0, 0..8), (1, 0..8)]);
        assert_eq!(team(Bind::Spread, 4, 8, 3), [(4, 3..6), (6, 6..8), (0, 0..3)]);
        assert_eq!(team(Bind::Spread, 7, 8, 3), [(7, 6..8), (0, 0..3), (3, 3..6)]);
        let crowded = [(1, 1..2), (1, 1..2), (0, 0..1), (0, 0..1), (1, 1..2)];
        assert_eq!(team(Bind::Spread, 1, 2, 5), crowded);
    }
}
