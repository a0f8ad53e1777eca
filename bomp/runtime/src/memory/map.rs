//! The runtime's one hash table: a map from addresses, as a trie of their hashes.
//!
//! An array that doubles would need allocations larger than some kernels can give. A trie's nodes
//! are all small and of one size, and it never rehashes.

use core::mem::replace;
use core::ptr::NonNull;

const BITS: u32 = 4;
/// Odd, so that different addresses have different hashes, and part somewhere in the trie.
const MIX: usize = 0x9e37_79b9_7f4a_7c15_u64 as usize;

/// Where a map's nodes come from. Each map is always given the same one.
pub(crate) trait NodeAllocator {
    fn boxed<T>(&self, value: T) -> NonNull<T>;

    /// # Safety
    ///
    /// The value came from `boxed`, needs no drop, and is not used again.
    unsafe fn free<T>(&self, value: NonNull<T>);
}

enum Slot<V> {
    /// A hash, and the value of its address.
    Leaf(usize, V),
    /// The hashes that begin alike, if there are any.
    Branch(Option<Branch<V>>),
}

/// Owns a node.
struct Branch<V>(NonNull<[Slot<V>; 1 << BITS]>);

impl<V> Branch<V> {
    fn slots(&mut self) -> &mut [Slot<V>; 1 << BITS] {
        // SAFETY: `self` has the only pointer to the node, which `prune` frees only as it drops that.
        unsafe { self.0.as_mut() }
    }

    fn slot(&mut self, hash: usize, level: u32) -> &mut Slot<V> {
        &mut self.slots()[hash.rotate_left(BITS * (level + 1)) % (1 << BITS)]
    }
}

impl<V> Slot<V> {
    const EMPTY: Self = Self::Branch(None);

    /// Frees the node of a branch that has nothing below it.
    fn prune(&mut self, allocator: &impl NodeAllocator) {
        if let Self::Branch(Some(branch)) = self
            && branch.slots().iter().all(|slot| matches!(slot, Self::Branch(None)))
        {
            // SAFETY: `update` boxed it, its slots are empty, and its only pointer goes next.
            unsafe { allocator.free(branch.0) };
            *self = Self::EMPTY;
        }
    }

    /// Returns how many values are left.
    fn retain(
        &mut self,
        allocator: &impl NodeAllocator,
        keep: &mut dyn FnMut(V) -> Option<V>,
    ) -> usize {
        if let Self::Branch(branch) = self {
            let slots = branch.iter_mut().flat_map(Branch::slots);
            let left = slots.map(|slot| slot.retain(allocator, keep)).sum();
            self.prune(allocator);
            return left;
        }
        if let Self::Leaf(hash, value) = replace(self, Self::EMPTY)
            && let Some(value) = keep(value)
        {
            *self = Self::Leaf(hash, value);
            return 1;
        }
        0
    }

    fn remove(&mut self, allocator: &impl NodeAllocator, hash: usize, level: u32) -> bool {
        let is_found = match self {
            Self::Leaf(known, _) if *known == hash => {
                *self = Self::EMPTY;
                return true;
            }
            Self::Branch(Some(branch)) => {
                branch.slot(hash, level).remove(allocator, hash, level + 1)
            }
            _ => false,
        };
        self.prune(allocator);
        is_found
    }
}

/// It has memory only while it has values.
pub(crate) struct Map<V> {
    root: Slot<V>,
    len: usize,
}

impl<V> Map<V> {
    pub(crate) const fn new() -> Self {
        Self { root: Slot::EMPTY, len: 0 }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Gives an address the value that `change` makes of its old one.
    #[inline]
    pub(crate) fn update(
        &mut self,
        allocator: &impl NodeAllocator,
        address: usize,
        change: impl FnOnce(Option<V>) -> V,
    ) {
        let hash = address.wrapping_mul(MIX);
        let (mut slot, mut level) = (&mut self.root, 0);
        loop {
            if let Slot::Leaf(known, _) = *slot
                && known != hash
            {
                let mut branch = Branch(allocator.boxed([Slot::EMPTY; 1 << BITS]));
                *branch.slot(known, level) = replace(slot, Slot::EMPTY);
                *slot = Slot::Branch(Some(branch));
            }
            let Slot::Branch(Some(branch)) = slot else { break };
            (slot, level) = (branch.slot(hash, level), level + 1);
        }
        let old = match replace(slot, Slot::EMPTY) {
            Slot::Leaf(_, value) => Some(value),
            Slot::Branch(_) => None,
        };
        self.len += usize::from(old.is_none());
        *slot = Slot::Leaf(hash, change(old));
    }

    /// Removes an address, and says whether it was there.
    pub(crate) fn remove(&mut self, allocator: &impl NodeAllocator, address: usize) -> bool {
        let is_found = self.root.remove(allocator, address.wrapping_mul(MIX), 0);
        self.len -= usize::from(is_found);
        is_found
    }

    /// Replaces each value with what `keep` makes of it, or removes it.
    pub(crate) fn retain(
        &mut self,
        allocator: &impl NodeAllocator,
        keep: &mut dyn FnMut(V) -> Option<V>,
    ) {
        self.len = self.root.retain(allocator, keep);
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use core::cell::Cell;
    use std::boxed::Box;

    use super::*;

    /// Counts the nodes that are alive.
    impl NodeAllocator for Cell<u32> {
        fn boxed<T>(&self, value: T) -> NonNull<T> {
            self.set(self.get() + 1);
            NonNull::from(Box::leak(Box::new(value)))
        }

        unsafe fn free<T>(&self, value: NonNull<T>) {
            self.set(self.get() - 1);
            // SAFETY: `boxed` leaked it.
            drop(unsafe { Box::from_raw(value.as_ptr()) });
        }
    }

    #[test]
    fn it_finds_each_address_and_frees_its_nodes_as_it_empties() {
        let (nodes, mut map) = (Cell::new(0), Map::new());
        let addresses = || (0..3000_usize).map(|n| (n << (n % 3 * 6 + 2)) + n % 3);
        for round in 0..2 {
            for address in addresses() {
                map.update(&nodes, address, |old| {
                    assert_eq!(old, (round == 1).then_some(address));
                    address
                });
            }
        }
        map.retain(&nodes, &mut |address| (address % 4 != 1).then_some(address));
        assert_eq!(map.len(), 2000);
        assert!(addresses().all(|address| map.remove(&nodes, address) == (address % 4 != 1)));
        assert_eq!((map.len(), nodes.get()), (0, 0));
    }
}
