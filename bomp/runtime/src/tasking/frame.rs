//! The record of a task that has begun, to which its children refer.
//!
//! Tasks are tied, so a frame belongs to one member, its *home*. It counts its incomplete children,
//! for `taskwait`, and apart from them its *subtrees*: the children with any incomplete descendant.
//!
//! A frame is *open* while its task's body runs. If it has subtrees when that ends, it is *closed*: it
//! stays, and whoever completes the last frees it and takes one subtree off its own parent. So a
//! task's parent always exists, and only siblings share a counter.

use core::mem::MaybeUninit;
use core::ptr::NonNull;

use bomp_backend::__private::sync::{AtomicBool, Cell, Relaxed};

use super::count::Count;
use super::depend::Table;
use super::group::Group;
use crate::controls::Controls;

bitflags::bitflags! {
    /// Facts about a task. In a frame, the first four are what its children will have.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub(super) struct Flags: u8 {
        /// Its subtree is counted by a task group that its parent began, and not by the parent.
        const IN_GROUP = 1;
        const FINAL = 1 << 1;
        /// Its control variables are not the team's.
        const OWN_CONTROLS = 1 << 2;
        /// Cancellation is enabled, or the runtime is observed. Either keeps it from the quick paths.
        const CHECKED = 1 << 3;
        /// Its record has more than a header and data.
        const EXTENDED = 1 << 4;
        /// It runs even if cancelled: it has objects to destroy, or an event to fulfil.
        const KEPT = 1 << 5;
        const DETACHED = 1 << 6;
        /// Its record has room for a priority.
        const RANKED = 1 << 7;
    }
}

/// Where a task is counted. The frame and the group last while its subtree is counted there, and
/// while the frame is open.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Parent {
    pub(super) frame: NonNull<Frame>,
    /// The group that counts the subtree in the frame's stead.
    pub(super) group: Option<NonNull<Group>>,
    pub(super) home: u16,
}

impl Parent {
    /// The frame, and the count of subtrees.
    ///
    /// # Safety
    ///
    /// They last for `'a`.
    #[inline(always)]
    pub(super) unsafe fn get<'a>(self) -> (&'a Frame, &'a Count) {
        // SAFETY: both pointers are to records that the caller keeps alive.
        let (frame, group) =
            unsafe { (self.frame.as_ref(), self.group.map(|group| group.as_ref())) };
        (frame, group.map_or(&frame.subtrees, |group| &group.subtrees))
    }
}

/// Its home writes the cells. Others use the counts, and read what does not change while it is open.
pub(super) struct Frame {
    /// `None` for an implicit task. It changes only as the frame is closed.
    pub(super) parent: Cell<Option<Parent>>,
    /// The first frame of the run on this stack in which each task is running for its own parent.
    /// `None` if that is this one.
    base: Option<NonNull<Frame>>,
    /// The group that the task is in.
    pub(super) member_of: Option<NonNull<Group>>,
    /// That group, or the last that the task has begun and not ended.
    group: Cell<Option<NonNull<Group>>>,
    pub(super) flags: Cell<Flags>,
    /// The home's own copy of what `subtrees` says.
    pub(super) is_closed: Cell<bool>,
    /// Whether the task is in a `taskwait`. A thief that looks at a child sees no value from before
    /// that child was made, and needs no more, so accesses are relaxed.
    pub(super) is_waiting: AtomicBool,
    pub(super) children: Count,
    pub(super) subtrees: Count,
    /// Where its home's deque ended when the task began. No task that it needs is before that.
    pub(super) mark: Cell<usize>,
    /// The dependences among its children.
    pub(super) table: Cell<Option<NonNull<Table>>>,
    /// Written if the flags say so.
    controls: Cell<MaybeUninit<Controls>>,
}

