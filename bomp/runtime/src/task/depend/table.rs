//! A parent's map from addresses to their latest phases: a trie of hashes, in small blocks.

use super::Phase;
use crate::member::Member;
use crate::reference::Ref;
use crate::sync::Cell;
use crate::task::stock::Class;

const BITS: u32 = 4;
/// Entries below which a sweep is not worth while.
const SLACK: usize = if cfg!(loom) { 1 } else { 16 * size_of::<usize>() };
/// Odd, so that different addresses have different hashes, and part somewhere in the trie.
const MIX: usize = 0x9e37_79b9_7f4a_7c15_u64 as usize;

#[derive(Clone, Copy)]
enum Entry {
    /// A hash, and the latest phase of its address.
    Leaf(usize, Ref<Phase>),
    /// The hashes that begin alike, if there are any.
    Branch(Option<Ref<Node>>),
}

/// Only the parent's thread uses it, so loom has nothing to check.
struct Node([core::cell::Cell<Entry>; 1 << BITS]);

const EMPTY: Entry = Entry::Branch(None);

impl Node {
    const CLASS: Class = Class::of::<Self>();

    fn new(member: &Member) -> Ref<Self> {
        let node = Self([const { core::cell::Cell::new(EMPTY) }; 1 << BITS]);
        // SAFETY: the block is fresh, and is freed once it has been unlinked.
        unsafe { Ref::place(member.demand(Self::CLASS), node) }
    }

    fn entry(&self, hash: usize, level: u32) -> &core::cell::Cell<Entry> {
        &self.0[hash.rotate_left(BITS * (level + 1)) % (1 << BITS)]
    }

    fn for_each(&self, visit: &mut dyn FnMut(&mut Option<Ref<Phase>>)) {
        for entry in &self.0 {
            match entry.get() {
                Entry::Leaf(hash, phase) => {
                    let mut latest = Some(phase);
                    visit(&mut latest);
                    entry.set(latest.map_or(EMPTY, |phase| Entry::Leaf(hash, phase)));
                }
                Entry::Branch(node) => node.iter().for_each(|node| node.for_each(visit)),
            }
        }
    }

    /// Frees the empty nodes below this one, and says whether it is empty itself.
    fn prune(&self, member: &Member) -> bool {
        for entry in &self.0 {
            if let Entry::Branch(Some(node)) = entry.get()
                && node.prune(member)
            {
                entry.set(EMPTY);
                // SAFETY: it is unlinked, and came from this member's stock.
                unsafe { member.stock.put(node.pointer().cast(), Self::CLASS) };
            }
        }
        self.0.iter().all(|entry| matches!(entry.get(), Entry::Branch(None)))
    }
}

/// It belongs to the parent's frame.
pub(in crate::task) struct Table {
    root: Ref<Node>,
    len: Cell<usize>,
    sweep_at: Cell<usize>,
    /// Whether a child has depended on all memory.
    pub(super) has_all_memory: Cell<bool>,
}

impl Table {
    #[cold]
    pub(super) fn new(member: &Member) -> Ref<Self> {
        let table = Self {
            root: Node::new(member),
            len: Cell::new(0),
            sweep_at: Cell::new(SLACK),
            has_all_memory: Cell::new(false),
        };
        // SAFETY: the block is fresh, and stays until `free`.
        unsafe { Ref::place(member.demand(Class::of::<Self>()), table) }
    }

    pub(super) fn len(&self) -> usize {
        self.len.get()
    }

    /// Lets `change` set the latest phase of an address.
    #[inline]
    pub(super) fn update(
        &self,
        member: &Member,
        address: usize,
        change: impl FnOnce(&mut Option<Ref<Phase>>),
    ) {
        let hash = address.wrapping_mul(MIX);
        let (mut node, mut level) = (self.root, 0);
        let mut latest = loop {
            node = match node.entry(hash, level).get() {
                Entry::Branch(Some(below)) => below,
                Entry::Branch(None) => {
                    self.len.set(self.len() + 1);
                    break None;
                }
                Entry::Leaf(known, phase) if known == hash => break Some(phase),
                other @ Entry::Leaf(known, _) => {
                    let below = Node::new(member);
                    below.entry(known, level + 1).set(other);
                    node.entry(hash, level).set(Entry::Branch(Some(below)));
                    below
                }
            };
            level += 1;
        };
        change(&mut latest);
        node.entry(hash, level).set(latest.map_or(EMPTY, |phase| Entry::Leaf(hash, phase)));
    }

    pub(super) fn for_each(&self, visit: &mut dyn FnMut(&mut Option<Ref<Phase>>)) {
        self.root.for_each(visit);
    }

    /// Drops the addresses whose tasks are all complete, each time that the table has doubled.
    #[inline]
    pub(super) fn sweep_if_due(&self, member: &Member) {
        if self.len() > self.sweep_at.get() {
            self.remove(member, Phase::is_over);
            self.sweep_at.set(2 * self.len() + SLACK);
        }
    }

    #[cold]
    fn remove(&self, member: &Member, unwanted: fn(&Phase) -> bool) {
        self.for_each(&mut |latest| {
            if let Some(phase) = latest.take_if(|phase| unwanted(phase)) {
                member.leave(phase, member.index as u16);
                self.len.set(self.len() - 1);
            }
        });
        self.root.prune(member);
    }

    /// # Safety
    ///
    /// `member` made the table, which is not used again.
    #[cold]
    pub(super) unsafe fn free(table: Ref<Self>, member: &Member) {
        table.remove(member, |_| true);
        // SAFETY: the caller's promise.
        unsafe {
            member.stock.put(table.root.pointer().cast(), Node::CLASS);
            member.stock.put(table.pointer().cast(), Class::of::<Self>());
        }
    }
}
