//! Phases: a writer of an address alone, or a run of tasks that may use it together.
//!
//! A phase counts its incomplete tasks, and one more while it is the *latest* of its address. Its
//! tasks wait at its *gate* until the phase before is over. The gate is a list of edges, or [`OPEN`].
//!
//! Whoever brings a count to zero frees that phase, swaps `OPEN` into the next one's gate, and takes
//! one blocker off the task of each edge that it gets. The parent adds an edge with a compare and
//! swap, which fails if the gate is open. So each edge is either let through by that swap, once, or
//! never waits. The next phase is set before the parent gives up its own one of the count, so the
//! last to leave sees it. A phase outlasts the one before, as its tasks cannot complete earlier.

use core::ptr::{self, NonNull};

use bomp_backend::__private::sync::{
    AcqRel, Acquire, AtomicPtr, AtomicU32, AtomicUsize, Cell, Relaxed, Release, SeqCst,
};

use crate::dependences::Access;
use crate::tasking::free_list::{Allocator, Blocks, Class};

const OPEN: *mut Edge = ptr::dangling_mut();
/// In a task's blockers: its parent waits for them to go, and then runs it.
const AWAITED: u32 = 1 << 31;
/// Added to a task's blockers until their true number is known.
const UNCOUNTED: u32 = 1 << 30;

/// A task's part in one phase.
pub(in crate::tasking) struct Edge {
    /// `None` if the task has left the phase for a later one of the same address.
    phase: Cell<Option<NonNull<Phase>>>,
    task: NonNull<Dependent>,
    /// The next edge at the gate.
    next: Cell<*mut Edge>,
}

/// The part of a task that concerns its dependences.
pub(in crate::tasking) struct Dependent {
    /// Gates at which it still waits, and the flags above.
    blockers: AtomicU32,
    len: Cell<u32>,
    edges: Cell<NonNull<Edge>>,
}

/// A task whose last blocker has gone.
pub(in crate::tasking) enum Unblocked {
    /// It is now the caller's.
    Ready(NonNull<Dependent>),
    /// It is its parent's, who may be asleep.
    Awaited,
}

pub(super) struct Phase {
    count: AtomicUsize,
    gate: AtomicPtr<Edge>,
    next: Cell<Option<NonNull<Phase>>>,
    // Only the parent uses the rest.
    access: core::cell::Cell<Access>,
    /// Whether the parent waits for its gate.
    is_awaited: core::cell::Cell<bool>,
    /// The serial numbers of its first and last tasks, and the last one's edge.
    first: u64,
    last: core::cell::Cell<(u64, NonNull<Edge>)>,
}

/// Owns the one that a phase counts for being the latest. Only the parent has it.
pub(super) struct Latest(NonNull<Phase>);

impl Latest {
    fn get(&self) -> &Phase {
        // SAFETY: a phase is freed when its count is zero, and `self` holds one of that.
        unsafe { self.0.as_ref() }
    }

    /// Whether all its tasks are complete.
    pub(super) fn is_over(&self) -> bool {
        // Pairs with the update in `leave`.
        self.get().count.load(Acquire) == 1
    }

    /// Gives up the phase, which has no next. Tasks that are still in it will free it.
    pub(super) fn abandon(self, allocator: &Allocator<'_>) {
        // SAFETY: `self` held one of the count.
        unsafe { leave(self.0, |blocks| allocator.lists.push(blocks)) };
    }
}

/// Takes one from a phase's count. If that was the last, frees it and returns the next phase.
///
/// # Safety
///
/// The caller holds one of the count, and gives it up.
#[inline]
unsafe fn leave(
    phase: NonNull<Phase>,
    release: impl FnOnce(Blocks),
) -> Option<Option<NonNull<Phase>>> {
    // SAFETY: the phase lasts until its count is zero, and is then the last leaver's alone.
    unsafe {
        // The last to leave sees what all the others did, and the parent's `next`.
        (phase.as_ref().count.fetch_sub(1, AcqRel) == 1).then(|| {
            let next = phase.as_ref().next.get();
            release(Blocks::of(phase));
            next
        })
    }
}

