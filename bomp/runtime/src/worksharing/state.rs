//! What worksharing keeps for a team, and for each member.

use core::alloc::Layout;

use bomp_backend::__private::sync::{
    Acquire, AtomicBool, BEFORE_FENCE, CachePadded, Cell, Relaxed, Release,
};
use bomp_backend::{ScheduleKind, State};

use super::dynamic::Dynamic;
use super::plan::{Method, Order, Plan, Progress, Space};
use super::shared_memory::{MemoryList, SharedMemory};
use super::slots::{Cursor, FirstSlots, Pages};
use crate::members::Members;
use crate::sleepers::Sleepers;

/// What constructs allocate. It is apart from what every construct reads.
#[derive(Default)]
struct Allocations {
    pages: Pages,
    memory: MemoryList,
}

/// A team's part.
pub(crate) struct TeamWorksharing<'team> {
    pub(super) sleepers: &'team Sleepers<'team>,
    members: &'team dyn Members<Worksharing<'team>>,
    first_slots: &'team FirstSlots,
    /// Whether a member has left a cancelled region.
    has_absentees: AtomicBool,
    allocations: CachePadded<Allocations>,
}

impl<'team> TeamWorksharing<'team> {
    pub(crate) fn new(
        sleepers: &'team Sleepers<'team>,
        members: &'team dyn Members<Worksharing<'team>>,
        first_slots: &'team FirstSlots,
    ) -> Self {
        let (has_absentees, allocations) = Default::default();
        Self { sleepers, members, first_slots, has_absentees, allocations }
    }

    /// Frees everything, and goes back to the state of a new team.
    ///
    /// # Safety
    ///
    /// No region is under way. Each member is [reset](Worksharing::follow) before it is used again.
    #[cold]
    pub(crate) unsafe fn reset(&self) {
        self.has_absentees.store(false, Relaxed);
        self.first_slots.clear();
        // SAFETY: those are the conditions of both.
        unsafe {
            self.allocations.pages.clear(self.sleepers.state());
            self.allocations.memory.clear(self.sleepers.state());
        }
    }

    #[inline]
    pub(super) fn has_absentees(&self) -> bool {
        self.has_absentees.load(Relaxed)
    }
}

/// A member's part. Other threads read only whether it has left.
#[repr(C)]
pub(crate) struct Worksharing<'team> {
    pub(super) dynamic: Dynamic,
    pub(super) cursor: Cursor<'team>,
    pub(super) team: &'team TeamWorksharing<'team>,
    pub(super) index: u32,
    /// `single` constructs met.
    pub(super) singles: Cell<u32>,
    pub(super) plan: Cell<Plan>,
    pub(super) progress: Cell<Progress>,
    pub(super) order: Cell<Order>,
    /// Whether the loop is `dynamic`, and neither ordered nor doacross.
    pub(super) is_dynamic: Cell<bool>,
    /// The chunk that an ordered or doacross loop has not yet finished.
    pub(super) held: Cell<Option<usize>>,
    /// Whether the member is between the start and the end of a loop.
    pub(super) in_loop: Cell<bool>,
    has_left: AtomicBool,
    /// Memory to give up at the end of the loop: the program's, and a doacross loop's.
    pub(super) loop_memory: Cell<Option<SharedMemory>>,
    pub(super) doacross_memory: Cell<Option<SharedMemory>>,
}

impl<'team> Worksharing<'team> {
    pub(crate) fn new(index: u32, team: &'team TeamWorksharing<'team>) -> Self {
        Self {
            dynamic: Dynamic::default(),
            cursor: Cursor::new(team.first_slots, &team.allocations.pages),
            team,
            index,
            singles: Cell::new(0),
            plan: Cell::new(Plan::new(Space::up_to(0), ScheduleKind::Static, 0, 1)),
            progress: Cell::default(),
            order: Cell::new(Order::Monotonic),
            is_dynamic: Cell::new(false),
            held: Cell::new(None),
            in_loop: Cell::new(false),
            has_left: AtomicBool::new(false),
            loop_memory: Cell::new(None),
            doacross_memory: Cell::new(None),
        }
    }

