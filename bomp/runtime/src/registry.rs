//! The addresses that Fortran's `allocators` construct has handed out, so that `deallocate` can tell
//! them from those of `malloc`. They are kept in a tree that branches on the bits of their hashes.

use core::cell::Cell;

use crate::reference::Ref;
use crate::runtime::Runtime;

type Link = Cell<Option<Ref<Node>>>;

struct Node {
    address: Cell<usize>,
    below: [Link; 2],
}

/// The runtime's lock guards it.
#[derive(Default)]
pub(crate) struct Registry(Link);

impl Registry {
    /// Follows the branches that `choose` picks from each node, until it picks none.
    fn descend(mut link: &Link, mut choose: impl FnMut(&Node) -> Option<usize>) -> &Link {
        while let Some((node, side)) = link.get().and_then(|node| Some((node, choose(&node)?))) {
            // SAFETY: a node stays while it is linked and the lock is held.
            link = unsafe { &node.pointer().as_ref().below[side] };
        }
        link
    }

    /// The link that holds an address, or that would.
    fn find(&self, address: usize) -> &Link {
        let mut hash = address.wrapping_mul(0x9e37_79b9_7f4a_7c15_u64 as usize);
        Self::descend(&self.0, |node| {
            hash = hash.rotate_left(1);
            (node.address.get() != address).then_some(hash & 1)
        })
    }
}

impl Runtime {
    /// Records an address.
    pub fn register_allocation(&self, address: usize) {
        self.insist(|| {
            let _guard = self.lock.lock(self.state);
            let link = self.registry.find(address);
            if link.get().is_none() {
                let node = Node { address: Cell::new(address), below: Default::default() };
                // SAFETY: it is freed only once it has been unlinked.
                link.set(Some(unsafe { Ref::new(self.state.boxed(|_| node)?) }));
            }
            Some(())
        });
    }

    /// Forgets an address, and says whether it was recorded.
    pub fn unregister_allocation(&self, address: usize) -> bool {
        let _guard = self.lock.lock(self.state);
        self.remove(self.registry.find(address))
    }

    pub(crate) fn clear_registry(&self) {
        while self.remove(&self.registry.0) {}
    }

    /// Any leaf below a node can take its place.
    fn remove(&self, link: &Link) -> bool {
        let to_leaf =
            Registry::descend(link, |node| node.below.iter().position(|l| l.get().is_some()));
        let Some((node, leaf)) = link.get().zip(to_leaf.take()) else { return false };
        node.address.set(leaf.address.get());
        // SAFETY: it is unlinked.
        unsafe { self.state.unbox(leaf.pointer()) };
        true
    }
}