/// A task that its parent is adding to phases.
pub(super) struct Joining {
    task: NonNull<Dependent>,
    serial: u64,
    is_awaited: bool,
    room: usize,
    blockers: u32,
}

impl Joining {
    /// # Safety
    ///
    /// The task has room for `room` edges, and has none yet. It stays until it has been
    /// [completed](Dependent::complete). No other task of this parent has had the serial number.
    pub(super) unsafe fn new(
        task: NonNull<Dependent>,
        room: usize,
        serial: u64,
        is_awaited: bool,
    ) -> Self {
        let joining = Self { task, serial, is_awaited, room, blockers: 0 };
        // The update of a gate carries this to whoever opens it.
        joining.task().blockers.store(UNCOUNTED | if is_awaited { AWAITED } else { 0 }, Relaxed);
        joining
    }

    fn task(&self) -> &Dependent {
        // SAFETY: the task stays until it is complete, and cannot run before `finish`.
        unsafe { self.task.as_ref() }
    }

    /// Whether the task is ready. If not, and unless it is awaited, it belongs to its predecessors.
    pub(super) fn finish(self) -> bool {
        let surplus = UNCOUNTED - self.blockers;
        // Pairs both ways with the update in `unblock`.
        self.blockers == 0 || self.task().blockers.fetch_sub(surplus, AcqRel) & !AWAITED == surplus
    }

    fn add_edge(&self, phase: NonNull<Phase>) -> NonNull<Edge> {
        let task = self.task();
        let index = task.len.replace(task.len.get() + 1) as usize;
        assert!(index < self.room);
        let (phase, next) = (Cell::new(Some(phase)), Cell::new(ptr::null_mut()));
        // SAFETY: the index is within the room that `new` was promised.
        unsafe {
            let edge = task.edges.get().add(index);
            edge.write(Edge { phase, task: self.task, next });
            edge
        }
    }

    /// Makes a phase of this task alone, in unused memory.
    fn start_phase(&self, memory: NonNull<Phase>, access: Access) -> Latest {
        let phase = Phase {
            count: AtomicUsize::new(2),
            gate: AtomicPtr::new(OPEN),
            next: Cell::new(None),
            access: access.into(),
            is_awaited: self.is_awaited.into(),
            first: self.serial,
            last: (self.serial, self.add_edge(memory)).into(),
        };
        // SAFETY: both callers give a block of a phase's class that nothing else refers to.
        unsafe { memory.write(phase) };
        Latest(memory)
    }

    /// Adds the task to the latest phase of an address or to a new one, and returns the latest.
    #[inline]
    pub(super) fn join(
        &mut self,
        latest: Option<Latest>,
        mut access: Access,
        allocator: &Allocator<'_>,
    ) -> Latest {
        let fresh = || allocator.allocate(Class::of::<Phase>()).cast();
        let Some(latest) = latest else { return self.start_phase(fresh(), access) };
        if latest.is_over() {
            return self.start_phase(latest.0, access);
        }
        let phase = latest.get();
        let (last, own_edge) = phase.last.get();
        if last == self.serial {
            // A task that uses an address in two ways is its writer, or it would wait for itself.
            if phase.access.get() == access {
                return latest;
            } else if phase.first == self.serial {
                phase.access.set(Access::Write);
                return latest;
            }
            // SAFETY: it is one of this task's edges.
            unsafe { own_edge.as_ref() }.phase.set(None);
            // The one for being the latest keeps this above zero.
            phase.count.fetch_sub(1, Relaxed);
            access = Access::Write;
        } else if phase.access.get() == access && access != Access::Write {
            phase.count.fetch_add(1, Relaxed);
            phase.is_awaited.set(self.is_awaited);
            let edge = self.add_edge(latest.0);
            phase.last.set((self.serial, edge));
            self.blockers += u32::from(wait_at(&phase.gate, edge));
            return latest;
        }

        let next = self.start_phase(fresh(), access);
        // The update in `leave` carries both to whoever leaves last.
        next.get().gate.store(next.get().last.get().1.as_ptr(), Relaxed);
        phase.next.set(Some(next.0));
        // SAFETY: `latest` held one of the count, and is not used again.
        if unsafe { leave(latest.0, |blocks| allocator.lists.push(blocks)) }.is_some() {
            next.get().gate.store(OPEN, Relaxed);
        } else {
            self.blockers += 1;
        }
        next
    }
}

