//! The records of a team, of each of its members, and of each thread.
//!
//! A *member* is one thread's place in one team. A thread's pointer names its [`ThreadRecord`], which is
//! inside its *base* member: its place in the pool that started it if it is a worker, or else the only
//! member of its initial team. Starting a region makes it the primary member of another team too, and its
//! record says which is active. So entering a region never has to set the pointer.
//!
//! Teams are kept from one region to the next. The records refer to each other with `'static`
//! references, as leaked boxes would. Those stay valid until [`Team::destroy`], the one way to free any
//! of them, which frees a team together with all that can refer to it.

use core::ptr::NonNull;

use bomp_backend::__private::sync::{AtomicPtr, AtomicU32, CachePadded, Cell};
use bomp_backend::__private::{Ending, RawPool, StableVec};
use bomp_backend::{Bind, Position, State, TaskControls};

use super::cancellation::Cancellation;
use super::league::League;
use crate::attachment::Attachment;
use crate::barrier::{Barrier, Counters};
use crate::controls::Controls;
use crate::events::{Optional, RegionView, TaskView, ThreadView};
use crate::members::Members;
use crate::native_thread::NativeThread;
use crate::runtime::Runtime;
use crate::sleepers::{Sleeper, Sleepers};
use crate::tasking::{FirstTask, Reductions, Tasking, TeamTasks};
use crate::topology::{Binding, Partition};
use crate::worksharing::{FirstSlots, Loop, TeamWorksharing, Worksharing};

pub(super) type TeamCell = Cell<Option<&'static Team>>;

/// The level is cut short, as a member must fit the smallest arena that the porting guide allows.
type Shown = (u16, u32, Bind, Option<u32>);

/// What a thread keeps, whichever teams it is a member of. Only that thread uses it.
#[repr(C)]
pub struct ThreadRecord {
    /// Its member in its innermost team.
    active: Cell<NonNull<Member>>,
    pub(crate) native: NativeThread,
    /// Whether the runtime did not start the thread.
    pub(super) is_initial: Cell<bool>,
    /// Whether it is such a thread, and is in no `target` region or league inside a team of several.
    pub(super) is_outermost: Cell<bool>,
    /// Whether a `fork` left behind the threads that its tasks outside any region were waiting for.
    pub(super) has_lost_events: Cell<bool>,
    /// Its number among all the runtime's threads, once it has been asked for.
    pub(crate) number: Cell<Option<u32>>,
    /// In an initial thread: the team for its outermost regions, so that `threadprivate` data persists.
    pub(super) hot: TeamCell,
    /// The idle teams for its nested regions. Workers inherit affinity, priority and more from the thread
    /// that starts them, so no other thread uses these.
    pub(super) spares: TeamCell,
    pub(super) binding: Binding,
    /// The level, team size, policy and place that `OMP_DISPLAY_AFFINITY` last showed.
    pub(super) shown: Cell<Option<Shown>>,
    /// A front end's record for the member that has this one, base member or not.
    attachment: Attachment,
}

impl ThreadRecord {
    /// The thread's member in its innermost team.
    #[inline(always)]
    pub fn active(&self) -> &'static Member {
        // SAFETY: it is the member that has this record, or one of a team that this thread keeps.
        unsafe { self.active.get().as_ref() }
    }

    /// What a tool sees of the thread. The runtime is observed.
    #[inline(always)]
    pub fn view(&self) -> &ThreadView {
        &self.native.view
    }

    /// Makes a member this thread's, and the active one.
    #[inline]
    pub(super) fn activate(&'static self, member: &'static Member) {
        member.thread.set(self.into());
        self.active.set(member.into());
    }

    /// Takes any of the teams that the thread keeps for its next regions.
    pub(super) fn take_idle_team(&self) -> Option<&'static Team> {
        self.hot.take().or_else(|| self.take_spare())
    }

    pub(super) fn take_spare(&self) -> Option<&'static Team> {
        self.spares.get().inspect(|team| self.spares.set(team.next.get()))
    }
}

/// What other threads look at only when somebody is about to sleep, or in a reduction.
#[derive(Default)]
pub(crate) struct Signals {
    sleeper: Sleeper,
    /// The tag of the barrier before which the thread left a region of the Rust interface.
    pub(crate) left_at: AtomicU32,
    /// Its partial result, while its parent in the barrier's tree has still to use that.
    pub(super) offer: AtomicPtr<core::ffi::c_void>,
}

