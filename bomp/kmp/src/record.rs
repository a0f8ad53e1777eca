//! What LLVM's ABI needs remembered from one call to the next.

use core::cell::Cell;
use core::ffi::{c_char, c_void};
use core::ptr::NonNull;

use bomp::__private::{Member, Posts};
use bomp::backend::Bind;

use crate::words::Words;

/// The clauses that have been given for the next `parallel` or `teams` construct. Zero is none.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pushed {
    pub(crate) threads: u32,
    pub(crate) bind: Option<Bind>,
    /// With `num_threads(strict: …)`: the severity and the message.
    pub(crate) strict: Option<(i32, *const c_char)>,
    /// With a list in `num_threads`: the sizes of nested teams.
    pub(crate) nested: Option<NonNull<[i32]>>,
    pub(crate) teams: u32,
    pub(crate) thread_limit: u32,
}

/// A thread's copy of a `threadprivate` variable. Each has an allocation of its own.
pub(crate) struct PrivateCopy {
    pub(crate) older: Option<NonNull<PrivateCopy>>,
    pub(crate) data: *mut c_void,
    pub(crate) free: unsafe fn(NonNull<PrivateCopy>),
}

/// One for each member that has needed it. Only the member's thread uses it.
#[derive(Default)]
pub(crate) struct Record {
    #[cfg(all(feature = "linux", target_os = "linux"))]
    _display: crate::display::OnStandardOutput,
    /// The step of the present dispatched loop.
    pub(crate) step: Cell<u64>,
    pub(crate) pushed: Cell<Pushed>,
    /// The sizes of nested teams, if the member's region had a list of them.
    pub(crate) nested: Cell<Option<NonNull<[i32]>>>,
    /// The function and the arguments of the last region that the member began.
    pub(crate) call: Words,
    /// The bits of the present doacross loop, how many loops its nest has, and their bounds.
    pub(crate) posts: Cell<Option<Posts>>,
    pub(crate) depth: Cell<usize>,
    pub(crate) bounds: Words,
    /// The code of the latest tasks with dependences, and which of those to replace next.
    pub(crate) dependent_code: [Cell<usize>; 8],
    pub(crate) oldest_code: Cell<usize>,
    /// In a thread's record: the address of its copy of each `threadprivate` variable, by number.
    pub(crate) addresses: Words,
    pub(crate) newest_copy: Cell<Option<NonNull<PrivateCopy>>>,
}

impl Record {
    /// That of the caller's member.
    #[inline(always)]
    pub(crate) fn of(member: &Member) -> &Self {
        // SAFETY: entry points have only their own thread's member, and only this crate attaches a record.
        unsafe { member.attachment() }
    }

    /// That of the caller's thread, in all its teams.
    #[inline(always)]
    pub(crate) fn of_thread(member: &Member) -> &Self {
        // SAFETY: as in `of`, with the same type.
        unsafe { member.thread_attachment() }
    }

    #[inline]
    pub(crate) fn push(&self, change: impl FnOnce(&mut Pushed)) {
        let mut pushed = self.pushed.get();
        change(&mut pushed);
        self.pushed.set(pushed);
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        while let Some(copy) = self.newest_copy.get() {
            // SAFETY: the list owns each copy, and its thread has ended.
            unsafe {
                self.newest_copy.set(copy.as_ref().older);
                (copy.as_ref().free)(copy);
            }
        }
    }
}