/// Queues a new edge at a gate, unless that is open.
fn wait_at(gate: &AtomicPtr<Edge>, edge: NonNull<Edge>) -> bool {
    let link = |first: *mut Edge| {
        // SAFETY: `add_edge` has just written it, and it is the caller's until the update succeeds.
        unsafe { edge.as_ref() }.next.set(first);
        (first != OPEN).then_some(edge.as_ptr())
    };
    // Pairs both ways with the swap in `complete`.
    gate.fetch_update(Release, Acquire, link).is_ok()
}

impl Dependent {
    /// A task whose edges will be at `edges`.
    pub(in crate::tasking) fn new(edges: NonNull<Edge>) -> Self {
        Self { blockers: AtomicU32::new(0), len: Cell::new(0), edges: Cell::new(edges) }
    }

    pub(in crate::tasking) fn storage(&self) -> &Cell<NonNull<Edge>> {
        &self.edges
    }

    pub(in crate::tasking) fn has_edges(&self) -> bool {
        self.len.get() != 0
    }

    /// For the parent of an awaited task.
    pub(in crate::tasking) fn is_unblocked(&self) -> bool {
        // Pairs with the update in `unblock`.
        self.blockers.load(Acquire) == AWAITED
    }

    fn phases(&self) -> impl Iterator<Item = NonNull<Phase>> {
        let edges = self.edges.get();
        // SAFETY: `add_edge` has written the first `len`.
        (0..self.len.get() as usize)
            .filter_map(move |n| unsafe { edges.add(n).as_ref() }.phase.get())
    }

    /// For the parent of an incomplete task: whether it directly blocks the one that is awaited.
    pub(in crate::tasking) fn blocks_awaited(&self) -> bool {
        // SAFETY: the task keeps its phases, and each of those the next.
        self.phases().any(|phase| unsafe {
            phase.as_ref().next.get().is_some_and(|next| next.as_ref().is_awaited.get())
        })
    }

    /// Leaves the task's phases, and reports each task that waited only for this one.
    ///
    /// # Safety
    ///
    /// The task is complete, and this is called once.
    #[inline]
    pub(in crate::tasking) unsafe fn complete(
        &self,
        release: impl Fn(Blocks),
        mut unblocked: impl FnMut(Unblocked),
    ) {
        for phase in self.phases() {
            // SAFETY: each edge holds one of its phase's count. The next phase's tasks are blocked, so
            // it is there for the swap; and each task is there until its own edge has been read.
            unsafe {
                let Some(Some(next)) = leave(phase, &release) else { continue };
                // Pairs both ways with the update in `wait_at`.
                let mut waiting = next.as_ref().gate.swap(OPEN, AcqRel);
                debug_assert!(waiting != OPEN, "a gate opens once");
                while let Some(edge) = waiting.as_ref() {
                    waiting = edge.next.get();
                    unblock(edge.task).map(&mut unblocked);
                }
            }
        }
    }
}

/// # Safety
///
/// The caller has taken one of the task's edges from a gate.
#[inline]
unsafe fn unblock(task: NonNull<Dependent>) -> Option<Unblocked> {
    // SAFETY: that edge blocks the task until this update. It pairs both ways with the same update
    // by other predecessors, and a look for a sleeping parent may follow.
    match unsafe { task.as_ref() }.blockers.fetch_sub(1, SeqCst) - 1 {
        0 => Some(Unblocked::Ready(task)),
        AWAITED => Some(Unblocked::Awaited),
        _ => None,
    }
}
