//! The addresses that Fortran's `allocators` construct has handed out, so that `deallocate` can tell
//! them from those of `malloc`. They are kept in a tree that branches on the bits of their hashes.

use core::cell::Cell;

use bomp_backend::{Lock, State};

use crate::reference::Ref;

type Branch = Cell<Option<Ref<Record>>>;

struct Record {
    address: Cell<usize>,
    below: [Branch; 2],
}

/// A set of addresses. Every call gives the same state.
#[derive(Default)]
pub(crate) struct Registry {
    /// Guards the tree.
    pub(crate) lock: Lock,
    root: Branch,
}

impl Registry {
    /// Follows the branches that `choose` picks from each record, until it picks none.
    fn descend(mut branch: &Branch, mut choose: impl FnMut(&Record) -> Option<usize>) -> &Branch {
        while let Some((record, side)) =
            branch.get().and_then(|record| Some((record, choose(&record)?)))
        {
            // SAFETY: a record stays while it is linked and the lock is held.
            branch = unsafe { &record.pointer().as_ref().below[side] };
        }
        branch
    }

    /// The branch that holds an address, or that would.
    fn find(&self, address: usize) -> &Branch {
        let mut hash = address.wrapping_mul(0x9e37_79b9_7f4a_7c15_u64 as usize);
        Self::descend(&self.root, |record| {
            hash = hash.rotate_left(1);
            (record.address.get() != address).then_some(hash & 1)
        })
    }

    /// Records an address, unless there is no memory.
    pub(crate) fn insert(&self, state: &State, address: usize) -> Option<()> {
        let _guard = self.lock.lock(state);
        let branch = self.find(address);
        if branch.get().is_none() {
            let record = Record { address: Cell::new(address), below: Default::default() };
            // SAFETY: it is freed only once it has been unlinked.
            branch.set(Some(unsafe { Ref::new(state.boxed(|_| record)?) }));
        }
        Some(())
    }

    /// Forgets an address, and says whether it was recorded.
    pub(crate) fn remove(&self, state: &State, address: usize) -> bool {
        let _guard = self.lock.lock(state);
        Self::unlink(state, self.find(address))
    }

    pub(crate) fn clear(&self, state: &State) {
        let _guard = self.lock.lock(state);
        while Self::unlink(state, &self.root) {}
    }

    /// Any leaf below a record can take its place.
    fn unlink(state: &State, branch: &Branch) -> bool {
        let to_leaf =
            Self::descend(branch, |record| record.below.iter().position(|l| l.get().is_some()));
        let Some((record, leaf)) = branch.get().zip(to_leaf.take()) else { return false };
        record.address.set(leaf.address.get());
        // SAFETY: `insert` boxed it, and it has just been unlinked.
        unsafe { state.unbox(leaf.pointer()) };
        true
    }
}
