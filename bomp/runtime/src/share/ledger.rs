//! Where each construct's slot comes from.
//!
//! The first construct after a barrier takes a slot on the barrier's own line, which the primary
//! zeroes after the next barrier, a whole phase before it is used again. Others, which follow a
//! `nowait`, take slots from a list of pages. It grows as far as one thread runs ahead of another,
//! and the last thread to leave a page zeroes it for reuse.

use core::ptr;

use bomp_backend::{Lock, State};

use super::Attachment;
use crate::member::Member;
use crate::reference::Ref;
use crate::sync::{AtomicPtr, AtomicUsize, Cell, Relaxed};

const SLOTS: usize = if cfg!(loom) { 1 } else { 4 * size_of::<usize>() };
/// Zeroed pages to keep.
const SPARES: u32 = 2;

/// What the threads in one construct share.
#[derive(Default)]
pub(crate) struct Slot {
    /// Chunks claimed.
    pub(crate) counter: AtomicUsize,
    /// The chunk whose turn it is, or whatever else the construct needs.
    pub(crate) turn: AtomicUsize,
    pub(super) memory: AtomicPtr<Attachment>,
}

impl Slot {
    #[inline]
    pub(crate) fn clear(&self) {
        // Relaxed: a barrier or the ledger's lock comes before the next use.
        self.counter.store(0, Relaxed);
        self.turn.store(0, Relaxed);
        self.memory.store(ptr::null_mut(), Relaxed);
    }
}

/// A member's view of the slots on the barrier's line.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum First {
    Free,
    Held(Ref<Slot>),
    /// This phase's slot was held into the last, and may not be zero yet.
    Clearing,
}

type Pages = Cell<Option<Ref<Page>>>;

/// It stays in the list until every member has left it.
pub(super) struct Page {
    slots: [Slot; SLOTS],
    next: Pages,
    departed: Cell<u32>,
}

/// A member's place in the list.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    page: Option<Ref<Page>>,
    used: usize,
}

impl Cursor {
    pub(super) const START: Self = Self { page: None, used: SLOTS };
}

/// The lock guards the cells, here and in the pages and attachments.
#[derive(Default)]
pub(crate) struct Ledger {
    pub(super) lock: Lock,
    oldest: Pages,
    spares: Pages,
    spare_count: Cell<u32>,
    pub(super) attachments: Cell<Option<Ref<Attachment>>>,
}

impl Ledger {
    /// Frees everything.
    ///
    /// # Safety
    ///
    /// No region is under way, and no member uses its cursor again.
    pub(crate) unsafe fn clear(&self, state: &State) {
        self.spare_count.set(0);
        for list in [&self.oldest, &self.spares] {
            while let Some(page) = list.get() {
                list.set(page.next.get());
                // SAFETY: the caller's promise.
                unsafe { state.unbox(page.pointer()) };
            }
        }
        // SAFETY: the caller's promise.
        unsafe { self.free_attachments(state) };
    }

    fn fresh_page(&self, state: &State) -> Option<Ref<Page>> {
        if let Some(page) = self.spares.get() {
            self.spares.set(page.next.take());
            self.spare_count.set(self.spare_count.get() - 1);
            return Some(page);
        }
        let page = state.boxed(|_| Page {
            slots: core::array::from_fn(|_| Slot::default()),
            next: Cell::new(None),
            departed: Cell::new(0),
        })?;
        // SAFETY: it is freed only when no cursor is on it.
        Some(unsafe { Ref::new(page) })
    }

    fn recycle(&self, state: &State, page: Ref<Page>) {
        self.oldest.set(page.next.get());
        if self.spare_count.get() == SPARES {
            // SAFETY: every member has left it, and it is off the list.
            return unsafe { state.unbox(page.pointer()) };
        }
        page.slots.iter().for_each(Slot::clear);
        page.departed.set(0);
        page.next.set(self.spares.replace(Some(page)));
        self.spare_count.set(self.spare_count.get() + 1);
    }
}

impl Member {
    #[inline]
    pub(super) fn first_slot(&self) -> Ref<Slot> {
        let primary = self.team.primary();
        // SAFETY: it lives as long as the team.
        unsafe { Ref::new((&primary.node.slots[self.passed.get() as usize & 1]).into()) }
    }

    /// Gives up the first slot at the end of a phase that all threads have finished.
    #[inline]
    pub(crate) fn retire_first_slot(&self) {
        let share = &self.share;
        match share.first.get() {
            First::Free => {}
            // GCC puts a barrier inside a loop that has both `firstprivate` and `lastprivate`.
            First::Held(_) if share.is_open.get() => {}
            First::Held(slot) => {
                if self.index == 0 {
                    slot.clear();
                }
                share.first.set(if slot == self.first_slot() {
                    First::Free
                } else {
                    First::Clearing
                });
            }
            First::Clearing => share.first.set(First::Free),
        }
    }

    /// The slot of the construct that the member has come to. The member must be done with its last,
    /// whose page may now be reused.
    #[inline]
    pub(super) fn next_slot(&self) -> Ref<Slot> {
        if self.size() == 1 && !self.share.is_open.get() {
            self.retire_first_slot();
        }
        if self.share.first.get() != First::Free {
            return self.later_slot();
        }
        self.share.first.set(First::Held(self.first_slot()));
        self.first_slot()
    }

    fn later_slot(&self) -> Ref<Slot> {
        let (page, used) = match self.share.cursor.get() {
            Cursor { page: Some(page), used } if used < SLOTS => (page, used),
            Cursor { page, .. } => (self.runtime().insist(|| self.turn_page(page)), 0),
        };
        self.share.cursor.set(Cursor { page: Some(page), used: used + 1 });
        // SAFETY: the member leaves the page only for a later construct.
        unsafe { Ref::new((&page.slots[used]).into()) }
    }

    #[cold]
    fn turn_page(&self, old: Option<Ref<Page>>) -> Option<Ref<Page>> {
        let ledger = &*self.team.ledger;
        let _guard = ledger.lock.lock(self.state);
        let link = old.as_ref().map_or(&ledger.oldest, |old| &old.next);
        let page = link.get().or_else(|| ledger.fresh_page(self.state))?;
        link.set(Some(page));
        if let Some(old) = old {
            old.departed.set(old.departed.get() + 1);
            if old.departed.get() == self.size() {
                ledger.recycle(self.state, old);
            }
        }
        Some(page)
    }
}
