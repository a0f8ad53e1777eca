//! Tasks that are run at once, with no frame until they need one.
//!
//! Most tasks of a large tree are run by their maker, and do nothing but make more of the same. Such
//! a task reads the frame of its nearest ancestor that has one, as it has the same group and control
//! variables, and all its children are complete. Anything else gives it a frame of its own, as a
//! child of that ancestor: those between are waiting for it, and for nothing that it makes.

use core::ffi::c_void;
use core::ptr::NonNull;

use super::frame::Frame;
use super::job::Flags;
use crate::member::Member;
use crate::reference::Ref;
use crate::region::Body;

impl Member {
    /// Runs a child of the running task, which has no flags to pass on.
    ///
    /// # Safety
    ///
    /// The body may be called with the data.
    #[inline(always)]
    pub(super) unsafe fn run_frameless(&self, body: Body, data: *mut c_void) {
        let was_frameless = self.is_frameless.replace(true);
        // SAFETY: the caller's promise.
        self.inlining(|| unsafe { body(data) });
        if !self.is_frameless.replace(was_frameless) {
            self.leave_late_frame();
        }
    }

    /// The running task's own frame.
    #[inline(always)]
    pub(crate) fn own_frame(&self) -> Ref<Frame> {
        if self.is_frameless.get() {
            self.enter_late_frame(self.demand(Frame::CLASS));
        }
        self.frame.get()
    }

    /// Gives the running task its own frame, unless there is no memory.
    #[inline(always)]
    pub(super) fn try_own_frame(&self) -> bool {
        let take = || self.stock.take(self.state, Frame::CLASS);
        !self.is_frameless.get() || take().map(|block| self.enter_late_frame(block)).is_some()
    }

    #[inline(never)]
    fn enter_late_frame(&self, block: NonNull<u8>) {
        let (parent, link) = (self.frame.get(), self.link_here());
        let (depth, group) = (parent.depth.saturating_add(1), parent.group.get());
        let frame = Frame::new(Some(link), depth, Flags::empty(), group, self.deque.end());
        // SAFETY: the block is fresh, and is given back only if no descendant refers to it.
        self.frame.set(unsafe { Ref::place(block, frame) });
        self.is_frameless.set(false);
    }

    #[inline(never)]
    fn leave_late_frame(&self) {
        let frame = self.frame.get();
        let Some(link) = frame.link else { return };
        self.forget_dependences(&frame);
        self.frame.set(link.parent);
        // SAFETY: the frame came from the stock, and its family is counted before it is closed.
        unsafe {
            if frame.families.outstanding() == 0 {
                self.stock.put(frame.pointer().cast(), Frame::CLASS);
            } else {
                link.families().add(1);
                self.close(frame);
            }
        }
    }
}