/// One thread's place in one team. Its cells are that thread's, or between regions the primary's.
#[repr(C)]
pub struct Member {
    pub(crate) tasking: Tasking<'static>,
    index: u32,
    pub(super) size: Cell<u32>,
    pub(crate) team: &'static Team,
    thread: Cell<NonNull<ThreadRecord>>,
    /// In use if this is a base member.
    pub(super) own_thread: ThreadRecord,
    pub(crate) barrier: Barrier<'static>,
    pub(crate) worksharing: Worksharing<'static>,
    /// In a primary member: the locks that its thread held as the region began.
    pub(super) locks_at_fork: Cell<u32>,
    /// The team for its regions of one thread.
    pub(super) serial: TeamCell,
    /// `None` in an initial task, which has all places.
    pub(super) partition: Cell<Option<Partition>>,
    counters: CachePadded<Counters>,
    pub(crate) signals: CachePadded<Signals>,
    pub(crate) views: Optional<Views>,
}

/// What a tool sees of a member.
#[derive(Default)]
pub(crate) struct Views {
    pub(super) task: TaskView,
    /// The region that it has begun.
    pub(crate) begun: RegionView,
    /// In an initial thread's base member: the region that is implied around it.
    pub(super) implied: RegionView,
}

impl Member {
    /// # Safety
    ///
    /// It will be stored at `address`. Its tasking is begun before it is used.
    unsafe fn new(address: NonNull<Self>, team: &'static Team, index: u32) -> Self {
        // SAFETY: the offset is that of a field, and the rest is required of the caller above.
        let (record, tasking) = unsafe {
            let record = address.byte_add(core::mem::offset_of!(Self, own_thread));
            (record.cast(), Tasking::new(index, &team.tasks))
        };
        Self {
            tasking,
            index,
            size: Cell::new(1),
            team,
            thread: Cell::new(record),
            own_thread: ThreadRecord {
                active: Cell::new(address),
                native: NativeThread::default(),
                is_initial: Cell::new(false),
                is_outermost: Cell::new(false),
                has_lost_events: Cell::new(false),
                number: Cell::new(None),
                hot: Cell::new(None),
                spares: Cell::new(None),
                binding: Binding::default(),
                shown: Cell::new(None),
                attachment: Attachment::default(),
            },
            barrier: Barrier::new(index, &team.sleepers, &team.table, &team.table.root.counters),
            worksharing: Worksharing::new(index, &team.worksharing),
            locks_at_fork: Cell::new(0),
            serial: Cell::new(None),
            partition: Cell::new(None),
            counters: CachePadded::default(),
            signals: CachePadded::default(),
            views: Optional::default(),
        }
    }

    /// The record of the thread that it is.
    #[inline(always)]
    pub fn thread(&self) -> &'static ThreadRecord {
        // SAFETY: it is this member's own, or that of the thread which keeps this member's team.
        unsafe { self.thread.get().as_ref() }
    }

    /// What a tool sees of its thread. The runtime is observed.
    #[inline(always)]
    pub(crate) fn view(&self) -> &'static ThreadView {
        self.thread().view()
    }

    /// A front end's own record for this member. It is dropped with the team.
    ///
    /// # Safety
    ///
    /// The caller is the member's thread, and every call in the program names the same type.
    #[inline(always)]
    pub unsafe fn attachment<T: Default>(&self) -> &T {
        // SAFETY: the type is always the same.
        unsafe { self.own_thread.attachment.get(|| self.state()) }
    }

    /// That of the thread's base member, which is the same in all its teams.
    ///
    /// # Safety
    ///
    /// As for [`attachment`](Self::attachment).
    #[inline(always)]
    pub unsafe fn thread_attachment<T: Default>(&self) -> &T {
        // SAFETY: the type is always the same.
        unsafe { self.thread().attachment.get(|| self.state()) }
    }

    /// Whether its thread is one of the program's own.
    pub fn is_initial_thread(&self) -> bool {
        self.thread().is_initial.get()
    }

    /// The runtime.
    #[inline]
    pub fn runtime(&self) -> &'static Runtime {
        self.team.runtime
    }

    #[inline]
    pub(crate) fn state(&self) -> &'static State {
        self.team.sleepers.state()
    }

    /// The thread's number in the team.
    #[inline]
    pub fn index(&self) -> u32 {
        self.index
    }

    /// The number of threads in the team.
    #[inline]
    pub fn size(&self) -> u32 {
        self.size.get()
    }

    /// Where the thread stands among nested teams.
    #[inline]
    pub fn position(&self) -> Position {
        let mut position = self.team.region.position.get();
        position.index = self.index;
        position
    }

    /// The running task's control variables.
    #[inline]
    pub fn controls(&self) -> Controls {
        self.tasking.own_controls().unwrap_or_else(|| self.team.region.controls.get())
    }

    /// The position of the thread's ancestor at a nesting level.
    pub fn ancestor(&self, level: u32) -> Option<Position> {
        let mut member = self;
        while member.position().level > level {
            member = member.team.region.outer.get()?;
        }
        Some(member.position()).filter(|position| position.level == level)
    }

    /// The thread's place in a `teams` construct.
    pub fn league(&self) -> League {
        self.initial_team().region.league.get()
    }

    /// The initial team of its contention group.
    #[inline]
    pub(crate) fn initial_team(&self) -> &'static Team {
        self.team.region.initial.get().unwrap_or(self.team)
    }
}

