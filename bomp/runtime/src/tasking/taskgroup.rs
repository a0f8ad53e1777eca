//! Beginning, ending and cancelling task groups.

use core::ptr::NonNull;

use bomp_backend::__private::sync::Relaxed;

use super::free_list::Blocks;
use super::group::{Group, Reductions};
use super::state::{Tasking, TeamTasks};
use crate::memory::NodeAllocator;

impl Tasking<'_> {
    /// Begins a task group. An implicit one holds the reductions of a worksharing construct.
    #[inline]
    pub(crate) fn begin_group(&self, is_implicit: bool) {
        let frame = self.own_frame();
        // SAFETY: groups end in the reverse order, and `end_group` unlinks this one as it frees it.
        unsafe {
            let group = Group::new(frame.group(), frame.own_group().is_some(), is_implicit);
            let group = self.with_allocator(|allocator| allocator.boxed(group));
            frame.set_group(Some(group.as_ref()), true);
        }
    }

    /// Has the end of the group that has just been begun run only tasks that it needs.
    #[inline]
    pub(crate) fn make_group_strict(&self) {
        self.frame().own_group().inspect(|group| group.is_strict.set(true));
    }

    /// Gives reductions to the group that has just been begun.
    pub(crate) fn set_reductions(&self, reductions: Reductions) {
        self.frame().own_group().inspect(|group| group.reductions.set(Some(reductions)));
    }

    /// Waits for the tasks of the last group that the running task began, and for their descendants.
    /// Returns the group's reductions.
    ///
    /// # Safety
    ///
    /// The running task has called [`begin_group`](Self::begin_group) for it.
    #[inline]
    pub(crate) unsafe fn end_group(&self) -> Option<Reductions> {
        let frame = self.frame();
        let group = frame.own_group()?;
        if group.subtrees.get() != 0 {
            self.wait_for_group(group);
        }
        if group.is_cancelled.load(Relaxed) {
            self.team.cancellations.fetch_sub(1, Relaxed);
        }
        let reductions = group.reductions.get();
        // SAFETY: the outer group outlasts this one. `begin_group` took this one from the free lists,
        // and its tasks are complete.
        unsafe {
            frame.set_group(group.outer(), group.shares_task);
            self.free.push(Blocks::of(NonNull::from(group)));
        }
        reductions
    }

    /// The reductions of the groups that the running task is in, from the innermost.
    pub(crate) fn reductions(&self) -> impl Iterator<Item = Reductions> {
        self.frame().group().into_iter().flat_map(Group::all_reductions)
    }

    // Cancellation carries no data, and a task that misses it merely runs. So it is all relaxed.

    /// Cancels the innermost group of the program's own.
    pub(crate) fn cancel_group(&self) {
        let mut groups = self.frame().group().into_iter().flat_map(Group::and_outer);
        if let Some(group) = groups.find(|group| !group.is_implicit)
            && !group.is_cancelled.swap(true, Relaxed)
        {
            self.team.cancellations.fetch_add(1, Relaxed);
        }
    }

    /// Whether the running task's group has been cancelled, or one around it, or the region.
    pub(crate) fn is_group_cancelled(&self) -> bool {
        self.is_cancelled(self.frame().group())
    }

    #[inline]
    pub(super) fn is_cancelled(&self, group: Option<&Group>) -> bool {
        let mut groups = group.into_iter().flat_map(Group::and_outer);
        match self.team.cancellations.load(Relaxed) {
            0 => false,
            TeamTasks::REGION_CANCELLED.. => true,
            _ => groups.any(|group| group.is_cancelled.load(Relaxed)),
        }
    }
}
