//! What tasking keeps for a team, and for each member.

use core::ptr::{self, NonNull};

use bomp_backend::__private::sync::{
    Acquire, AtomicPtr, AtomicU32, CachePadded, Cell, Relaxed, update,
};
use bomp_backend::State;

use super::deque::Deque;
use super::frame::{Flags, Frame};
use super::free_list::FreeLists;
use super::overflow::Overflow;
use super::patience::Patience;
use super::priority::PriorityQueue;
use super::task::{Header, Task};
use crate::controls::Controls;
use crate::events::is_observed;
use crate::members::Members;
use crate::native_thread::NativeThread;
use crate::sleepers::Sleepers;

/// A microcontroller's teams are small.
pub(super) const HAS_OFFERS: bool = cfg!(all(target_pointer_width = "64", not(loom)));

/// What tasking needs of the region that it is in.
pub(crate) trait FirstTask {
    /// Called on member `index` as it makes the first task of a region of several threads. From now
    /// on, every member must run tasks at the region's end.
    fn on_first_task(&self, index: u32);
}

/// What idle members look at besides deques, and what seldom changes.
pub(super) struct Shared {
    pub(super) overflow: Overflow<Task>,
    /// Threads that are completing a task whose event they have fulfilled.
    pub(super) fulfilling: AtomicU32,
    /// Detached tasks that are not complete. It guards no data.
    pub(super) events: AtomicU32,
}

/// A team's part.
pub(crate) struct TeamTasks<'team> {
    pub(super) sleepers: &'team Sleepers<'team>,
    pub(super) members: &'team dyn Members<Tasking<'team>>,
    pub(super) region: &'team dyn FirstTask,
    pub(super) max_priority: u32,
    is_cancellable: bool,
    pub(super) has_heap: bool,
    /// Null until the region has a task, and then the functions that run them. So a program with no
    /// tasks does not link those.
    pub(super) scheduler: AtomicPtr<()>,
    /// Zero, or one more than the number of a member whose deque has lately been full. It is only a hint.
    pub(super) flooded: AtomicU32,
    /// Groups that are cancelled and have not ended, and [`Self::REGION_CANCELLED`].
    pub(super) cancellations: AtomicU32,
    pub(super) shared: CachePadded<Shared>,
    pub(super) priorities: CachePadded<PriorityQueue<Task>>,
    /// A bit for each group of members that may have [offers](super::offers).
    pub(super) offering: [CachePadded<AtomicU32>; HAS_OFFERS as usize],
}

impl<'team> TeamTasks<'team> {
    pub(super) const REGION_CANCELLED: u32 = 1 << 31;

    pub(crate) fn new(
        sleepers: &'team Sleepers<'team>,
        members: &'team dyn Members<Tasking<'team>>,
        region: &'team dyn FirstTask,
        max_priority: u32,
        is_cancellable: bool,
    ) -> Self {
        Self {
            sleepers,
            members,
            region,
            max_priority,
            is_cancellable,
            has_heap: sleepers.state().backend().heap().is_some(),
            scheduler: AtomicPtr::default(),
            flooded: AtomicU32::new(0),
            cancellations: AtomicU32::new(0),
            shared: CachePadded::new(Shared {
                overflow: Overflow::new(),
                fulfilling: AtomicU32::new(0),
                events: AtomicU32::new(0),
            }),
            priorities: CachePadded::new(PriorityQueue::new()),
            offering: Default::default(),
        }
    }

    /// Whether the region has had a task. The first wakes all sleepers.
    #[inline(always)]
    pub(crate) fn is_in_use(&self) -> bool {
        !self.scheduler.load(Relaxed).is_null()
    }

    /// Discards the region's tasks that have not begun, if cancellation is enabled.
    pub(crate) fn cancel(&self) {
        if self.is_cancellable {
            // A task that misses this merely runs.
            self.cancellations.fetch_or(Self::REGION_CANCELLED, Relaxed);
        }
    }

    /// Forgets a cancellation. No region is under way.
    pub(crate) fn reset(&self) {
        self.cancellations.store(0, Relaxed);
    }

    /// For the primary thread, once the region's tasks are complete and its workers are done.
    #[inline]
    pub(crate) fn end_region(&self) {
        if self.is_in_use() {
            self.scheduler.store(ptr::null_mut(), Relaxed);
            self.flooded.store(0, Relaxed);
            // One may still be waking the member whose wait it has ended. This pairs with its last
            // update, in `fulfil`.
            while self.shared.fulfilling.load(Acquire) != 0 {
                self.sleepers.state().sleep_briefly();
            }
        }
    }
}

bitflags::bitflags! {
    /// What keeps a member from the quickest way of making a task.
    #[derive(Clone, Copy, PartialEq)]
    pub(super) struct Mode: u8 {
        /// The running task has no frame yet, and uses that of its nearest ancestor that has.
        const FRAMELESS = 1;
        /// This is an initial task, after which no barrier would run what was deferred.
        const INITIAL = 1 << 1;
        /// The member has made no task in this region.
        const UNUSED = 1 << 2;
    }
}

/// What a producer of blocked tasks has lately made.
#[derive(Default)]
pub(super) struct Production {
    /// Tasks until it next looks at how many are incomplete.
    pub(super) countdown: Cell<usize>,
    /// Their latest bodies in this region, and how many tasks have had each.
    pub(super) bodies: [Cell<(usize, u32)>; 4],
}

