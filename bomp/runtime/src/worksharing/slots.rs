//! Where each construct's slot comes from.
//!
//! All members meet the same constructs in the same order, so each finds the next slot for itself.
//!
//! The first construct after a barrier takes one of the two [`FirstSlots`], by the parity
//! of the barriers passed. The primary thread zeroes it after the next barrier, and a further barrier
//! comes before it is used again. Other constructs, which follow a `nowait`, take slots from a list of
//! pages. That grows as far as one member runs ahead of another, and the last to leave a page zeroes it
//! for reuse.

use core::ptr::{self, NonNull};

use bomp_backend::__private::sync::{AtomicPtr, AtomicU32, AtomicUsize, Cell, Relaxed};
use bomp_backend::{Lock, State};

use crate::memory::or_abort;

const SLOTS: usize = if cfg!(loom) { 1 } else { 4 * size_of::<usize>() };
/// Zeroed pages to keep.
const SPARES: u32 = 2;

/// What the members in one construct share.
#[derive(Default)]
pub(super) struct Slot {
    /// Chunks claimed.
    pub(super) counter: AtomicUsize,
    /// The chunk whose turn it is, or whatever else the construct needs.
    pub(super) turn: AtomicUsize,
    pub(super) pointer: AtomicPtr<()>,
}

impl Slot {
    #[inline]
    fn clear(&self) {
        // A barrier or the pages' lock comes before the next use.
        self.counter.store(0, Relaxed);
        self.turn.store(0, Relaxed);
        self.pointer.store(ptr::null_mut(), Relaxed);
    }
}

/// What a small team keeps on the line of its barrier. The last member to arrive there then finds
/// what it needs next in its own cache.
#[derive(Default)]
#[repr(C)]
pub(crate) struct FirstSlots {
    /// How many `single` constructs have been claimed.
    pub(super) singles: AtomicU32,
    slots: [Slot; 2],
}

impl FirstSlots {
    pub(super) fn clear(&self) {
        self.singles.store(0, Relaxed);
        self.slots.iter().for_each(Slot::clear);
    }
}

type PageLink = Cell<Option<NonNull<Page>>>;

/// It stays in the list until every member has left it.
struct Page {
    slots: [Slot; SLOTS],
    next: PageLink,
    departed: Cell<u32>,
}

/// The team's list. The lock guards the cells, here and in the pages.
#[derive(Default)]
pub(super) struct Pages {
    lock: Lock,
    oldest: PageLink,
    spares: PageLink,
    spare_count: Cell<u32>,
}

impl Pages {
    /// Frees all pages.
    ///
    /// # Safety
    ///
    /// No region is under way, and no cursor that is on a page is used again before its `reset`.
    pub(super) unsafe fn clear(&self, state: &State) {
        self.spare_count.set(0);
        for list in [&self.oldest, &self.spares] {
            while let Some(page) = list.get() {
                // SAFETY: `turn` boxed it, and it is unlinked as it is freed.
                unsafe {
                    list.set(page.as_ref().next.get());
                    state.unbox(page);
                }
            }
        }
    }

    /// Moves one of `size` members from a page to the next, unless there is no memory.
    ///
    /// # Safety
    ///
    /// The member is on that page, or on none yet.
    #[cold]
    unsafe fn turn(
        &self,
        state: &State,
        old: Option<NonNull<Page>>,
        size: u32,
    ) -> Option<NonNull<Page>> {
        let _guard = self.lock.lock(state);
        // SAFETY: a page is freed only here, under the lock, once all members have left it.
        let page = |page: NonNull<Page>| unsafe { page.as_ref() };
        let spare = || {
            let spare = self.spares.get()?;
            self.spares.set(page(spare).next.take());
            self.spare_count.set(self.spare_count.get() - 1);
            Some(spare)
        };
        let fresh = || {
            let slots = |_| core::array::from_fn(|_| Slot::default());
            state.boxed(|at| Page {
                slots: slots(at),
                next: Cell::new(None),
                departed: Cell::new(0),
            })
        };
        let link = old.map_or(&self.oldest, |old| &page(old).next);
        let new = link.get().or_else(spare).or_else(fresh)?;
        link.set(Some(new));
        let Some(old) = old else { return Some(new) };
        page(old).departed.set(page(old).departed.get() + 1);
        if page(old).departed.get() == size {
            debug_assert!(self.oldest.get() == Some(old), "members leave pages in order");
            self.oldest.set(Some(new));
            if self.spare_count.get() == SPARES {
                // SAFETY: it was boxed above, every member has left it, and it is off the list.
                unsafe { state.unbox(old) };
            } else {
                page(old).slots.iter().for_each(Slot::clear);
                page(old).departed.set(0);
                page(old).next.set(self.spares.replace(Some(old)));
                self.spare_count.set(self.spare_count.get() + 1);
            }
        }
        Some(new)
    }
}

