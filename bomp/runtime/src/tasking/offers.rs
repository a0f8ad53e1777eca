//! Which members of a large team may have tasks to steal.
//!
//! Without this, each idle member would read the deques of all the others. The members are in groups of
//! consecutive numbers, and the first of each keeps a word with a bit for each. A member sets its bit
//! after a push, and whoever finds its deque empty clears it.
//!
//! The team's word has a bit for each group, which is kept in the same way. At each try a thief reads its own
//! group's word, and that of one other if the team's word has its bit. So an idle thief reads two words however
//! large the team is, and the team does not fall on one victim at once.
//!
//! The bits are only hints, and are relaxed. A push can miss a clearing that misses the push, so a member
//! that has slept twice searches every deque.

use bomp_backend::__private::sync::{AtomicU32, Relaxed};

use super::state::{HAS_OFFERS, Tasking};

/// A team of up to so many has no use for the bits: a thief looks at every deque.
const FEW: u32 = 8;
const GROUP: u32 = 16;
/// The most deques of one group that a thief looks at in one try.
const AT_ONCE: usize = 2;

fn bit(index: u32) -> u32 {
    1 << (index % GROUP)
}

/// In the team's word. Past 32 groups, several have one bit.
fn group_bit(index: u32) -> u32 {
    1 << (index / GROUP % u32::BITS)
}

impl<'team> Tasking<'team> {
    #[inline]
    pub(super) fn is_team_large(&self) -> bool {
        HAS_OFFERS && self.team.sleepers.size() > FEW
    }

    fn word_of(&self, index: u32) -> &'team AtomicU32 {
        &self.team.members.member(index - index % GROUP).offers.as_slice()[0]
    }

    /// Whether an idle member is to look at the team's priority queue in this try. It does so as often as
    /// at any one other group: a whole team that polled the queue would keep its line from whoever has its lock.
    #[inline]
    pub(super) fn is_turn_for_priorities(&self) -> bool {
        !self.is_team_large() || self.victim.get() / GROUP == u32::from(self.index) / GROUP
    }

    /// To be called before the member's first push of a region.
    #[inline]
    pub(super) fn prepare_to_offer(&self) {
        self.own_offers.set(self.is_team_large().then(|| self.word_of(self.index.into())));
    }

    /// Says that the deque has tasks.
    #[inline(always)]
    pub(super) fn advertise(&self) {
        let own = || bit(self.index.into());
        if let Some(word) =
            self.own_offers.get().filter(|word| HAS_OFFERS && word.load(Relaxed) & own() == 0)
        {
            self.set_bit(word, self.index.into());
        }
    }

    #[inline(never)]
    fn set_bit(&self, word: &AtomicU32, index: u32) {
        if word.fetch_or(bit(index), Relaxed) == 0 && self.team.sleepers.size() > GROUP {
            self.offering().fetch_or(group_bit(index), Relaxed);
        }
    }

    fn offering(&self) -> &'team AtomicU32 {
        &self.team.offering.as_slice()[0]
    }

    /// Whether the group of a member may have offers. Its bit is cleared if it turns out to have none.
    fn is_offering(&self, index: u32) -> bool {
        let (offering, span) = (self.offering(), GROUP * u32::BITS);
        let sharers =
            (index % span / GROUP * GROUP..self.team.sleepers.size()).step_by(span as usize);
        let has_offers = || sharers.clone().any(|first| self.word_of(first).load(Relaxed) != 0);
        offering.load(Relaxed) & group_bit(index) != 0
            && (has_offers() || {
                offering.fetch_and(!group_bit(index), Relaxed);
                has_offers().then(|| offering.fetch_or(group_bit(index), Relaxed)).is_some()
            })
    }

    /// Clears a member's bit if its deque is empty.
    #[inline]
    pub(super) fn withdraw(&self, index: u32) {
        if self.is_team_large() {
            let (word, deque) = (self.word_of(index), &self.team.members.member(index).deque);
            if word.load(Relaxed) & bit(index) != 0 && deque.len() == 0 {
                word.fetch_and(!bit(index), Relaxed);
                if deque.len() != 0 {
                    self.set_bit(word, index);
                }
            }
        }
    }

    /// The members of one group that offer tasks, from `first` on and round again.
    fn offers_near(&self, first: u32) -> impl Iterator<Item = u32> {
        let is_read = first / GROUP == u32::from(self.index) / GROUP || self.is_offering(first);
        let word = if is_read { self.word_of(first).load(Relaxed) } else { 0 };
        let mut bits = (word as u16).rotate_right(first % GROUP);
        core::iter::from_fn(move || {
            let offset = (bits != 0).then(|| bits.trailing_zeros())?;
            bits &= bits - 1;
            Some(first - first % GROUP + (first + offset) % GROUP)
        })
    }

    /// Calls `try_victim` with a few other members that may have tasks, until it gets one.
    #[inline]
    pub(super) fn try_some<T>(&self, mut try_victim: impl FnMut(u32) -> Option<T>) -> Option<T> {
        let (size, own) = (self.team.sleepers.size(), u32::from(self.index));
        let end = if self.is_team_large() { size.next_multiple_of(GROUP) } else { size };
        let first = if self.victim.get() < end { self.victim.get() } else { 0 };
        let try_other = |index| {
            let found = (index != own).then(|| try_victim(index))?;
            self.withdraw(index);
            found.inspect(|_| self.victim.set(index))
        };
        if !self.is_team_large() {
            return (first..size).chain(0..first).find_map(try_other);
        }
        self.victim.set((first + GROUP + 1) % end);
        let near = Some(own - own % GROUP + first % GROUP).filter(|&near| near != first);
        [first]
            .into_iter()
            .chain(near)
            .flat_map(|first| self.offers_near(first).take(AT_ONCE))
            .find_map(try_other)
    }

    /// The same with all that offer, or with every member, itself included.
    pub(super) fn try_all<T>(
        &self,
        is_thorough: bool,
        try_victim: impl FnMut(u32) -> Option<T>,
    ) -> Option<T> {
        let (size, own) = (self.team.sleepers.size(), u32::from(self.index));
        if is_thorough || !self.is_team_large() {
            return (0..size).find_map(try_victim);
        }
        let groups = size.div_ceil(GROUP);
        (0..groups)
            .flat_map(|step| self.offers_near((own + step * GROUP) % (groups * GROUP)))
            .find_map(try_victim)
    }
}
