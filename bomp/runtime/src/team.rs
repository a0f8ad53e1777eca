//! A team's record, which is kept from one region to the next.

use core::ptr::NonNull;

use bomp_backend::__private::{Ending, RawPool, StableVec};
use bomp_backend::{Bind, Position, TaskControls};

use crate::league::League;
use crate::member::Member;
use crate::reference::Ref;
use crate::runtime::Runtime;
use crate::share::{Ledger, Loop};
use crate::sync::{AtomicU32, CachePadded, Cell, Relaxed};
use crate::task::{Backlog, Reductions};

/// The control variables of a task.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Controls {
    /// Those that the backend knows.
    pub task: TaskControls,
    /// *def-allocator-var*.
    pub allocator: usize,
}

/// The primary thread sets the cells between regions, and only those that change.
pub(crate) struct Team {
    pub(crate) runtime: Ref<Runtime>,
    /// The member that started the region, unless this is an initial team.
    pub(crate) outer: Cell<Option<Ref<Member>>>,
    /// The initial team of the contention group.
    pub(crate) initial: Cell<Ref<Team>>,
    /// The primary thread's.
    pub(crate) position: Cell<Position>,
    /// Those of every task that has not changed its own.
    pub(crate) controls: Cell<Controls>,
    pub(crate) bind: Cell<Bind>,
    /// The loop of a combined construct.
    pub(crate) prelude: Cell<Option<Loop>>,
    pub(crate) reductions: Cell<Option<Reductions>>,
    /// Threads counted against the contention group's limit.
    pub(crate) charged: Cell<u32>,
    /// In an initial team: its place among teams.
    pub(crate) league: Cell<League>,
    /// The next team in a list of the runtime's, or among a thread's spares.
    pub(crate) next: Cell<Option<Ref<Team>>>,
    /// Members that sleep on their parker, or are about to.
    pub(crate) sleepers: AtomicU32,
    /// Zero, or the tag of the barrier that a cancelled region will never complete.
    pub(crate) cancelled: AtomicU32,
    /// Zero, or the tag of the barrier that ends the last cancelled loop.
    pub(crate) loop_cancelled: AtomicU32,
    /// In an initial team: the workers of the contention group, if it has a limit.
    pub(crate) busy: AtomicU32,
    members: StableVec<Member>,
    pub(crate) pool: RawPool<Team>,
    pub(crate) backlog: CachePadded<Backlog>,
    pub(crate) ledger: CachePadded<Ledger>,
}

impl Team {
    /// A team with its primary member.
    ///
    /// # Safety
    ///
    /// `runtime` outlives it.
    #[cold]
    pub(crate) unsafe fn create(runtime: &Runtime) -> Option<Ref<Self>> {
        let state = runtime.state;
        let make = |address: NonNull<Self>| {
            // SAFETY: the caller's promise; a team refers to itself only while it exists.
            let (runtime, this, pool) = unsafe {
                (Ref::new(runtime.into()), Ref::new(address), RawPool::new(state, address))
            };
            Self {
                runtime,
                outer: Cell::new(None),
                initial: Cell::new(this),
                position: Cell::new(Position::OUTSIDE),
                controls: Cell::new(Controls { task: TaskControls::default(), allocator: 0 }),
                bind: Cell::new(Bind::False),
                prelude: Cell::new(None),
                reductions: Cell::new(None),
                charged: Cell::new(0),
                league: Cell::new(League::ALONE),
                next: Cell::new(None),
                sleepers: AtomicU32::new(0),
                cancelled: AtomicU32::new(0),
                loop_cancelled: AtomicU32::new(0),
                busy: AtomicU32::new(0),
                members: StableVec::default(),
                pool,
                backlog: CachePadded::default(),
                ledger: CachePadded::default(),
            }
        };
        // SAFETY: it stays until `destroy`, and nothing else has seen it if that is at once.
        unsafe {
            let team = Ref::new(state.boxed(make)?);
            if team.enrol() {
                return Some(team);
            }
            Self::destroy(team, Ending::Join);
        }
        None
    }

    /// Ends the workers, and frees the team with all that its members hold.
    ///
    /// # Safety
    ///
    /// No region is under way in it, and it is not used again.
    #[cold]
    pub(crate) unsafe fn destroy(team: Ref<Self>, ending: Ending) {
        let state = team.runtime.state;
        // A recursive program leaves a long chain of serial teams, so this is a loop.
        let mut doomed = Some(team);
        team.next.set(None);
        while let Some(team) = doomed {
            doomed = team.next.get();
            // SAFETY: the caller's promise, which covers the teams that its members keep.
            unsafe {
                team.pool.shut_down(ending);
                team.backlog.wait_for_visitors(state);
                for member in team.all_members() {
                    let idle = core::iter::from_fn(|| member.take_idle_team());
                    for kept in idle.chain(member.serial.get()) {
                        kept.next.set(doomed.replace(kept));
                    }
                    member.free_task_memory();
                }
                team.ledger.clear(state);
                team.members.clear(state);
                state.unbox(team.pointer());
            }
        }
    }

    /// Adds a member, unless there is no memory. No region may be under way.
    pub(crate) fn enrol(&self) -> bool {
        let index = self.enrolled();
        // SAFETY: the roster keeps the member at that address until the team is destroyed.
        let make = |address| unsafe { Member::new(address, Ref::new(self.into()), index) };
        self.members.push(self.runtime.state, make).is_some()
    }

    pub(crate) fn enrolled(&self) -> u32 {
        self.members.count()
    }

    /// # Safety
    ///
    /// The team has, or has had, a region of more than `index` threads.
    #[inline(always)]
    pub(crate) unsafe fn member(&self, index: u32) -> &Member {
        // SAFETY: members are enrolled before a region, and never removed.
        unsafe { self.members.get(index) }
    }

    #[inline(always)]
    pub(crate) fn primary(&self) -> Ref<Member> {
        // SAFETY: `create` enrolled it.
        unsafe { self.member(0) }.this()
    }

    /// The members of the present or last region.
    pub(crate) fn members(&self) -> impl Iterator<Item = &Member> + Clone {
        // SAFETY: the indices are below the region's size.
        (0..self.position.get().size).map(|index| unsafe { self.member(index) })
    }

    fn all_members(&self) -> impl Iterator<Item = &Member> {
        // SAFETY: the indices are below the count.
        (0..self.enrolled()).map(|index| unsafe { self.members.get(index) })
    }

    /// Makes this the team of an initial task.
    pub(crate) fn become_initial(&self, controls: Controls) {
        self.outer.set(None);
        self.initial.set(self.primary().team);
        self.position.set(Position::OUTSIDE);
        self.controls.set(controls);
        self.league.set(League::ALONE);
        self.prelude.set(None);
        self.reductions.set(None);
        self.primary().is_initial.set(true);
    }

    /// Puts the members back in step after a region that they left at different points.
    #[cold]
    pub(crate) fn recover(&self) {
        // Relaxed: no region is under way.
        self.cancelled.store(0, Relaxed);
        self.loop_cancelled.store(0, Relaxed);
        // SAFETY: no region is under way.
        unsafe { self.ledger.clear(self.runtime.state) };
        let passed = self.primary().passed.get().wrapping_add(1);
        for member in self.members() {
            member.passed.set(passed);
            member.node.clear();
            member.share.clear();
        }
    }
}