/// A member's view of the two first slots.
#[derive(Clone, Copy, PartialEq)]
enum First {
    Free,
    /// The one with this parity is in use.
    Held(bool),
    /// The one with the present parity was held across the last barrier, and may not be zero yet.
    Clearing,
}

/// A member's place among the slots.
pub(super) struct Cursor<'team> {
    pub(super) first_slots: &'team FirstSlots,
    pages: &'team Pages,
    current: Cell<NonNull<Slot>>,
    /// Its page, and how many of that page's slots it has taken.
    page: Cell<(Option<NonNull<Page>>, usize)>,
    first: Cell<First>,
    parity: Cell<bool>,
}

impl<'team> Cursor<'team> {
    pub(super) fn new(first_slots: &'team FirstSlots, pages: &'team Pages) -> Self {
        Self {
            first_slots,
            pages,
            current: Cell::new(NonNull::from(&first_slots.slots[0])),
            page: Cell::new((None, SLOTS)),
            first: Cell::new(First::Free),
            parity: Cell::new(false),
        }
    }

    /// Begins a region, when both first slots are zero.
    #[inline]
    pub(super) fn begin(&self) {
        self.current.set(NonNull::from(&self.first_slots.slots[0]));
        self.first.set(First::Free);
        self.parity.set(false);
    }

    /// Takes the place of a member that has been in every region, or with none, the very first.
    pub(super) fn follow(&self, other: Option<&Self>) {
        self.page.set(other.map_or((None, SLOTS), |other| other.page.get()));
        self.begin();
    }

    /// The slot of the last construct that the member came to.
    #[inline(always)]
    pub(super) fn slot(&self) -> &Slot {
        // SAFETY: it is a first slot, or is on the member's page, which stays until `advance` leaves it.
        unsafe { self.current.get().as_ref() }
    }

    /// Goes on to the slot of the next construct. The member is done with the last.
    #[inline]
    pub(super) fn advance(&self, state: &State, size: u32) {
        if self.first.get() != First::Free {
            return self.advance_in_pages(state, size);
        }
        self.first.set(First::Held(self.parity.get()));
        self.current.set(NonNull::from(&self.first_slots.slots[usize::from(self.parity.get())]));
    }

    fn advance_in_pages(&self, state: &State, size: u32) {
        let (page, used) = match self.page.get() {
            (Some(page), used) if used < SLOTS => (page, used),
            // SAFETY: that is the member's page.
            (old, _) => (or_abort(state, || unsafe { self.pages.turn(state, old, size) }), 0),
        };
        self.page.set((Some(page), used + 1));
        // SAFETY: the member has not left the page.
        self.current.set(NonNull::from(&unsafe { page.as_ref() }.slots[used]));
    }

    /// Gives up the first slot, which all members are done with.
    #[inline]
    pub(super) fn release_first(&self, is_primary: bool) {
        self.first.set(match self.first.get() {
            First::Free | First::Clearing => First::Free,
            First::Held(parity) => {
                if is_primary {
                    self.first_slots.slots[usize::from(parity)].clear();
                }
                if parity == self.parity.get() { First::Free } else { First::Clearing }
            }
        });
    }

    /// Notes that the member has passed a barrier, which may be inside its construct.
    #[inline]
    pub(super) fn after_barrier(&self, is_primary: bool, is_inside: bool) {
        if !(is_inside && matches!(self.first.get(), First::Held(_))) {
            self.release_first(is_primary);
        }
        self.parity.set(!self.parity.get());
    }
}