/// The line of a small team's barrier.
#[derive(Default)]
#[repr(C)]
struct Root {
    counters: Counters,
    slots: FirstSlots,
}

/// A team's members. They are added between regions, and never removed.
#[derive(Default)]
struct Table {
    members: StableVec<Member>,
    root: CachePadded<Root>,
}

impl Table {
    #[inline(always)]
    fn get(&self, index: u32) -> &Member {
        assert!(index < self.members.count());
        // SAFETY: the index has just been checked.
        unsafe { self.members.get(index) }
    }
}

impl Members<Sleeper> for Table {
    fn member(&self, index: u32) -> &Sleeper {
        &self.get(index).signals.sleeper
    }
}

impl Members<Counters> for Table {
    fn member(&self, index: u32) -> &Counters {
        &self.get(index).counters
    }
}

impl Members<Tasking<'static>> for Table {
    fn member(&self, index: u32) -> &Tasking<'static> {
        &self.get(index).tasking
    }
}

impl Members<Worksharing<'static>> for Table {
    fn member(&self, index: u32) -> &Worksharing<'static> {
        &self.get(index).worksharing
    }
}

impl FirstTask for RawPool<Team> {
    fn on_first_task(&self, index: u32) {
        // SAFETY: tasking calls this on a member of a team of several, which is running its share.
        unsafe { self.request_epilogue(index) };
    }
}

/// What a region does beyond the usual when there are places, lists of settings or affinity to show. It
/// is reached through pointers, so that a program which reads no settings does not link it.
pub(crate) struct Placement {
    /// Adapts the controls for a new team, given its `proc_bind` clause, and returns its policy.
    pub(super) before_fork: fn(&Member, &mut TaskControls, Option<Bind>) -> Bind,
    /// Called by each thread as it enters the region.
    pub(super) on_entry: fn(&Member),
}

/// The loop of a combined construct. The function that enters it goes with it, so that a program which
/// has none does not link the schedules.
#[derive(Clone, Copy, Debug)]
pub struct FirstLoop {
    pub(super) construct: Loop,
    pub(super) begin: fn(&Member, &Loop),
}

impl PartialEq for FirstLoop {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.construct == other.construct && core::ptr::fn_addr_eq(self.begin, other.begin)
    }
}

/// The present or last region. The primary thread sets the cells, and only those that change.
pub(crate) struct RegionState {
    /// The member that started it, unless this is an initial team.
    pub(crate) outer: Cell<Option<&'static Member>>,
    /// The initial team of the contention group, unless that is this one.
    pub(super) initial: TeamCell,
    /// The primary thread's.
    pub(super) position: Cell<Position>,
    /// Those of every task that has not changed its own.
    pub(crate) controls: Cell<Controls>,
    pub(super) bind: Cell<Bind>,
    /// The loop of a combined construct.
    pub(super) first_loop: Cell<Option<FirstLoop>>,
    pub(crate) reductions: Cell<Option<Reductions>>,
    /// Workers that are counted against the contention group's limit.
    pub(super) charged: Cell<u32>,
    /// In an initial team: its place among teams.
    pub(crate) league: Cell<League>,
    /// In an initial team: the workers of the contention group, if it has a limit.
    pub(super) busy: AtomicU32,
    pub(crate) cancellation: Cancellation,
}

/// [`create`](Self::create) writes each field in its place, and must be told of any new one.
pub(crate) struct Team {
    pub(super) runtime: &'static Runtime,
    pub(super) placement: Option<&'static Placement>,
    /// The next in a list of initial teams, or among a thread's spares.
    pub(super) next: TeamCell,
    allocation: NonNull<Self>,
    pub(crate) region: RegionState,
    table: Table,
    pub(super) pool: RawPool<Self>,
    pub(super) sleepers: Sleepers<'static>,
    pub(super) tasks: TeamTasks<'static>,
    pub(super) worksharing: TeamWorksharing<'static>,
}

/// Teams are the same only if they are one.
impl PartialEq for Team {
    fn eq(&self, other: &Self) -> bool {
        core::ptr::eq(self, other)
    }
}

/// Members are the same only if they are one.
impl PartialEq for Member {
    fn eq(&self, other: &Self) -> bool {
        core::ptr::eq(self, other)
    }
}

