//! Zeroed memory that the members in one construct share.
//!
//! The first to come allocates it, and the last to give it up frees it. Members of a cancelled region
//! may never come to it, so the team lists it all.

use core::alloc::Layout;
use core::ptr::NonNull;

use bomp_backend::__private::sync::{Cell, Relaxed};
use bomp_backend::{Lock, State};

use super::slots::Slot;
use crate::console::fatal;
use crate::events::internally;
use crate::memory::or_abort;

type Neighbour = Cell<Option<NonNull<Header>>>;

struct Header {
    users: Cell<u32>,
    previous: Neighbour,
    next: Neighbour,
    layout: Layout,
    memory: NonNull<u8>,
}

/// One member's share in the memory. It lasts until it is given up, or until the region ends.
#[repr(transparent)]
pub struct SharedMemory(NonNull<Header>);

impl SharedMemory {
    /// Where the memory starts.
    #[inline]
    pub fn address(&self) -> NonNull<u8> {
        // SAFETY: the header is freed only when every member has given up its share.
        unsafe { self.0.as_ref() }.memory
    }
}

/// The lock guards the cells, here and in the headers.
#[derive(Default)]
pub(super) struct MemoryList {
    lock: Lock,
    newest: Neighbour,
}

impl MemoryList {
    /// Gets the memory of a slot for one of `size` members. The first to come runs `prepare`.
    pub(super) fn acquire(
        &self,
        state: &State,
        slot: &Slot,
        size: u32,
        wanted: Option<Layout>,
        prepare: &dyn Fn(NonNull<u8>),
    ) -> SharedMemory {
        let whole = wanted.and_then(|wanted| Layout::new::<Header>().extend(wanted).ok());
        let Some((layout, offset)) = whole else {
            fatal(state.backend(), format_args!("a construct needs too much memory"));
        };
        SharedMemory(or_abort(state, || {
            let _guard = self.lock.lock(state);
            if let Some(made) = NonNull::new(slot.pointer.load(Relaxed)) {
                return Some(made.cast());
            }
            let made = state.alloc(layout)?.cast::<Header>();
            let (users, previous) = (Cell::new(size), Cell::new(None));
            let next = self.newest.replace(Some(made));
            // SAFETY: the block is fresh, and laid out for the header and then the memory. A listed
            // header stays while the lock is held.
            unsafe {
                let memory = made.cast::<u8>().add(offset);
                internally(|| memory.write_bytes(0, layout.size() - offset));
                made.write(Header { users, previous, next: Cell::new(next), layout, memory });
                next.inspect(|next| next.as_ref().previous.set(Some(made)));
                prepare(memory);
            }
            slot.pointer.store(made.as_ptr().cast(), Relaxed);
            Some(made)
        }))
    }

    /// # Safety
    ///
    /// The share came from this list, in the present region.
    pub(super) unsafe fn release(&self, state: &State, share: SharedMemory) {
        let _guard = self.lock.lock(state);
        // SAFETY: the share keeps it listed, and when the last has gone nothing uses it.
        unsafe {
            let users = &share.0.as_ref().users;
            if users.replace(users.get() - 1) == 1 {
                self.free(state, share.0);
            }
        }
    }

    /// # Safety
    ///
    /// No region is under way.
    pub(super) unsafe fn clear(&self, state: &State) {
        while let Some(header) = self.newest.get() {
            // SAFETY: it is listed, and no share outlasts its region.
            unsafe { self.free(state, header) };
        }
    }

    /// # Safety
    ///
    /// The header is listed, and its memory is not in use.
    unsafe fn free(&self, state: &State, header: NonNull<Header>) {
        // SAFETY: its neighbours are listed too, and `acquire` allocated it with that layout.
        unsafe {
            let Header { previous, next, layout, .. } = header.as_ref();
            previous.get().map_or(&self.newest, |previous| &previous.as_ref().next).set(next.get());
            next.get().inspect(|next| next.as_ref().previous.set(previous.get()));
            state.free(header.cast(), *layout);
        }
    }
}