/// A member's part. Other threads use only its deque, its free lists and its offers.
#[repr(C)]
pub(crate) struct Tasking<'team> {
    /// The frame of the running task.
    pub(super) current: Cell<NonNull<Frame>>,
    pub(super) mode: Cell<Mode>,
    /// Functions that it will still offer as tasks, though its deque has enough.
    pub(super) offers_left: Cell<u8>,
    pub(super) index: u16,
    /// Barriers passed in this region.
    pub(super) epoch: Cell<u32>,
    pub(super) state: &'static State,
    pub(super) team: &'team TeamTasks<'team>,
    pub(super) thread: Cell<Option<&'team NativeThread>>,
    /// In a large team: the word that has its bit.
    pub(super) own_offers: Cell<Option<&'team AtomicU32>>,
    /// While a task runs inline: the address below which no other may begin to. Otherwise zero.
    pub(super) stack_floor: Cell<usize>,
    /// The deque that it last found flooded, and the length above which it is.
    pub(super) flood: Cell<Option<(&'team Deque<Task, Header>, usize)>>,
    /// Whose deque to look in first.
    pub(super) victim: Cell<u32>,
    pub(super) patience: Patience,
    pub(super) random: Cell<u32>,
    /// `taskyield`s in a row, and where the deque ended at the last.
    pub(super) yields: Cell<(u32, usize)>,
    /// In an initial task: extended tasks that have not begun.
    pub(super) unstarted: Cell<usize>,
    pub(super) production: Production,
    /// Whether it has reserved memory, and so gives none back.
    pub(super) keeps_memory: Cell<bool>,
    pub(super) free: FreeLists,
    pub(super) deque: Deque<Task, Header>,
    pub(super) implicit: CachePadded<Frame>,
    /// In the first member of a group: which of the group have tasks.
    pub(super) offers: [CachePadded<AtomicU32>; HAS_OFFERS as usize],
}

impl<'team> Tasking<'team> {
    /// # Safety
    ///
    /// It is put where it will stay. Nothing but `free` and other members use it before `begin`.
    pub(crate) unsafe fn new(index: u32, team: &'team TeamTasks<'team>) -> Self {
        Self {
            current: Cell::new(NonNull::dangling()),
            mode: Cell::new(Mode::UNUSED),
            own_offers: Cell::new(None),
            offers_left: Cell::new(0),
            keeps_memory: Cell::new(false),
            index: index as u16,
            epoch: Cell::new(0),
            state: team.sleepers.state(),
            team,
            thread: Cell::new(None),
            stack_floor: Cell::new(0),
            flood: Cell::new(None),
            patience: Patience::default(),
            victim: Cell::new(index + 1),
            random: Cell::new(index),
            yields: Cell::new((0, 0)),
            unstarted: Cell::new(0),
            production: Production::default(),
            free: FreeLists::default(),
            deque: Deque::new(),
            offers: Default::default(),
            implicit: CachePadded::new(Frame::implicit(team.is_cancellable || is_observed())),
        }
    }

    /// Begins an implicit task, or an initial one.
    #[inline]
    pub(crate) fn begin(&self, thread: &'team NativeThread, is_initial: bool) {
        debug_assert!(self.implicit.subtrees.get() == 0 && self.stack_floor.get() == 0);
        self.current.set(NonNull::from(&*self.implicit));
        self.mode.set(if is_initial { Mode::UNUSED | Mode::INITIAL } else { Mode::UNUSED });
        self.epoch.set(0);
        self.thread.set(Some(thread));
        self.flood.set(None);
        self.implicit.set_controls(None);
        update(&self.implicit.mark, self.deque.end());
    }

    /// Notes that the member has passed a barrier.
    #[inline]
    pub(crate) fn after_barrier(&self) {
        self.epoch.set(self.epoch.get().wrapping_add(1));
    }

    pub(super) fn give_memory_back(&self) {
        if !self.keeps_memory.get() {
            self.free.trim(self.state);
            self.deque.trim(self.state);
        }
    }

    /// # Safety
    ///
    /// The team's tasks are complete, and it is not used again.
    pub(crate) unsafe fn free(&self) {
        debug_assert!(self.implicit.table.get().is_none());
        self.free.clear(self.state);
        // SAFETY: no member uses the deque again.
        unsafe { self.deque.free(self.state) };
    }

    /// The frame of the running task, or if that has none yet, of its nearest ancestor that has.
    #[inline(always)]
    pub(super) fn frame(&self) -> &Frame {
        // SAFETY: `begin` has set it. A frame stops being current before it is closed or freed, and
        // only the code that made it current does that, after all that the task called has returned.
        unsafe { self.current.get().as_ref() }
    }

    #[inline(always)]
    pub(super) fn thread(&self) -> &NativeThread {
        self.thread.get().expect("an implicit task has begun")
    }

    #[inline(always)]
    pub(super) fn is(&self, mode: Mode) -> bool {
        self.mode.get().contains(mode)
    }

    #[inline(always)]
    pub(super) fn set_mode(&self, mode: Mode, value: bool) {
        self.mode.set(if value { self.mode.get() | mode } else { self.mode.get() - mode });
    }

    /// Whether the running task is an explicit one.
    #[inline]
    pub(crate) fn in_explicit_task(&self) -> bool {
        self.is(Mode::FRAMELESS) || !ptr::eq(self.frame(), &*self.implicit)
    }

    /// Whether the running task is final.
    #[inline]
    pub(crate) fn in_final(&self) -> bool {
        self.frame().flags.get().contains(Flags::FINAL)
    }

    /// The running task's control variables, unless they are the team's.
    #[inline]
    pub(crate) fn own_controls(&self) -> Option<Controls> {
        self.frame().own_controls()
    }
}
