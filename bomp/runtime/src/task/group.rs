//! Task groups.

use super::count::Count;
use super::job::Flags;
use super::reduction::Reductions;
use super::stock::Class;
use crate::member::Member;
use crate::reference::Ref;
use crate::share::Attachment;
use crate::sync::{Acquire, AtomicBool, Cell, Release};

/// It belongs to the task that began it, and outlasts every task in it.
pub(crate) struct Group {
    pub(super) families: Count,
    pub(super) outer: Option<Ref<Group>>,
    /// Whether the same task began the outer group.
    shares_task: bool,
    is_cancelled: AtomicBool,
    pub(super) reductions: Cell<Option<Reductions>>,
    /// The memory of a worksharing construct's reductions. Such a group is not the program's own.
    pub(super) attachment: Cell<Option<Ref<Attachment>>>,
}

/// A group and those around it, from the innermost.
pub(super) fn enclosing(group: Option<Ref<Group>>) -> impl Iterator<Item = Ref<Group>> {
    core::iter::successors(group, |group| group.outer)
}

impl Member {
    /// Begins a task group.
    #[inline]
    pub fn start_group(&self) {
        let frame = self.own_frame();
        let group = Group {
            families: Count::default(),
            outer: frame.group.get(),
            shares_task: frame.flags.get().contains(Flags::IN_GROUP),
            is_cancelled: AtomicBool::new(false),
            reductions: Cell::new(None),
            attachment: Cell::new(None),
        };
        // SAFETY: the block is fresh, and `end_group` frees it after the group's last task.
        frame.group.set(Some(unsafe { Ref::place(self.demand(Class::of::<Group>()), group) }));
        frame.set_flag(Flags::IN_GROUP, true);
    }

    /// Waits for the tasks of the last group that the running task began, and for their descendants.
    #[inline]
    pub fn end_group(&self) {
        let frame = self.frame.get();
        let Some(group) = self.link_here().group else { return };
        if group.families.outstanding() != 0 {
            self.await_count(&group.families);
        }
        frame.group.set(group.outer);
        frame.set_flag(Flags::IN_GROUP, group.shares_task);
        if let Some(attachment) = group.attachment.get() {
            self.give_up(attachment);
        }
        // SAFETY: its tasks are complete, and it came from this member's stock.
        unsafe { self.stock.put(group.pointer().cast(), Class::of::<Group>()) };
    }

    /// Whether the implicit task has no incomplete descendant, in any of its groups or outside them.
    pub(crate) fn has_no_descendants(&self) -> bool {
        let frame = &*self.implicit;
        frame.families.outstanding() == 0
            && enclosing(frame.group.get()).all(|group| group.families.outstanding() == 0)
    }

    pub(crate) fn cancel_group(&self) {
        let mut groups = enclosing(self.frame.get().group.get());
        if let Some(group) = groups.find(|group| group.attachment.get().is_none()) {
            group.is_cancelled.store(true, Release);
        }
    }

    /// Whether tasks of this group have been cancelled.
    pub(crate) fn is_discarded(&self, group: Option<Ref<Group>>) -> bool {
        // Acquire pairs with the stores that cancel.
        self.team.cancelled.load(Acquire) != 0
            || enclosing(group).any(|group| group.is_cancelled.load(Acquire))
    }
}
