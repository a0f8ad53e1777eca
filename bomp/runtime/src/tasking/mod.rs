//! Explicit tasks.
//!
//! # The life of a task
//!
//! 1. Its parent makes a [`task`] record, in a block from its member's [`free_list`]s, and adds it
//!    to its own [`count`]s.
//! 2. If it has dependences, it is blocked in [`depend`] until its predecessors are complete.
//! 3. Once ready it goes in the [`deque`] of the member that made it so, from which others steal,
//!    guided by their [`offers`] and with [`patience`]. A task with a priority goes in the team's
//!    [`priority`] queue. One that was made ready by a thread
//!    with no deque at hand goes in the team's [`overflow`] list.
//! 4. A member that [`wait`]s takes it, if the [`constraint`] on that wait admits it, and gives it a
//!    [`frame`] to [`execute`] in. Tasks are tied: it stays on that member's stack.
//! 5. When its body has ended, and its event has come if it has one, it is [`complete`].
//!
//! Steps 1 to 4 are skipped for a task that runs inline. [`throttle`] says when one may.
//!
//! # Why no wait lasts for ever
//!
//! A task that a wait needs is blocked, queued or running. If it is blocked, so is a predecessor, or
//! that is queued or running. The constraint admits the children or the group that are waited for,
//! and their predecessors; any other descendant that is needed has a parent that waits for it. Before
//! a member sleeps it searches every queue from end to end.
//!
//! A push wakes a sleeper without a fence, which would double its cost, and so may miss one that is
//! just falling asleep. Sleeps among tasks therefore have a time-out.

mod complete;
mod constraint;
mod count;
mod depend;
mod deque;
mod execute;
mod frame;
mod free_list;
mod group;
mod handle;
mod observe;
mod offers;
mod overflow;
mod patience;
mod priority;
mod reserve;
mod spawn;
mod state;
mod task;
mod taskgroup;
mod taskloop;
mod throttle;
mod wait;

pub(crate) use complete::fulfil;
pub use group::{ReductionOps, Reductions};
pub use spawn::{Clauses, NewTask};
pub(crate) use state::{FirstTask, Tasking, TeamTasks};
pub use task::{Body, Closure};
pub use taskloop::{Grain, split};