impl Frame {
    /// # Safety
    ///
    /// The parent and the group last while the frame is open. `below` is the frame of the task that is
    /// suspended for this one, if that is its parent.
    #[inline(always)]
    pub(super) unsafe fn new(
        parent: Option<Parent>,
        below: Option<&Self>,
        flags: Flags,
        group: Option<NonNull<Group>>,
        mark: usize,
    ) -> Self {
        Self {
            parent: Cell::new(parent),
            base: below.map(|below| below.base.unwrap_or(below.into())),
            member_of: group,
            group: Cell::new(group),
            flags: Cell::new(flags & (Flags::FINAL | Flags::CHECKED)),
            is_closed: Cell::new(false),
            is_waiting: AtomicBool::new(false),
            children: Count::default(),
            subtrees: Count::default(),
            mark: Cell::new(mark),
            table: Cell::new(None),
            controls: Cell::new(MaybeUninit::uninit()),
        }
    }

    pub(super) fn implicit(is_checked: bool) -> Self {
        let flags = if is_checked { Flags::CHECKED } else { Flags::empty() };
        // SAFETY: it refers to nothing.
        unsafe { Self::new(None, None, flags, None, 0) }
    }

    /// For its home, while it is open: the group that a new child will be in.
    #[inline(always)]
    pub(super) fn group(&self) -> Option<&Group> {
        // SAFETY: the task is in that group or has begun it, and `set_group` comes before it is freed.
        self.group.get().map(|group| unsafe { group.as_ref() })
    }

    /// The same, if the task itself began it.
    #[inline(always)]
    pub(super) fn own_group(&self) -> Option<&Group> {
        self.group().filter(|_| self.flags.get().contains(Flags::IN_GROUP))
    }

    /// # Safety
    ///
    /// The group lasts until the next call, or until the task ends.
    #[inline(always)]
    pub(super) unsafe fn set_group(&self, group: Option<&Group>, is_own: bool) {
        self.group.set(group.map(NonNull::from));
        self.set_flag(Flags::IN_GROUP, is_own);
    }

    /// For its home, while it is open.
    #[inline(always)]
    pub(super) fn table(&self) -> Option<&Table> {
        // SAFETY: the cell is emptied before the table is destroyed.
        self.table.get().map(|table| unsafe { table.as_ref() })
    }

    /// Where a new child is counted.
    #[inline(always)]
    pub(super) fn as_parent(&self, home: u16) -> Parent {
        Parent { frame: self.into(), group: self.own_group().map(NonNull::from), home }
    }

    #[inline(always)]
    pub(super) fn own_controls(&self) -> Option<Controls> {
        let has_own = self.flags.get().contains(Flags::OWN_CONTROLS);
        // SAFETY: only `set_controls` sets that flag in a frame, and it writes them as it does.
        has_own.then(|| unsafe { self.controls.get().assume_init() })
    }

    #[inline(always)]
    pub(super) fn set_controls(&self, controls: Option<Controls>) {
        self.set_flag(Flags::OWN_CONTROLS, controls.is_some());
        if let Some(controls) = controls {
            self.controls.set(MaybeUninit::new(controls));
        }
    }

    #[inline(always)]
    fn set_flag(&self, flag: Flags, value: bool) {
        let mut flags = self.flags.get();
        flags.set(flag, value);
        self.flags.set(flags);
    }

    /// Given where an incomplete task is counted: if its parent cannot end before it, the base of
    /// that parent, which then cannot either.
    ///
    /// # Safety
    ///
    /// The task stays incomplete for `'a`.
    pub(super) unsafe fn blocked_base<'a>(parent: Parent) -> Option<&'a Self> {
        // SAFETY: the task keeps its parent's frame. If the parent waits for it, that frame is open,
        // and so is each below it on its stack.
        unsafe {
            let frame = parent.frame.as_ref();
            let is_blocked = parent.group.is_some() || frame.is_waiting.load(Relaxed);
            is_blocked.then(|| frame.base.map_or(frame, |base| base.as_ref()))
        }
    }

    /// Given where a subtree is counted: where its parent is, if that has been closed.
    ///
    /// # Safety
    ///
    /// The subtree stays counted while the result is used.
    pub(super) unsafe fn parent_of_closed(parent: Parent) -> Option<Parent> {
        // SAFETY: the subtree keeps its parent's frame. That frame's own parent changes only as it is closed,
        // which is checked to have happened.
        let (frame, count) = unsafe { parent.get() };
        count.is_closed().then(|| frame.parent.get())?
    }
}
