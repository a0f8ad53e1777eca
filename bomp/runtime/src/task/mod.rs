//! Explicit tasks.
//!
//! A task is a [`job`] until it runs, and has a [`frame`] from then on. Ready jobs wait in their
//! maker's [`deque`], from which idle members steal; the few that cannot are in the [`backlog`].

mod backlog;
mod count;
mod depend;
mod deque;
mod execute;
mod frame;
mod frameless;
mod group;
mod job;
mod reduction;
mod spawn;
mod stock;
mod taskloop;
mod wait;

pub(crate) use backlog::Backlog;
pub use depend::{Access, Dependences};
pub(crate) use deque::Deque;
pub use execute::fulfil;
pub(crate) use frame::Frame;
pub use reduction::Reductions;
pub use spawn::Clauses;
pub(crate) use spawn::plenty;
pub(crate) use stock::Stock;
pub use taskloop::Grain;
pub(crate) use wait::Reach;

use crate::member::Member;

impl Member {
    /// Whether the running task is an explicit one.
    #[inline]
    pub fn in_explicit_task(&self) -> bool {
        self.is_frameless.get() || self.frame.get().link.is_some()
    }

    /// Whether the running task is final.
    pub fn in_final(&self) -> bool {
        self.frame.get().flags.get().contains(job::Flags::FINAL)
    }

    /// A value that no other task has while this one runs.
    #[inline]
    pub fn task_identity(&self) -> *const () {
        self.own_frame().pointer().as_ptr().cast()
    }

    /// # Safety
    ///
    /// The team's tasks are complete, and the member is not used again.
    pub(crate) unsafe fn free_task_memory(&self) {
        self.forget_dependences(&self.implicit);
        self.stock.clear(self.state);
        // SAFETY: the caller's promise.
        unsafe { self.deque.free(self.state) };
    }
}
