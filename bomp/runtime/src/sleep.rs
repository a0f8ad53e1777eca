//! How the members of a team sleep, and wake each other.
//!
//! A sleeper counts itself in the team's `sleepers`, and then sleeps on its own parker, which fences
//! and looks at the condition a last time. A waker makes the condition true with a sequentially
//! consistent update, fences, and rings only if it sees a sleeper. So one sees the other, and with
//! nobody asleep a waker reads just one line, which nobody writes.

use core::ops::Range;
use core::time::Duration;

use bomp_backend::__private::Spinner;

use crate::member::Member;
use crate::sync::{Relaxed, fence_after_update};
use crate::team::Team;

/// What a sleeper waits for.
#[derive(Clone, Copy)]
pub(crate) enum Topic {
    /// It would run any task of the team.
    AnyTask,
    /// It would run only descendants of its own task.
    OwnTasks,
    /// An event in a worksharing construct. Different events may have the same number.
    Event(usize),
}

impl Topic {
    fn code(self) -> u32 {
        match self {
            Self::AnyTask => 1,
            Self::OwnTasks => 2,
            Self::Event(number) => number as u32 | 1 << 31,
        }
    }
}

impl Member {
    /// Sleeps once, unless `ready`.
    #[cold]
    pub(crate) fn doze(
        &self,
        topic: Topic,
        timeout: Option<Duration>,
        ready: &mut dyn FnMut() -> bool,
    ) {
        // Relaxed: the parker's fence orders it.
        self.team.sleepers.fetch_add(1, Relaxed);
        self.signals.parker.park(self.state, topic.code(), timeout, ready);
        self.team.sleepers.fetch_sub(1, Relaxed);
    }

    /// Waits, running no tasks, for something that [`Team::announce`] is called for.
    #[inline]
    pub(crate) fn await_event(&self, event: usize, mut ready: impl FnMut() -> bool) {
        let mut spinner = Spinner::new(self.state, self.size());
        while !ready() {
            if !spinner.spin() {
                self.doze(Topic::Event(event), None, &mut ready);
            }
        }
    }
}

impl Team {
    /// Whether anyone may need waking. It must follow a sequentially consistent update.
    #[inline(always)]
    pub(crate) fn has_sleepers(&self) -> bool {
        fence_after_update();
        self.sleepers.load(Relaxed) != 0
    }

    /// Wakes those who wait for an event. It must follow a sequentially consistent update.
    #[inline]
    pub(crate) fn announce(&self, event: usize) {
        if self.has_sleepers() {
            self.ring_about(Topic::Event(event), u32::MAX);
        }
    }

    /// Wakes up to `most` sleepers on a topic, and says whether there was one.
    #[cold]
    pub(crate) fn ring_about(&self, topic: Topic, most: u32) -> bool {
        let ring = |member: &&Member| {
            member.signals.parker.unpark_if(member.state, |code| code == topic.code())
        };
        self.members().filter(ring).take(most as usize).count() != 0
    }

    /// Wakes those of these members that are in the region.
    #[cold]
    pub(crate) fn ring(&self, indices: Range<u32>) {
        for index in indices.start..indices.end.min(self.position.get().size) {
            // SAFETY: the index is in the region.
            let member = unsafe { self.member(index) };
            member.signals.parker.unpark(member.state);
        }
    }
}