    #[inline(always)]
    pub(super) fn state(&self) -> &'static State {
        self.team.sleepers.state()
    }

    #[inline(always)]
    pub(super) fn size(&self) -> u32 {
        self.team.sleepers.size()
    }

    /// Takes on the counts of a member that has been in every region, or with none, those of a new team.
    /// No region is under way.
    pub(crate) fn follow(&self, other: Option<&Self>) {
        self.cursor.follow(other.map(|other| &other.cursor));
        self.singles.set(other.map_or(0, |other| other.singles.get()));
        self.has_left.store(false, Relaxed);
        self.loop_memory.set(None);
        self.doacross_memory.set(None);
    }

    /// Begins an implicit task.
    #[inline]
    pub(crate) fn begin(&self) {
        self.cursor.begin();
        self.in_loop.set(false);
    }

    /// Notes that the member has passed a barrier.
    #[inline]
    pub(crate) fn after_barrier(&self) {
        // GCC puts a barrier inside a loop that has both `firstprivate` and `lastprivate`.
        self.cursor.after_barrier(self.index == 0, self.in_loop.get());
    }

    /// For the primary thread, once all members are done.
    #[inline]
    pub(crate) fn end_region(&self) {
        self.end_loop();
        self.cursor.release_first(true);
    }

    /// Says that the member has left a cancelled region, and will run no more chunks.
    #[cold]
    pub(crate) fn leave(&self) {
        // Pairs with the Acquire in `is_absent`.
        self.has_left.store(true, Release);
        self.team.has_absentees.swap(true, BEFORE_FENCE);
        self.team.sleepers.notify_all();
    }

    /// Whether a chunk of the present loop is dealt to a member that has left. All that the member ever
    /// does in it is then done. A chunk that was claimed is always run, as a loop cannot be left.
    #[cold]
    pub(super) fn is_absent(&self, chunk: usize) -> bool {
        let owner = (chunk % self.size() as usize) as u32;
        self.plan.get().method == Method::Static
            && self.team.members.member(owner).has_left.load(Acquire)
    }

    /// Goes on to the slot of the construct that the member has come to.
    #[inline]
    pub(super) fn next_slot(&self) {
        if self.size() == 1 && !self.in_loop.get() {
            self.cursor.release_first(true);
        }
        self.cursor.advance(self.state(), self.size());
    }

    /// Gets the memory of the present slot. The first member to come runs `prepare`.
    pub(super) fn slot_memory(
        &self,
        layout: Option<Layout>,
        prepare: &dyn Fn(core::ptr::NonNull<u8>),
    ) -> SharedMemory {
        let (list, slot) = (&self.team.allocations.memory, self.cursor.slot());
        list.acquire(self.state(), slot, self.size(), layout, prepare)
    }

    /// Gets zeroed memory that is the same for all members, as a construct of its own.
    pub(crate) fn acquire_memory(&self, layout: Option<Layout>) -> SharedMemory {
        self.next_slot();
        self.slot_memory(layout, &|_| {})
    }

    /// # Safety
    ///
    /// This member got it, in the present region.
    pub(crate) unsafe fn release_memory(&self, share: SharedMemory) {
        // SAFETY: all of a member's shares come from its team's list.
        unsafe { self.team.allocations.memory.release(self.state(), share) };
    }

    #[inline]
    pub(crate) fn is_in_loop(&self) -> bool {
        self.in_loop.get()
    }

    /// Leaves a loop or a `sections` construct, without waiting.
    #[inline]
    pub(crate) fn end_loop(&self) {
        self.in_loop.set(false);
        self.dynamic.stop();
        for share in [&self.loop_memory, &self.doacross_memory].into_iter().filter_map(Cell::take) {
            // SAFETY: those cells are emptied at the end of each region, here or by `follow`.
            unsafe { self.release_memory(share) };
        }
    }
}
