//! What a tool sees of threads, regions and tasks.
//!
//! Views refer to each other with `'static` references, as the runtime's own records do. A region's lasts
//! until it has ended, and a task's until it is complete. A task that has started keeps those below it on
//! its thread's stack, its region, and the task that encountered that.

use core::cell::Cell;

use bomp_backend::__private::sync::{Relaxed, StaticU32};
use bomp_backend::{Lock, State};

use super::kinds::Work;

/// The bits of a number that count a thread's own regions and tasks. The thread's number is above them.
const SERIAL_BITS: u32 = 36;

/// It takes no room in a runtime that cannot be observed, not even for alignment, as an empty array would.
#[derive(Default)]
pub(crate) struct Optional<T>(
    #[cfg(feature = "events")] T,
    #[cfg(not(feature = "events"))] core::marker::PhantomData<T>,
);

impl<T> core::ops::Deref for Optional<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        #[cfg(feature = "events")]
        return &self.0;
        #[cfg(not(feature = "events"))]
        unreachable!("only a runtime with events is observed")
    }
}

bitflags::bitflags! {
    /// Facts about a task.
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub struct Traits: u16 {
        /// It is an initial task.
        const INITIAL = 1;
        /// It is an implicit task of a parallel region.
        const IMPLICIT = 1 << 1;
        /// It stands for a `taskwait` with dependences, and has no body.
        const TASKWAIT = 1 << 2;
        /// Its parent waits while it runs.
        const UNDEFERRED = 1 << 3;
        /// `untied`.
        const UNTIED = 1 << 4;
        /// `final`.
        const FINAL = 1 << 5;
        /// `mergeable`.
        const MERGEABLE = 1 << 6;
        /// `detach`.
        const DETACHED = 1 << 7;
        /// It is a part of a `taskloop`.
        const CHUNK = 1 << 8;
        /// Its body has been reported, so its record now only waits for its event.
        const REPORTED = 1 << 9;
        /// It is in a `taskyield`.
        const YIELDING = 1 << 10;
    }
}

/// A call from the program into the runtime.
#[derive(Clone, Copy, Debug, Default)]
pub struct Caller {
    /// Where it returns to, or zero.
    pub address: usize,
    /// The stack pointer as it was made.
    pub frame: usize,
}

/// Only its own thread uses it.
#[derive(Default)]
pub struct ThreadView {
    /// The running task. An idle worker has none.
    pub task: Cell<Option<&'static TaskView>>,
    /// Whether the runtime did not start the thread.
    pub is_initial: Cell<bool>,
    /// The tool's own, which are zero at first.
    pub words: [Cell<u64>; 3],
    last_id: Cell<u64>,
}

impl ThreadView {
    /// A number from one that no other thread has.
    pub fn number(&self) -> u32 {
        (self.last_id.get() >> SERIAL_BITS) as u32
    }

    /// A number that nothing else has. It is never zero.
    pub fn new_id(&self) -> u64 {
        self.last_id.set(self.last_id.get() + 1);
        self.last_id.get()
    }

    #[cold]
    pub(super) fn prepare(&self, is_initial: bool) {
        /// It guards no data.
        static THREADS: StaticU32 = StaticU32::new(1);
        self.task.set(None);
        self.is_initial.set(is_initial);
        self.words.iter().for_each(|word| word.set(0));
        self.last_id.set(u64::from(THREADS.fetch_add(1, Relaxed)) << SERIAL_BITS);
    }

    /// Makes a task the running one. `exit_frame` is in the runtime's frame that calls its body.
    pub(crate) fn push(&self, task: &'static TaskView, index: u32, exit_frame: usize) {
        task.index.set(index);
        task.exit_frame.set(exit_frame);
        task.below.set(self.task.replace(Some(task)));
    }

    /// Goes back to the task that the running one suspended.
    pub(crate) fn pop(&self) {
        self.task.set(self.task.get().and_then(|task| task.below.get()));
    }

    /// The running task's latest call.
    pub fn caller(&self) -> Caller {
        self.task.get().map(|task| task.caller.get()).unwrap_or_default()
    }

    /// The worksharing construct that the running task has begun, and not ended.
    pub fn work(&self) -> Option<Work> {
        Some(self.task.get()?.work.get()?.0)
    }
}

