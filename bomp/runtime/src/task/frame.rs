//! A task that has begun: what its children refer to.
//!
//! Tasks are tied, so a frame belongs to one member. It counts its incomplete children, for
//! `taskwait`, and apart from them the children with any incomplete descendant. If the second count
//! is not zero when the task's body ends, the frame is *closed*: it stays, and whoever brings the
//! count to zero frees it and tells its parent. So a task's ancestors always exist, and no counter
//! is shared by more than one family.

use core::mem::MaybeUninit;

use super::count::Count;
use super::depend::Table;
use super::group::Group;
use super::job::Flags;
use super::stock::Class;
use crate::member::Member;
use crate::reference::Ref;
use crate::sync::Cell;
use crate::team::Controls;

/// Where a task is counted.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Link {
    pub(super) parent: Ref<Frame>,
    /// The group that counts the task's family in the parent's stead.
    pub(super) group: Option<Ref<Group>>,
    /// The member that the parent belongs to.
    pub(super) home: u16,
}

impl Link {
    #[inline(always)]
    pub(super) fn families(&self) -> &Count {
        self.group.as_ref().map_or(&self.parent.families, |group| &group.families)
    }
}

pub(crate) struct Frame {
    /// `None` for an implicit task.
    pub(super) link: Option<Link>,
    pub(super) depth: u32,
    pub(super) flags: Cell<Flags>,
    is_closed: Cell<bool>,
    pub(super) children: Count,
    pub(super) families: Count,
    /// The innermost task group.
    pub(crate) group: Cell<Option<Ref<Group>>>,
    /// Where the member's queue ended when the task began. All that is later descends from it.
    pub(crate) mark: Cell<usize>,
    /// The dependences among its children.
    pub(super) table: Cell<Option<Ref<Table>>>,
    /// Written if the flags say so.
    controls: Cell<MaybeUninit<Controls>>,
}

impl Frame {
    pub(super) const CLASS: Class = Class::of::<Self>();

    #[inline(always)]
    pub(super) fn new(
        link: Option<Link>,
        depth: u32,
        flags: Flags,
        group: Option<Ref<Group>>,
        mark: usize,
    ) -> Self {
        Self {
            link,
            depth,
            flags: Cell::new(flags & (Flags::FINAL | Flags::CANCELLABLE)),
            is_closed: Cell::new(false),
            children: Count::default(),
            families: Count::default(),
            group: Cell::new(group),
            mark: Cell::new(mark),
            table: Cell::new(None),
            controls: Cell::new(MaybeUninit::uninit()),
        }
    }

    pub(crate) fn implicit(is_cancellable: bool) -> Self {
        Self::new(
            None,
            0,
            if is_cancellable { Flags::CANCELLABLE } else { Flags::empty() },
            None,
            0,
        )
    }

    #[inline(always)]
    pub(crate) fn own_controls(&self) -> Option<Controls> {
        let has_own = self.flags.get().contains(Flags::OWN_CONTROLS);
        // SAFETY: `set_controls` wrote them as it set the flag.
        has_own.then(|| unsafe { self.controls.get().assume_init() })
    }

    #[inline(always)]
    pub(crate) fn set_controls(&self, controls: Option<Controls>) {
        self.set_flag(Flags::OWN_CONTROLS, controls.is_some());
        if let Some(controls) = controls {
            self.controls.set(MaybeUninit::new(controls));
        }
    }

    #[inline(always)]
    pub(super) fn set_flag(&self, flag: Flags, value: bool) {
        let mut flags = self.flags.get();
        flags.set(flag, value);
        self.flags.set(flags);
    }

    /// Whether `self` is `ancestor` or one of its descendants.
    pub(super) fn descends_from(&self, ancestor: &Self) -> bool {
        let mut frame = self;
        while !core::ptr::eq(frame, ancestor) {
            match &frame.link {
                Some(link) if frame.depth >= ancestor.depth => frame = &link.parent,
                _ => return false,
            }
        }
        true
    }
}

impl Member {
    /// Where a child of the running task is counted.
    #[inline(always)]
    pub(super) fn link_here(&self) -> Link {
        let parent = self.frame.get();
        let in_group = parent.flags.get().contains(Flags::IN_GROUP);
        Link { parent, group: parent.group.get().filter(|_| in_group), home: self.index as u16 }
    }

    /// Takes some children and some families off the counts at `link`.
    ///
    /// # Safety
    ///
    /// They were counted there, and are complete. The caller still holds at least one family.
    #[inline(always)]
    pub(super) unsafe fn settle(&self, link: Link, children: usize, families: usize) {
        if self.is_own(&link) {
            link.parent.children.finish_here(children);
            link.families().finish_here(families);
        } else {
            // SAFETY: the caller's promise.
            unsafe { self.settle_elsewhere(link, children, families) };
        }
    }

    #[inline(always)]
    fn is_own(&self, link: &Link) -> bool {
        u32::from(link.home) == self.index && !link.parent.is_closed.get()
    }

    /// # Safety
    ///
    /// As for `settle`.
    #[inline(never)]
    unsafe fn settle_elsewhere(&self, mut link: Link, children: usize, mut families: usize) {
        if children != 0 {
            link.parent.children.finish(children);
        }
        while families != 0 && link.families().finish(families) {
            // SAFETY: the frame was closed, and this was the last to refer to it.
            link = unsafe { self.free_closed(link) };
            families = 1;
            if self.is_own(&link) {
                return link.families().finish_here(1);
            }
        }
        if self.team.has_sleepers() {
            self.team.ring(link.home.into()..u32::from(link.home) + 1);
        }
    }

    /// Frees the closed frame at `link`, and returns where that was counted.
    ///
    /// # Safety
    ///
    /// Nothing else refers to the frame.
    unsafe fn free_closed(&self, link: Link) -> Link {
        // SAFETY: only explicit tasks are closed, and their frames come from their member's stock.
        unsafe {
            let next = link.parent.link.unwrap_unchecked();
            self.release(link.parent.pointer().cast(), Frame::CLASS, link.home);
            next
        }
    }

    /// Leaves a frame to its descendants, who will take its family off the count at `link`.
    ///
    /// # Safety
    ///
    /// The frame came from this member's stock, its body has ended, and its family is counted.
    #[cold]
    pub(super) unsafe fn close(&self, frame: Ref<Frame>) {
        frame.is_closed.set(true);
        if frame.families.close() {
            // SAFETY: the last descendant finished just now.
            unsafe {
                let own = Link { parent: frame, group: None, home: self.index as u16 };
                self.settle(self.free_closed(own), 0, 1);
            }
        }
    }

    /// Frees the closed ancestors that only a task which is about to begin keeps alive, so that a
    /// chain of tasks in which each makes the next needs little memory. Returns its new link.
    ///
    /// # Safety
    ///
    /// The caller holds that task's family.
    #[cold]
    pub(super) unsafe fn skip_closed(&self, mut link: Link) -> Link {
        while link.group.is_none() && link.parent.families.is_down_to_one() {
            // SAFETY: the one family left is the caller's, which has no other task yet.
            link = unsafe { self.free_closed(link) };
        }
        link
    }
}
