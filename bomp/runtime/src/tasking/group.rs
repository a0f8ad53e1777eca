//! The record of a task group.
//!
//! It belongs to the task that began it, which waits for it, so it outlasts every task in it. That
//! task is in the outer group if there is one, so a group's outer groups outlast it too.

use core::ptr::NonNull;

use bomp_backend::__private::sync::{AtomicBool, Cell};

use super::count::Count;
use crate::events::internally;

type Find = unsafe fn(NonNull<()>, usize, u32) -> Option<(usize, usize)>;

/// How a front end lays out the reductions of a construct.
#[derive(Debug)]
pub struct ReductionOps {
    /// Gives a description private copies for so many threads.
    pub allocate: unsafe fn(NonNull<()>, u32),
    /// Given a description, the address of a variable or of any thread's copy, and a thread's number:
    /// the addresses of that thread's copy and of the variable, if the description has it.
    pub find: Find,
}

/// A front end's description of the task reductions of one construct.
#[derive(Clone, Copy, Debug)]
pub struct Reductions {
    description: NonNull<()>,
    ops: &'static ReductionOps,
}

impl PartialEq for Reductions {
    fn eq(&self, other: &Self) -> bool {
        self.description == other.description && core::ptr::eq(self.ops, other.ops)
    }
}

impl Reductions {
    /// # Safety
    ///
    /// Until its construct ends, any thread of the team may call `ops` with the description.
    pub unsafe fn new(description: NonNull<()>, ops: &'static ReductionOps) -> Self {
        Self { description, ops }
    }

    /// What it was made with.
    pub fn description(self) -> NonNull<()> {
        self.description
    }

    pub(crate) fn allocate(self, threads: u32) {
        // SAFETY: `new` requires that, and a description is reachable only during its construct.
        internally(|| unsafe { (self.ops.allocate)(self.description, threads) });
    }

    pub(crate) fn find(self, address: usize, thread: u32) -> Option<(usize, usize)> {
        // SAFETY: `new` requires that, and a description is reachable only during its construct.
        unsafe { (self.ops.find)(self.description, address, thread) }
    }
}

pub(super) struct Group {
    /// The children of its task that it has, each until all their descendants are complete too.
    pub(super) subtrees: Count,
    outer: Option<NonNull<Group>>,
    /// The nearest outer group that has reductions.
    reducing: Option<NonNull<Group>>,
    /// Whether the same task began the outer group.
    pub(super) shares_task: bool,
    /// Whether the runtime began it, and not the program. `cancel taskgroup` passes over it.
    pub(super) is_implicit: bool,
    /// Whether the wait at its end never runs a task that it is not known to need.
    pub(super) is_strict: Cell<bool>,
    pub(super) is_cancelled: AtomicBool,
    /// Whether a child in it was blocked when it was made. Only its task uses this.
    pub(super) has_dependences: Cell<bool>,
    /// Set before it has any task or inner group.
    pub(super) reductions: Cell<Option<Reductions>>,
}

impl Group {
    /// # Safety
    ///
    /// The outer group outlasts it.
    #[inline]
    pub(super) unsafe fn new(outer: Option<&Self>, shares_task: bool, is_implicit: bool) -> Self {
        Self {
            subtrees: Count::default(),
            outer: outer.map(NonNull::from),
            reducing: outer.and_then(|outer| outer.nearest_reducing()).map(NonNull::from),
            shares_task,
            is_implicit,
            is_strict: Cell::new(false),
            is_cancelled: AtomicBool::new(false),
            has_dependences: Cell::new(false),
            reductions: Cell::new(None),
        }
    }

    #[inline]
    pub(super) fn outer(&self) -> Option<&Self> {
        // SAFETY: `new` requires that it outlasts this one.
        self.outer.map(|outer| unsafe { outer.as_ref() })
    }

    /// This group and those around it, from the innermost.
    pub(super) fn and_outer(&self) -> impl Iterator<Item = &Self> {
        core::iter::successors(Some(self), |group| group.outer())
    }

    fn outer_reducing(&self) -> Option<&Self> {
        // SAFETY: it is one of the outer groups, each of which outlasts this one.
        self.reducing.map(|outer| unsafe { outer.as_ref() })
    }

    #[inline]
    fn nearest_reducing(&self) -> Option<&Self> {
        self.reductions.get().map(|_| self).or_else(|| self.outer_reducing())
    }

    /// The reductions of this group and those around it, from the innermost.
    pub(super) fn all_reductions(&self) -> impl Iterator<Item = Reductions> {
        let groups = core::iter::successors(Some(self), |group| group.outer_reducing());
        groups.filter_map(|group| group.reductions.get())
    }
}
