//! The team's list of ready tasks that are in no member's queue: those with a priority, those for
//! which there was no room, and detached ones whose event has come.

use bomp_backend::{Lock, State};

use super::job::Job;
use crate::reference::Ref;
use crate::sync::{AtomicU32, Cell, Relaxed, SeqCst};
use crate::team::Team;

/// Priorities are sorted into this many ranks.
pub(super) const RANKS: usize = 16;

#[derive(Default)]
pub(crate) struct Backlog {
    lock: Lock,
    /// A bit for each list that is not empty.
    filled: AtomicU32,
    /// Detached tasks that are not complete.
    pub(super) detached: AtomicU32,
    /// Newest first, as a waiting task looks for its own descendants.
    lists: [Cell<Option<Ref<Job>>>; RANKS],
}

impl Backlog {
    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.filled.load(Relaxed) == 0
    }

    /// Waits for any thread from outside the team that is still in [`Team::post`].
    pub(crate) fn wait_for_visitors(&self, state: &State) {
        drop(self.lock.lock(state));
    }

    /// Takes the first task of the highest rank that is `wanted`, or that only needs completing.
    #[cold]
    pub(super) fn take(&self, state: &State, wanted: impl Fn(&Job) -> bool) -> Option<Ref<Job>> {
        let _guard = self.lock.lock(state);
        for (rank, list) in self.lists.iter().enumerate().rev() {
            let (mut previous, mut candidate) = (None::<Ref<Job>>, list.get());
            while let Some(job) = candidate {
                let extra = job.extra()?;
                candidate = extra.next.get();
                if extra.has_run.get() || wanted(&job) {
                    let before = previous.as_ref().and_then(|previous| previous.extra());
                    before.map_or(list, |before| &before.next).set(candidate);
                    if list.get().is_none() {
                        self.filled.fetch_and(!(1 << rank), Relaxed);
                    }
                    return Some(job);
                }
                previous = Some(job);
            }
        }
        None
    }
}

impl Team {
    /// Lists a job that is not plain. Any thread may: the region cannot end until a member has
    /// taken the job, which needs the lock.
    #[cold]
    pub(super) fn post(&self, job: Ref<Job>) {
        let Some(extra) = job.extra() else { return };
        let rank = if extra.has_run.get() { RANKS - 1 } else { usize::from(extra.rank) % RANKS };
        let _guard = self.backlog.lock.lock(self.runtime.state);
        extra.next.set(self.backlog.lists[rank].replace(Some(job)));
        self.backlog.filled.fetch_or(1 << rank, SeqCst);
        // No member answers for these tasks, and not every sleeper may run this one.
        if self.has_sleepers() {
            self.ring(0..u32::MAX);
        }
    }
}
