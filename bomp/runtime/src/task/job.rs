//! A task that has not yet run: what its maker hands to the thread that will run it.
//!
//! A plain job is a header and the task's data, which for most tasks is one cache line. Any other
//! has an [`Extra`] after the header, then control variables if it has its own, then its edges.

use core::alloc::Layout;
use core::ffi::c_void;
use core::ptr::NonNull;

use super::depend::Edge;
use super::frame::{Frame, Link};
use super::group::Group;
use super::stock::{Class, GRAIN};
use crate::member::Member;
use crate::reference::Ref;
use crate::region::Body;
use crate::sync::{AtomicU32, Cell};
use crate::team::{Controls, Team};

bitflags::bitflags! {
    /// Facts about a job. In a frame, the first four are what its children will have.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub(super) struct Flags: u8 {
        /// It is counted by a task group that its parent began, and not by the parent.
        const IN_GROUP = 1;
        const FINAL = 1 << 1;
        /// Its control variables are not the team's.
        const OWN_CONTROLS = 1 << 2;
        /// Cancellation is enabled.
        const CANCELLABLE = 1 << 3;
        const EXTRA = 1 << 4;
        /// It runs even if cancelled: it has objects to destroy, or an event to fulfil.
        const KEPT = 1 << 5;
        const DETACHED = 1 << 6;
        /// Its maker waits for its dependences, and then runs it.
        const AWAITED = 1 << 7;
    }
}

/// It is freed when the task is complete.
pub(crate) struct Job {
    pub(super) body: Body,
    pub(super) parent: Ref<Frame>,
    pub(super) group: Option<Ref<Group>>,
    pub(super) depth: u32,
    /// The member that made it, and that runs its parent.
    pub(super) home: u16,
    pub(super) flags: Flags,
    /// `None` if it is too large for the stock.
    pub(super) class: Option<Class>,
}

/// Where a plain job's data starts, and the most that it can be aligned.
pub(super) const HEADER: usize = size_of::<Job>().next_power_of_two();

pub(super) struct Extra {
    /// The next job in the backlog.
    pub(super) next: Cell<Option<Ref<Job>>>,
    pub(super) team: Ref<Team>,
    size: usize,
    data_offset: u32,
    /// Edges in use.
    pub(super) edges: Cell<u32>,
    /// Dependences that are not yet met.
    pub(super) blockers: AtomicU32,
    /// Of a detached task: how many of its body and its event are to come.
    pub(super) unfinished: AtomicU32,
    align_log: u8,
    /// Which of the backlog's lists it goes in.
    pub(super) rank: u8,
    /// Whether it is in the backlog only to be completed.
    pub(super) has_run: Cell<bool>,
}

/// The shape of a job that is not plain.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    layout: Layout,
    data_offset: u32,
}

impl Shape {
    pub(super) fn new(flags: Flags, edges: usize, data: Layout) -> Option<Self> {
        let front = edges.checked_mul(size_of::<Edge>())?.checked_add(edges_offset(flags))?;
        let (layout, offset) = Layout::from_size_align(front, GRAIN).ok()?.extend(data).ok()?;
        Some(Self { layout, data_offset: offset.try_into().ok()? })
    }
}

const CONTROLS_OFFSET: usize = HEADER + size_of::<Extra>();

fn edges_offset(flags: Flags) -> usize {
    CONTROLS_OFFSET + if flags.contains(Flags::OWN_CONTROLS) { size_of::<Controls>() } else { 0 }
}

/// The class of a plain job with this data, if it can be one.
#[inline(always)]
pub(super) fn plain_class(size: usize, align: usize) -> Option<Class> {
    (size <= Class::LARGEST - HEADER && align <= HEADER).then(|| Class::holding(HEADER + size))
}

impl Ref<Job> {
    #[inline(always)]
    fn at<T>(self, offset: usize) -> NonNull<T> {
        // SAFETY: callers give offsets that are within the job's block.
        unsafe { self.pointer().byte_add(offset).cast() }
    }

    #[inline(always)]
    pub(super) fn extra(&self) -> Option<&Extra> {
        // SAFETY: the flag says that there is one.
        self.flags.contains(Flags::EXTRA).then(|| unsafe { self.at(HEADER).as_ref() })
    }

    #[inline(always)]
    pub(super) fn data(self) -> *mut c_void {
        self.at(self.extra().map_or(HEADER, |extra| extra.data_offset as usize)).as_ptr()
    }

    #[inline(always)]
    pub(super) fn controls(self) -> Option<Controls> {
        // SAFETY: the flag says that they are there.
        self.flags.contains(Flags::OWN_CONTROLS).then(|| unsafe { self.at(CONTROLS_OFFSET).read() })
    }

    /// The place of one of the edges that the job has room for.
    pub(super) fn edge(self, index: u32) -> NonNull<Edge> {
        self.at(edges_offset(self.flags) + index as usize * size_of::<Edge>())
    }

    #[inline(always)]
    pub(super) fn link(self) -> Link {
        let in_group = self.flags.contains(Flags::IN_GROUP);
        Link { parent: self.parent, group: self.group.filter(|_| in_group), home: self.home }
    }
}

impl Member {
    /// Makes a job of the running task in `block`. Its data is still to be written.
    ///
    /// # Safety
    ///
    /// The block is unused, and is of this member's `class`.
    #[inline(always)]
    pub(super) unsafe fn place_job(
        &self,
        block: NonNull<u8>,
        class: Option<Class>,
        body: Body,
        flags: Flags,
    ) -> Ref<Job> {
        let parent = self.frame.get();
        let (group, depth) = (parent.group.get(), parent.depth.saturating_add(1));
        let home = self.index as u16;
        // SAFETY: the caller's promise.
        unsafe { Ref::place(block, Job { body, parent, group, depth, home, flags, class }) }
    }

    /// Makes a job that is not plain, unless there is no memory.
    pub(super) fn make_job(
        &self,
        shape: Shape,
        body: Body,
        flags: Flags,
        rank: u8,
    ) -> Option<Ref<Job>> {
        let Shape { layout, data_offset } = shape;
        let fits = layout.size() <= Class::LARGEST && layout.align() == GRAIN;
        let class = fits.then(|| Class::holding(layout.size()));
        let block = match class {
            Some(class) => self.stock.take(self.state, class),
            None => self.state.alloc(layout),
        }?;
        let extra = Extra {
            next: Cell::new(None),
            team: self.team,
            size: layout.size(),
            data_offset,
            edges: Cell::new(0),
            blockers: AtomicU32::new(0),
            unfinished: AtomicU32::new(2),
            align_log: layout.align().ilog2() as u8,
            rank,
            has_run: Cell::new(false),
        };
        // SAFETY: the block is fresh, and the shape has room for all this.
        unsafe {
            let job = self.place_job(block, class, body, flags | Flags::EXTRA);
            job.at(HEADER).write(extra);
            if flags.contains(Flags::OWN_CONTROLS) {
                job.at(CONTROLS_OFFSET).write(self.controls());
            }
            Some(job)
        }
    }

    /// # Safety
    ///
    /// The job is not used again.
    #[inline]
    pub(super) unsafe fn free_job(&self, job: Ref<Job>) {
        let block = job.pointer().cast();
        // SAFETY: it is given back as it was allocated.
        unsafe {
            match (job.class, job.extra()) {
                (Some(class), _) => self.release(block, class, job.home),
                (None, extra) => {
                    let Extra { size, align_log, .. } = *extra.unwrap_unchecked();
                    self.state.free(block, Layout::from_size_align_unchecked(size, 1 << align_log));
                }
            }
        }
    }
}
