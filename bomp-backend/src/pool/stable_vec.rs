//! A list of boxed values that grows in small allocations, and never moves what it holds.

use core::ptr::NonNull;

use crate::sync::atomic::Cell;
use crate::{MAX_TEAM, State};

const INLINE: usize = 8;
const PAGE: usize = 256;

type Slot<T> = core::cell::Cell<Option<NonNull<T>>>;
type Page<T> = [Slot<T>; PAGE];
type Directory<T> = [Slot<Page<T>>; MAX_TEAM as usize / PAGE];

/// One thread changes it; others may read the values that they have been told of.
#[derive(Debug)]
pub struct StableVec<T> {
    first: [Slot<T>; INLINE],
    rest: Slot<Directory<T>>,
    len: Cell<u32>,
}

fn empty<T, const N: usize>() -> [Slot<T>; N] {
    [const { Slot::new(None) }; N]
}

fn filled<'a, T, const N: usize>(
    state: &State,
    slot: &'a Slot<[Slot<T>; N]>,
) -> Option<&'a [Slot<T>; N]> {
    if slot.get().is_none() {
        slot.set(state.boxed(|_| empty()));
    }
    // SAFETY: tables are freed only by `clear`, whose caller vouches that none is in use.
    slot.get().map(|table| unsafe { table.as_ref() })
}

impl<T> Default for StableVec<T> {
    fn default() -> Self {
        Self { first: empty(), rest: Slot::new(None), len: Cell::new(0) }
    }
}

impl<T> StableVec<T> {
    /// The number of values.
    #[inline]
    pub fn count(&self) -> u32 {
        self.len.get()
    }

    /// Adds a value that `make` builds, given its address, unless there is no room.
    pub fn push(&self, state: &State, make: impl FnOnce(NonNull<T>) -> T) -> Option<&T> {
        let index = self.count() as usize;
        let slot = match self.first.get(index) {
            Some(slot) => slot,
            None => &filled(state, filled(state, &self.rest)?.get(index / PAGE)?)?[index % PAGE],
        };
        let value = state.boxed(make)?;
        slot.set(Some(value));
        self.len.set(self.count() + 1);
        // SAFETY: it was just made.
        Some(unsafe { value.as_ref() })
    }

    /// # Safety
    ///
    /// `index` is below the count.
    #[inline]
    unsafe fn pointer(&self, index: u32) -> NonNull<T> {
        let index = index as usize;
        // SAFETY: `push` filled the slot, and the tables that lead to it.
        unsafe {
            let slot = self.first.get(index).unwrap_or_else(|| {
                let directory = self.rest.get().unwrap_unchecked().as_ref();
                let page = directory.get_unchecked(index / PAGE).get().unwrap_unchecked();
                &page.as_ref()[index % PAGE]
            });
            debug_assert!(slot.get().is_some());
            slot.get().unwrap_unchecked()
        }
    }

    /// # Safety
    ///
    /// `index` is below the count.
    #[inline]
    pub unsafe fn get(&self, index: u32) -> &T {
        // SAFETY: a value below the count is boxed, and is freed only by `pop`.
        unsafe { self.pointer(index).as_ref() }
    }

    /// Frees the last value.
    ///
    /// # Safety
    ///
    /// There is one, nothing refers to it, and `state` is the one that made it.
    pub unsafe fn pop(&self, state: &State) {
        debug_assert_ne!(self.count(), 0);
        self.len.set(self.count() - 1);
        // SAFETY: `push` boxed it, and with the count lowered it cannot be reached again.
        unsafe { state.unbox(self.pointer(self.count())) };
    }

    /// Frees everything.
    ///
    /// # Safety
    ///
    /// Nothing refers to a value, and `state` is the one that made them.
    pub unsafe fn clear(&self, state: &State) {
        // SAFETY: each value and table was boxed by `push`; the tables are no longer reachable once taken.
        unsafe {
            while self.count() > 0 {
                self.pop(state);
            }
            if let Some(directory) = self.rest.take() {
                for page in directory.as_ref().iter().filter_map(Slot::take) {
                    state.unbox(page);
                }
                state.unbox(directory);
            }
        }
    }
}
