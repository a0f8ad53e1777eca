//! Binding threads to places.

use core::ops::Range;

use bomp_backend::Bind;

use crate::member::Member;
use crate::sync::Cell;

/// A thread's place, and the places that teams which it starts may use.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Spot {
    place: u32,
    first: u32,
    count: u32,
}

#[derive(Default)]
pub(crate) struct Placement {
    spot: Cell<Option<Spot>>,
    /// In a base member: where the thread is bound, and what `OMP_DISPLAY_AFFINITY` last showed.
    bound: Cell<Option<u32>>,
    shown: Cell<Option<(u32, u32, Option<u32>)>>,
}

impl Placement {
    pub(crate) fn forget_thread(&self) {
        self.bound.set(None);
        self.shown.set(None);
    }

    pub(crate) fn inherit(&self, outer: &Self) {
        self.spot.set(outer.spot.get());
    }
}

impl Spot {
    /// The spot of thread `index` in a team of `size` that is started from here.
    fn of_thread(self, policy: Bind, index: u32, size: u32) -> Self {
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

impl Member {
    fn spot(&self) -> Option<Spot> {
        let count = self.runtime().options.places.as_ref()?.count();
        Some(self.placement.spot.get().unwrap_or(Spot { place: 0, first: 0, count }))
    }

    /// The place that the thread is bound to.
    pub fn place(&self) -> Option<u32> {
        self.base.get().placement.bound.get()
    }

    /// The places that the teams which it starts may use.
    pub fn partition(&self) -> Range<u32> {
        self.spot().map_or(0..0, |spot| spot.first..spot.first + spot.count)
    }

    pub(crate) fn bind_initial_thread(&self) {
        self.bind(0);
    }

    fn bind(&self, place: u32) {
        let bound = &self.base.get().placement.bound;
        if bound.replace(Some(place)) != Some(place) {
            self.state.backend().set_numa(self.runtime().processors_of(place));
        }
    }

    /// Goes to the thread's place in a region that it is entering.
    #[cold]
    pub(crate) fn take_place(&self) {
        if let Some(outer) = self.team.outer.get().and_then(|outer| outer.spot()) {
            let spot = outer.of_thread(self.team.bind.get(), self.index, self.size());
            self.placement.spot.set(Some(spot));
            self.bind(spot.place);
        }
        if self.runtime().options.display_affinity && self.size() > 1 {
            let now = Some((self.position().level, self.size(), self.place()));
            if self.base.get().placement.shown.replace(now) != now {
                self.display_affinity(&[]);
            }
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::vec::Vec;

    use super::*;

    fn team(policy: Bind, place: u32, count: u32, size: u32) -> Vec<(u32, Range<u32>)> {
        let spots =
            (0..size).map(|index| Spot { place, first: 0, count }.of_thread(policy, index, size));
        spots.map(|spot| (spot.place, spot.first..spot.first + spot.count)).collect()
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
