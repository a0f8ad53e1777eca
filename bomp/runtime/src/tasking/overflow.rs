//! The team's list of ready tasks for which no deque was at hand: those released by a thread that
//! fulfils an event, and those released when there was no memory for a page.
//!
//! Any thread pushes. A member takes the whole list and moves it to its own deque, so nobody pops
//! single nodes, and a recycled address does no harm. A task passes through once, however long the
//! list is.

use core::marker::PhantomData;
use core::ptr::{self, NonNull};

use bomp_backend::__private::sync::{Acquire, AtomicPtr, Cell, Relaxed, SeqCst};

use super::handle::Handle;

/// The part of a task by which it is listed.
pub(super) struct Listed {
    next: Cell<*mut Listed>,
}

impl Listed {
    pub(super) fn new() -> Self {
        Self { next: Cell::new(ptr::null_mut()) }
    }
}

pub(super) struct Overflow<T> {
    newest: AtomicPtr<Listed>,
    owns: PhantomData<T>,
}

impl<T: Handle<Listed>> Overflow<T> {
    pub(super) fn new() -> Self {
        Self { newest: AtomicPtr::default(), owns: PhantomData }
    }

    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.newest.load(Relaxed).is_null()
    }

    pub(super) fn push(&self, task: T) {
        let node = task.into_part();
        let link = |newest: *mut Listed| {
            // SAFETY: the node is the caller's until the update succeeds.
            unsafe { node.as_ref() }.next.set(newest);
            Some(node.as_ptr())
        };
        // Pairs with the Acquire in `take_all`. A look for sleepers follows.
        let _ = self.newest.fetch_update(SeqCst, Relaxed, link);
    }

    pub(super) fn take_all(&self) -> impl Iterator<Item = T> + use<T> {
        let mut next = self.newest.swap(ptr::null_mut(), Acquire);
        core::iter::from_fn(move || {
            let node = NonNull::new(next)?;
            // SAFETY: the swap made the whole list this thread's, and each node is passed once.
            unsafe {
                next = node.as_ref().next.get();
                Some(T::from_part(node))
            }
        })
    }
}
