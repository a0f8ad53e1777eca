//! Dependences among sibling tasks.
//!
//! The tasks that name one address fall into *phases*: a writer alone, or a run of tasks that may
//! overlap. A phase counts its incomplete tasks, and one more while it is the address's latest.
//! Whoever brings the count to zero opens the next phase's gate, at which that phase's tasks wait.
//!
//! Only the parent uses the table of latest phases, so there is no lock, and a task that has
//! completed leaves nothing behind however many read the same address.

mod table;

use core::ptr::{self, NonNull};

pub(super) use table::Table;

use super::frame::Frame;
use super::job::{Flags, Job};
use super::stock::Class;
use crate::member::Member;
use crate::reference::Ref;
use crate::sync::{AcqRel, Acquire, AtomicPtr, AtomicUsize, Cell, Relaxed, Release, SeqCst};

/// The address that stands for `omp_all_memory`.
const ALL_MEMORY: usize = 0;

/// How a task uses an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// `in`.
    Read,
    /// `out`, `inout`, and `mutexinoutset`, for which the order of creation is one that is allowed.
    Write,
    /// `inoutset`.
    Set,
}

/// A task's `depend` clauses.
pub trait Dependences {
    /// How many there are.
    fn count(&self) -> usize;

    /// One of them. Address zero, when written, is all memory.
    fn get(&self, index: usize) -> (usize, Access);

    /// Whether one is on all memory.
    fn covers_all_memory(&self) -> bool {
        (0..self.count()).any(|index| self.get(index) == (ALL_MEMORY, Access::Write))
    }
}

/// A task's part in one phase. It is stored in the task's job.
pub(super) struct Edge {
    phase: Ref<Phase>,
    job: Ref<Job>,
    /// The next edge at the gate.
    next: Cell<*mut Edge>,
}

/// It is freed by whoever brings its count to zero.
struct Phase {
    count: AtomicUsize,
    /// The edges that wait for the phase before, or [`OPEN`].
    gate: AtomicPtr<Edge>,
    next: Cell<Option<Ref<Phase>>>,
    /// How its tasks use the address, and the first of them.
    access: Access,
    first: Ref<Job>,
}

const OPEN: *mut Edge = ptr::dangling_mut();

impl Phase {
    const CLASS: Class = Class::of::<Self>();

    /// For the parent, while it is the latest phase: whether all its tasks are complete.
    fn is_over(&self) -> bool {
        // Acquire pairs with the update in `leave`.
        self.count.load(Acquire) == 1
    }
}

impl Member {
    /// The most edges that a new task with these dependences can need.
    pub(super) fn edges_needed(&self, list: &dyn Dependences) -> usize {
        let table = self.frame.get().table.get();
        let earlier = table.filter(|table| !table.has_all_memory.get() && list.covers_all_memory());
        let extra = table.is_some_and(|table| table.has_all_memory.get());
        list.count() + usize::from(extra) + earlier.map_or(0, |table| table.len())
    }

    /// Enters a new child of the running task in the table, and says whether it is ready.
    ///
    /// # Safety
    ///
    /// The job has room for the edges that are needed, and nobody else has seen it.
    pub(super) unsafe fn add_dependences(&self, job: Ref<Job>, list: &dyn Dependences) -> bool {
        let Some(extra) = job.extra() else { return true };
        let table = self.table();
        // Until the true number is known, a surplus keeps the job from being released.
        const SURPLUS: u32 = u32::MAX / 2;
        extra.blockers.store(SURPLUS, Relaxed);
        let mut blockers = 0;
        let mut join = |latest: &mut Option<Ref<Phase>>, access| {
            // SAFETY: the caller's promise.
            blockers += u32::from(unsafe { self.join_phase(latest, job, access) });
        };
        if list.covers_all_memory() {
            // Later tasks all read this address. Those before the first such task did not.
            if !table.has_all_memory.replace(true) {
                table.for_each(&mut |latest| join(latest, Access::Write));
            }
            table.update(self, ALL_MEMORY, |latest| join(latest, Access::Write));
        } else {
            if table.has_all_memory.get() {
                table.update(self, ALL_MEMORY, |latest| join(latest, Access::Read));
            }
            // A task that uses an address in two ways is its writer, or it would wait for itself.
            // So writes go first, and the address's other uses then find the task's own phase.
            let all = || (0..list.count()).map(|index| list.get(index));
            let writes = |(address, access)| {
                access == Access::Write
                    || access == Access::Set && all().any(|other| other == (address, Access::Read))
            };
            let mut others = 0;
            for dependence in all() {
                if writes(dependence) {
                    table.update(self, dependence.0, |latest| join(latest, Access::Write));
                } else {
                    others += 1;
                }
            }
            for (address, access) in all().filter(|&other| !writes(other)).take(others) {
                table.update(self, address, |latest| join(latest, access));
            }
        }
        table.sweep_if_due(self);
        let surplus = SURPLUS - blockers;
        blockers == 0 || extra.blockers.fetch_sub(surplus, AcqRel) == surplus
    }

