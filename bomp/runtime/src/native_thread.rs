//! What belongs to a thread of the kernel, whichever teams it is a member of.

use core::cell::Cell;

use bomp_backend::State;

use crate::events::{Optional, ThreadView};
use crate::locks::HeldLocks;

/// What tasks that run inside one another may take of a stack that is small, or whose end is not known.
const SMALL_BUDGET: usize = 128;
/// Less than this is a small stack, such as a kernel gives its threads.
const SMALL_STACK: usize = 32 << 10;
/// The most that they may take of any stack.
const LARGE_BUDGET: usize = 32 << 10;
/// Polls after which a thread gives way to others.
const PATIENT_POLLS: u32 = 64;

#[derive(Clone, Copy, Default)]
enum Stack {
    #[default]
    NotAsked,
    Unknown,
    /// Its lowest usable address, and the highest at which the thread has been seen.
    Known {
        limit: usize,
        top: usize,
    },
}

/// Only its own thread uses it.
#[derive(Default)]
pub(crate) struct NativeThread {
    pub(crate) locks: HeldLocks,
    stack: Cell<Stack>,
    polls: Cell<u32>,
    pub(crate) view: Optional<ThreadView>,
}

/// An address in the caller's stack frame.
#[inline(always)]
pub(crate) fn stack_pointer() -> usize {
    let local = core::mem::MaybeUninit::<u8>::uninit();
    local.as_ptr().addr()
}

impl NativeThread {
    /// Starts afresh, for another thread.
    pub(crate) fn reset(&self) {
        self.locks.reset();
        self.stack.set(Stack::NotAsked);
    }

    /// The bytes below `here` in which tasks may begin inline, one inside another.
    ///
    /// That is at most an eighth of what is left, so that the innermost still has most of the stack for its
    /// own frames. It is nothing once three quarters of the stack are in use.
    #[inline]
    pub(crate) fn inline_budget(&self, state: &State, here: usize) -> usize {
        match self.stack.get() {
            Stack::Known { limit, top } if here <= top => match here.checked_sub(limit) {
                Some(left) if left < (top - limit) / 4 => 0,
                Some(..SMALL_STACK) => SMALL_BUDGET,
                Some(left) => (left / 8).min(LARGE_BUDGET),
                // The program has switched to a stack of its own.
                None => SMALL_BUDGET,
            },
            Stack::Unknown => SMALL_BUDGET,
            _ => self.find_stack(state, here),
        }
    }

    #[cold]
    fn find_stack(&self, state: &State, here: usize) -> usize {
        let limit = state.backend().stack_limit().filter(|&limit| limit < here);
        // The slack spares a caller that is a few frames higher from asking again.
        let known = |limit| Stack::Known { limit, top: here.saturating_add((here - limit) / 8) };
        self.stack.set(limit.map_or(Stack::Unknown, known));
        self.inline_budget(state, here)
    }

    /// Notes that the thread has polled in vain. Now and then it lets others have the processor, as
    /// the one that it waits for may share it with no time slicing.
    #[inline]
    pub(crate) fn poll_failed(&self, state: &State) {
        self.polls.set(self.polls.get().wrapping_add(1));
        if self.polls.get().is_multiple_of(PATIENT_POLLS) && !state.backend().yield_now() {
            state.sleep_briefly();
        }
    }
}