impl Team {
    /// A team with its primary member, unless there is no memory.
    #[cold]
    pub(super) fn create(
        runtime: &'static Runtime,
        placement: Option<&'static Placement>,
    ) -> Option<&'static Self> {
        let (state, options) = (runtime.state, &runtime.options);
        let allocation = state.alloc(core::alloc::Layout::new::<Self>())?.cast::<Self>();
        let region = RegionState {
            outer: Cell::new(None),
            initial: Cell::new(None),
            position: Cell::new(Position::OUTSIDE),
            controls: Cell::new(Controls { task: TaskControls::default(), allocator: 0 }),
            bind: Cell::new(Bind::False),
            first_loop: Cell::new(None),
            reductions: Cell::new(None),
            charged: Cell::new(0),
            league: Cell::new(League::ALONE),
            busy: AtomicU32::new(0),
            cancellation: Cancellation::default(),
        };
        /// Writes a field in its place.
        unsafe fn init<T>(field: *mut T, value: T) -> &'static T {
            // SAFETY: each caller gives a field of the new team, which lasts until `destroy`.
            unsafe {
                field.write(value);
                &*field
            }
        }
        let this = allocation.as_ptr();
        // SAFETY: the memory is laid out for a team. Every field is written once, before those that refer
        // to it. The pool's work is the team, which shuts it down before it is freed.
        let team: &'static Self = unsafe {
            init(&raw mut (*this).runtime, runtime);
            init(&raw mut (*this).placement, placement);
            init(&raw mut (*this).next, Cell::new(None));
            init(&raw mut (*this).allocation, allocation);
            init(&raw mut (*this).region, region);
            let table = init(&raw mut (*this).table, Table::default());
            let pool = init(&raw mut (*this).pool, RawPool::new(state, allocation));
            let sleepers = init(&raw mut (*this).sleepers, Sleepers::new(state, table));
            let tasks =
                TeamTasks::new(sleepers, table, pool, options.max_priority, options.cancellation);
            init(&raw mut (*this).tasks, tasks);
            let worksharing = TeamWorksharing::new(sleepers, table, &table.root.slots);
            init(&raw mut (*this).worksharing, worksharing);
            &*this
        };
        if !team.add_member() {
            // SAFETY: nothing else has seen it, and it has allocated no more than the room for members.
            unsafe {
                team.table.members.clear(state);
                state.unbox(allocation);
            }
            return None;
        }
        Some(team)
    }

    /// Ends the workers, and frees the team with all that its members keep.
    ///
    /// # Safety
    ///
    /// No region is under way in it, it is in no list, and no thread's pointer is to its primary member.
    #[cold]
    pub(super) unsafe fn destroy(&'static self, ending: Ending) {
        let state = self.runtime.state;
        // A recursive program leaves a long chain of serial teams, so this is a loop.
        let mut doomed = Some(self);
        self.next.set(None);
        while let Some(team) = doomed {
            doomed = team.next.get();
            // SAFETY: a team that a member keeps is idle too, and only that member refers to it. Once the
            // workers have left the pool, no other thread uses the members.
            unsafe {
                team.pool.shut_down(ending);
                team.tasks.end_region();
                for member in (0..team.capacity()).map(|index| team.member(index)) {
                    let idle = core::iter::from_fn(|| member.own_thread.take_idle_team());
                    for kept in idle.chain(member.serial.get()) {
                        kept.next.set(doomed.replace(kept));
                    }
                    member.tasking.free();
                    member.own_thread.attachment.free(state);
                }
                team.worksharing.reset();
                team.table.members.clear(state);
                state.unbox(team.allocation);
            }
        }
    }

    /// Adds a member, unless there is no memory. No region is under way.
    pub(super) fn add_member(&'static self) -> bool {
        let index = self.capacity();
        // SAFETY: the table keeps the member at that address. Entering a region begins its tasking.
        let make = |address| unsafe { Member::new(address, self, index) };
        self.table.members.push(self.runtime.state, make).is_some()
    }

    /// How many members it has, in the present region or not.
    pub(super) fn capacity(&self) -> u32 {
        self.table.members.count()
    }

    #[inline(always)]
    pub(super) fn member(&self, index: u32) -> &Member {
        self.table.get(index)
    }

    #[inline(always)]
    pub(super) fn primary(&self) -> &Member {
        // SAFETY: `create` returns no team without it.
        unsafe { self.table.members.get(0) }
    }

    /// The members of the present or last region.
    pub(crate) fn members(&self) -> impl Iterator<Item = &Member> {
        (0..self.sleepers.size()).map(|index| self.member(index))
    }

    /// Puts the members back in step, after a region that they may have left at different points.
    #[cold]
    pub(super) fn recover(&self) {
        self.tasks.reset();
        // SAFETY: both callers have ended the region. Members that sat it out follow the primary as they
        // are taken back in, and the others do so here.
        unsafe { self.worksharing.reset() };
        self.primary().barrier.advance();
        for member in self.members() {
            member.barrier.follow(&self.primary().barrier);
            member.barrier.reset();
            member.worksharing.follow(None);
        }
    }
}