    /// Adds a job to the latest phase of an address, or to a new one. Returns true if it must wait.
    ///
    /// # Safety
    ///
    /// The job has room for another edge.
    #[inline]
    unsafe fn join_phase(
        &self,
        latest: &mut Option<Ref<Phase>>,
        job: Ref<Job>,
        access: Access,
    ) -> bool {
        let add_edge = |phase: Ref<Phase>| {
            // SAFETY: the caller's promise; a job with edges has an `Extra`.
            unsafe {
                let edges = &job.extra().unwrap_unchecked().edges;
                let place = job.edge(edges.replace(edges.get() + 1));
                Ref::place(place.cast(), Edge { phase, job, next: Cell::new(ptr::null_mut()) })
            }
        };
        let fresh = || Phase {
            count: AtomicUsize::new(2),
            gate: AtomicPtr::new(OPEN),
            next: Cell::new(None),
            access,
            first: job,
        };
        let previous = match *latest {
            Some(phase) if phase.is_over() => {
                // SAFETY: nothing else refers to a phase that is over.
                add_edge(unsafe { Ref::place(phase.pointer().cast(), fresh()) });
                return false;
            }
            Some(phase) if phase.access == Access::Write && phase.first == job => {
                return false;
            }
            Some(phase) if phase.access == access && access != Access::Write => {
                phase.count.fetch_add(1, Relaxed);
                return add_edge(phase).wait_at_gate();
            }
            previous => previous,
        };
        // SAFETY: the block is fresh, and is freed when the count is zero.
        let phase = unsafe { Ref::place(self.demand(Phase::CLASS), fresh()) };
        let edge = add_edge(phase);
        *latest = Some(phase);
        let Some(previous) = previous else { return false };
        phase.gate.store(edge.pointer().as_ptr(), Relaxed);
        previous.next.set(Some(phase));
        let is_over = self.leave(previous, self.index as u16).is_some();
        if is_over {
            phase.gate.store(OPEN, Relaxed);
        }
        !is_over
    }

    /// Takes one from a phase's count. If that was the last, frees it and returns the next phase.
    #[inline]
    fn leave(&self, phase: Ref<Phase>, home: u16) -> Option<Option<Ref<Phase>>> {
        // AcqRel: the last to leave sees what all the others did, and the parent's `next`.
        (phase.count.fetch_sub(1, AcqRel) == 1).then(|| {
            let next = phase.next.get();
            // SAFETY: the count is zero, and phases come from the stock of the parent's member.
            unsafe { self.release(phase.pointer().cast(), Phase::CLASS, home) };
            next
        })
    }

    /// Lets go the tasks that waited only for this one. Returns one of them, and queues the rest.
    ///
    /// # Safety
    ///
    /// The job is complete.
    #[inline]
    pub(super) unsafe fn release_dependents(&self, job: Ref<Job>) -> Option<Ref<Job>> {
        let mut ready = None;
        for index in 0..job.extra()?.edges.get() {
            // SAFETY: `join_phase` wrote the edge.
            let phase = unsafe { job.edge(index).as_ref() }.phase;
            let Some(Some(next)) = self.leave(phase, job.home) else { continue };
            // Acquire pairs with the Release in `wait_at_gate`, and Release with its Acquire.
            let mut waiting = next.gate.swap(OPEN, AcqRel);
            // SAFETY: a job that waits at a gate is not freed until it has been let through.
            while let Some(edge) = unsafe { Ref::from_raw(waiting) } {
                waiting = edge.next.get();
                if let Some(earlier) = self.unblock(edge.job).and_then(|job| ready.replace(job)) {
                    self.queue(earlier);
                }
            }
        }
        // One with a priority has to take its turn.
        match ready {
            Some(job) if job.extra()?.rank != 0 => self.queue(job),
            _ => return ready,
        }
        None
    }

    /// Meets one of a job's dependences. Returns the job if it is now the caller's to run.
    #[inline]
    fn unblock(&self, job: Ref<Job>) -> Option<Ref<Job>> {
        let (is_awaited, home) = (job.flags.contains(Flags::AWAITED), u32::from(job.home));
        if job.extra()?.blockers.fetch_sub(1, SeqCst) != 1 {
            return None;
        }
        if is_awaited && self.team.has_sleepers() {
            self.team.ring(home..home + 1);
        }
        (!is_awaited).then_some(job)
    }

    /// Drops the table of a task that makes no more children, or whose children are all complete.
    #[inline(always)]
    pub(super) fn forget_dependences(&self, frame: &Frame) {
        if let Some(table) = frame.table.get() {
            frame.table.set(None);
            // SAFETY: the frame no longer refers to it.
            unsafe { Table::free(table, self) };
        }
    }

    #[inline]
    fn table(&self) -> Ref<Table> {
        let frame = self.frame.get();
        let table = frame.table.get().unwrap_or_else(|| Table::new(self));
        frame.table.set(Some(table));
        table
    }
}

impl Ref<Edge> {
    /// Queues the edge at its phase's gate, unless that is open.
    fn wait_at_gate(self) -> bool {
        let queue = |first: *mut Edge| {
            self.next.set(first);
            (first != OPEN).then_some(NonNull::as_ptr(self.pointer()))
        };
        self.phase.gate.fetch_update(Release, Acquire, queue).is_ok()
    }
}
