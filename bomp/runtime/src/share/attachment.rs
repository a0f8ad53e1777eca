//! Zeroed memory that the threads of one construct share.

use core::alloc::Layout;
use core::ptr::NonNull;

use bomp_backend::State;

use super::{Ledger, Slot};
use crate::console::fatal;
use crate::member::Member;
use crate::reference::Ref;
use crate::sync::{Cell, Relaxed};

/// The header of the memory. The last member to give it up frees it. Members of a cancelled region
/// may never come to it, so the ledger lists them all.
pub(crate) struct Attachment {
    users: Cell<u32>,
    previous: Cell<Option<Ref<Attachment>>>,
    next: Cell<Option<Ref<Attachment>>>,
    layout: Layout,
    pub(crate) memory: NonNull<u8>,
}

impl Ledger {
    /// # Safety
    ///
    /// No attachment is in use.
    pub(super) unsafe fn free_attachments(&self, state: &State) {
        while let Some(attachment) = self.attachments.get() {
            // SAFETY: the caller's promise.
            unsafe { self.free(state, attachment) };
        }
    }

    /// # Safety
    ///
    /// The attachment is listed, and is not in use.
    unsafe fn free(&self, state: &State, attachment: Ref<Attachment>) {
        let (previous, next) = (attachment.previous.get(), attachment.next.get());
        previous.as_ref().map_or(&self.attachments, |previous| &previous.next).set(next);
        next.inspect(|next| next.previous.set(previous));
        // SAFETY: `attach` allocated it so.
        unsafe { state.free(attachment.pointer().cast(), attachment.layout) };
    }
}

impl Member {
    /// Zeroed memory that is the same for all threads, until they end the present construct.
    pub fn construct_memory(&self, size: usize) -> NonNull<u8> {
        let attachment = self.attach(Layout::from_size_align(size, 64).ok(), |_| {});
        self.share.attachment.set(Some(attachment));
        attachment.memory
    }

    /// Gets memory for all threads, as a construct of its own. The first to come runs `prepare`.
    pub(crate) fn attach(
        &self,
        wanted: Option<Layout>,
        prepare: impl Fn(NonNull<u8>),
    ) -> Ref<Attachment> {
        self.attach_to(self.next_slot(), wanted, prepare)
    }

    /// The same, for a construct that has a slot already.
    pub(super) fn attach_to(
        &self,
        slot: Ref<Slot>,
        wanted: Option<Layout>,
        prepare: impl Fn(NonNull<u8>),
    ) -> Ref<Attachment> {
        let whole = wanted.and_then(|wanted| Layout::new::<Attachment>().extend(wanted).ok());
        let Some((layout, offset)) = whole else {
            fatal(self.state.backend(), format_args!("a construct needs too much memory"));
        };
        let ledger = &*self.team.ledger;
        self.runtime().insist(|| {
            let _guard = ledger.lock.lock(self.state);
            // SAFETY: it is freed only after this member has given it up. The lock orders the load.
            if let Some(made) = unsafe { Ref::from_raw(slot.memory.load(Relaxed)) } {
                return Some(made);
            }
            let block = self.state.alloc(layout)?;
            // SAFETY: the block is fresh, and laid out for the header and then the memory.
            let made = unsafe {
                block.write_bytes(0, layout.size());
                let header = Attachment {
                    users: Cell::new(self.size()),
                    previous: Cell::new(None),
                    next: Cell::new(ledger.attachments.get()),
                    layout,
                    memory: block.add(offset),
                };
                Ref::place(block, header)
            };
            prepare(made.memory);
            ledger.attachments.replace(Some(made)).inspect(|next| next.previous.set(Some(made)));
            slot.memory.store(made.pointer().as_ptr(), Relaxed);
            Some(made)
        })
    }

    /// Ends this member's use of the memory.
    pub(crate) fn give_up(&self, attachment: Ref<Attachment>) {
        let ledger = &*self.team.ledger;
        let _guard = ledger.lock.lock(self.state);
        attachment.users.set(attachment.users.get() - 1);
        if attachment.users.get() == 0 {
            // SAFETY: every member has given it up.
            unsafe { ledger.free(self.state, attachment) };
        }
    }
}
