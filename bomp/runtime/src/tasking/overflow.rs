//! The team's list of ready tasks for which no deque was at hand: those released by a thread that
//! fulfils an event, and those released when there was no memory for a page.
//!
//! Any thread pushes. A member takes the whole list and moves it to its own deque, so a task passes
//! through once, however long the list is.

use core::marker::PhantomData;
use core::ptr::{self, NonNull};

use bomp_backend::__private::Inbox;
use bomp_backend::__private::sync::Cell;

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
    inbox: Inbox<Listed>,
    owns: PhantomData<T>,
}

impl<T: Handle<Listed>> Overflow<T> {
    pub(super) fn new() -> Self {
        Self { inbox: Inbox::new(), owns: PhantomData }
    }

    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.inbox.is_empty()
    }

    pub(super) fn push(&self, task: T) {
        let node = task.into_part();
        // SAFETY: the node is the caller's until it is in the list.
        self.inbox.push(node, |next| unsafe { node.as_ref() }.next.set(next));
    }

    pub(super) fn take_all(&self) -> impl Iterator<Item = T> + use<T> {
        let mut next = self.inbox.take_all();
        core::iter::from_fn(move || {
            let node = NonNull::new(next)?;
            // SAFETY: the whole list is now this thread's, and each node is passed once.
            unsafe {
                next = node.as_ref().next.get();
                Some(T::from_part(node))
            }
        })
    }
}