/// A parallel region, a league, or the region that is implied around an initial task. The thread that
/// encounters it sets the cells before any other sees it.
#[derive(Default)]
#[repr(C)]
pub struct RegionView {
    /// The tool's own, which is zero at first.
    pub word: Cell<u64>,
    /// A number that nothing else has.
    pub id: Cell<u64>,
    /// The address of its code, or zero if the program calls that itself.
    pub code: Cell<usize>,
    /// The construct's address in the program.
    pub address: Cell<usize>,
    /// An address in the frame that calls the primary thread's body.
    pub(crate) exit_frame: Cell<usize>,
    /// The task that encountered it.
    pub outer: Cell<Option<&'static TaskView>>,
    /// Its threads or teams: as it begins, those that are asked for.
    pub size: Cell<u32>,
    /// What it stands for.
    pub kind: Cell<RegionKind>,
}

/// What a [`RegionView`] stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum RegionKind {
    /// A parallel region, or an implied one.
    #[default]
    Parallel,
    /// A league.
    League,
    /// The runtime's own region, whose threads run the teams of a league side by side.
    Internal,
}

impl RegionView {
    /// Makes it a new region, which the thread's running task encounters.
    pub(crate) fn prepare(&self, thread: &ThreadView, code: usize, size: u32) {
        self.word.set(0);
        self.id.set(thread.new_id());
        self.code.set(code);
        self.address.set(thread.caller().address);
        self.outer.set(thread.task.get());
        self.size.set(size);
        self.kind.set(RegionKind::Parallel);
    }
}

/// Its parent sets the cells until it is submitted, and then the thread that runs it.
#[derive(Default)]
#[repr(C)]
pub struct TaskView {
    /// The tool's own, which are zero at first.
    pub words: [Cell<u64>; 7],
    /// A number that nothing else has.
    pub id: Cell<u64>,
    /// That of the task which made it.
    pub parent: Cell<u64>,
    /// For a part of a `taskloop`: the first iteration's value, and how many there are.
    pub chunk: Cell<(u64, u64)>,
    pub(super) work: Cell<Option<(Work, u64, usize)>>,
    /// Its region.
    pub region: Cell<Option<&'static RegionView>>,
    /// The task that its thread has suspended for it.
    pub below: Cell<Option<&'static TaskView>>,
    /// Its latest call.
    pub caller: Cell<Caller>,
    /// The address of its code.
    pub code: Cell<usize>,
    /// An address in the frame that calls its body.
    pub exit_frame: Cell<usize>,
    /// The address of the group that it is in, or zero.
    pub group: Cell<usize>,
    /// The bytes of its data, which for an explicit task follow the view.
    pub size: Cell<usize>,
    /// The number of its thread in the team.
    pub index: Cell<u32>,
    /// How many barriers of its region came before it was made, or for an implicit task, before its latest.
    pub epoch: Cell<u32>,
    /// Facts about it.
    pub traits: Cell<Traits>,
    /// If it is detached: whether its body has ended or its event has come. The lock guards this.
    is_half_done: Cell<bool>,
    lock: Lock,
}

impl TaskView {
    /// Whether it has a trait.
    pub fn is(&self, traits: Traits) -> bool {
        self.traits.get().intersects(traits)
    }

    /// Gives it traits.
    pub fn add(&self, traits: Traits) {
        self.traits.set(self.traits.get() | traits);
    }

    /// Makes it a part of a `taskloop`.
    pub fn set_chunk(&self, first: u64, iterations: u64) {
        self.add(Traits::CHUNK);
        self.chunk.set((first, iterations));
    }

    /// Makes it a new implicit or initial task.
    pub(crate) fn prepare(&self, id: u64, region: &'static RegionView, traits: Traits) {
        self.words.iter().for_each(|word| word.set(0));
        self.id.set(id);
        self.region.set(Some(region));
        self.caller.take();
        self.code.set(region.code.get());
        self.epoch.set(0);
        self.traits.set(traits);
    }

    /// Reports the end of a detached task's body, or its event. `report` is told whether the other came first.
    /// The two never overlap, as a tool frees what it has for the task at the second.
    pub(crate) fn finish_half(&self, state: &State, report: impl FnOnce(bool)) {
        let _guard = self.lock.lock(state);
        report(self.is_half_done.replace(true));
    }
}
