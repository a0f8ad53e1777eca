//! Which tasks a member may run while its own task is suspended.
//!
//! OpenMP allows a tied task's thread to run any of that task's descendants. This is stricter: it runs
//! only those that the wait cannot end without. Any other might want a lock that the suspended task
//! holds, or a flag that it sets later, and would then never let it go on.
//!
//! But a wait may need more than can be seen: a task that will fulfil an event, or set a flag. So one
//! that has nothing to run [widens](Constraint::widened) its constraint in steps, first to what libgomp
//! would run, and then to what OpenMP allows.
//!
//! Each test takes a bounded time, whatever the depth of the tree.

use core::ops::RangeInclusive;
use core::ptr::{self, NonNull};

use super::frame::{Frame, Parent};
use super::group::Group;
use super::priority::Key;
use super::task::{Task, key};

/// How many stacks a test follows, on its way from a task to a waiter that needs it.
const STACKS: usize = 8;
/// How many frames a test follows, on its way from a task to an ancestor.
const GENERATIONS: usize = 256;

/// How long a wait has had nothing to run.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stall {
    Brief,
    /// A few milliseconds.
    Slept,
    /// A third of a second.
    Long,
}

#[derive(Clone, Copy)]
pub(super) enum Constraint<'a> {
    /// Any task: the member is at the end of its region.
    None,
    /// Those made before the barrier that the member is in, which has this number. A later one would
    /// hold up the member, and all that it has to release.
    Epoch(u32),
    /// The children of a task in `taskwait`, and what they wait for.
    Children(&'a Frame),
    /// The tasks of a group that this task is ending, and what they wait for.
    Group(&'a Frame, &'a Group),
    /// The children that directly block the one that this task waits for.
    Blockers(&'a Frame),
    /// The children that have dependences.
    Dependents(&'a Frame),
    /// The descendants of a task, as far as those between have ended. Any other has an ancestor that is running.
    Descendants(&'a Frame),
    /// The children with one of these bodies.
    Bodies(&'a Frame, &'a [usize; 4]),
}

/// Whether a task is needed by one for which `is_awaited` holds, given where that is counted and the
/// group that it is in.
fn is_needed(task: &Task, is_awaited: impl Fn(Parent, Option<NonNull<Group>>) -> bool) -> bool {
    let (mut parent, mut group) = (task.parent(), task.group);
    for _ in 0..STACKS {
        if is_awaited(parent, group) {
            return true;
        }
        // SAFETY: the task is incomplete, and so is each base that is blocked by the one before.
        let Some(base) = (unsafe { Frame::blocked_base(parent) }) else { break };
        let Some(above) = base.parent.get() else { break };
        (parent, group) = (above, base.member_of);
    }
    false
}

impl<'a> Constraint<'a> {
    /// The suspended task, unless any may run.
    #[inline(always)]
    pub(super) fn frame(self) -> Option<&'a Frame> {
        match self {
            Self::None | Self::Epoch(_) => None,
            Self::Children(frame)
            | Self::Group(frame, _)
            | Self::Blockers(frame)
            | Self::Dependents(frame)
            | Self::Descendants(frame)
            | Self::Bodies(frame, _) => Some(frame),
        }
    }

    #[inline]
    pub(super) fn admits(self, task: &Task) -> bool {
        let is_child = |frame: &Frame| ptr::eq(task.parent.as_ptr(), frame);
        let has_edges = || task.dependent().is_some_and(|part| part.has_edges());
        match self {
            Self::None => true,
            Self::Epoch(epoch) => task.epoch == epoch,
            Self::Children(frame) => is_needed(task, |parent, _| parent.frame == frame.into()),
            // One of the group may depend on a sibling that was made before the group began.
            Self::Group(frame, awaited) => {
                is_needed(task, |_, group| group == Some(awaited.into()))
                    || is_child(frame) && has_edges() && awaited.has_dependences.get()
            }
            Self::Blockers(frame) => {
                is_child(frame) && task.dependent().is_some_and(|part| part.blocks_awaited())
            }
            Self::Dependents(frame) => is_child(frame) && has_edges(),
            Self::Descendants(frame) => {
                // SAFETY: the task is incomplete, and keeps each of those ancestors.
                let above = |&parent: &Parent| unsafe { Frame::parent_of_closed(parent) };
                let mut ancestors =
                    core::iter::successors(Some(task.parent()), above).take(GENERATIONS);
                ancestors.any(|parent| parent.frame == frame.into())
            }
            Self::Bodies(frame, bodies) => {
                is_child(frame) && bodies.contains(&(task.body as usize))
            }
        }
    }

    /// What else a wait may run when it finds none of the tasks that it is known to need.
    pub(super) fn widened(self, stall: Stall, has_events: bool, holds_lock: bool) -> Option<Self> {
        let frame = self.frame()?;
        match (has_events, holds_lock, stall) {
            _ if matches!(self, Self::Group(_, group) if group.is_strict.get()) => None,
            (true, false, Stall::Slept) | (true, _, Stall::Long) => Some(Self::Descendants(frame)),
            (_, true, _) | (false, _, Stall::Brief) => None,
            _ if matches!(self, Self::Children(_)) => None,
            _ => Some(Self::Children(frame)),
        }
    }

    /// Where to look in the priority queue, if the most urgent task of all is not admitted.
    pub(super) fn keys(self) -> impl Iterator<Item = RangeInclusive<Key>> + 'a {
        let (whole, parent) = match self {
            Self::Group(frame, group) => {
                (Some(group), group.has_dependences.get().then_some(frame))
            }
            Self::Descendants(_) => (None, None),
            _ => (None, self.frame()),
        };
        let all = matches!(self, Self::Descendants(_)).then_some((0, 0)..=(usize::MAX, usize::MAX));
        let whole = whole.map(|group| ptr::from_ref(group).addr());
        // A child is in one of the groups that its parent has begun, or in the parent's own.
        let children = parent.into_iter().flat_map(|frame| {
            let own = core::iter::successors(frame.own_group(), |group| {
                group.outer().filter(|_| group.shares_task)
            });
            let groups = own.map(|group| Some(group.into())).chain([frame.member_of]);
            groups.map(|group| key(group, frame.into())).map(|key| key..=key)
        });
        whole.map(|group| (group, 0)..=(group, usize::MAX)).or(all).into_iter().chain(children)
    }
}
