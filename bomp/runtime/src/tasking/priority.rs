//! The team's queue of ready tasks that have a priority.
//!
//! A member in a barrier wants the most urgent task of all, and any other wants the most urgent among
//! some parent's children or some group's tasks. So tasks are in a search tree by group and parent,
//! in which each node knows the most urgent of its subtree. The tree is a treap, so every operation
//! takes a time and a stack that grow as the logarithm of its size. Among equals the oldest is first.

use core::cell::Cell;
use core::cmp::Reverse;
use core::marker::PhantomData;
use core::ops::RangeInclusive;
use core::ptr::NonNull;

use bomp_backend::__private::sync::{AtomicUsize, BEFORE_FENCE, Relaxed};
use bomp_backend::{Lock, State};

use super::deque::Contended;
use super::handle::Handle;

/// The addresses of a task's group and of its parent.
pub(super) type Key = (usize, usize);

/// The part of a task by which it is in the tree.
pub(super) struct Ranked {
    key: Key,
    priority: u32,
    /// How many were inserted before it.
    serial: Cell<u64>,
    below: [Cell<Tree>; 2],
    /// The most urgent in its subtree, if that is not the node itself.
    best: Cell<Tree>,
}

impl Ranked {
    pub(super) fn new(key: Key, priority: u32) -> Self {
        Self {
            key,
            priority,
            serial: Cell::new(0),
            below: Default::default(),
            best: Cell::new(None),
        }
    }
}

type Tree = Option<Node>;

/// A task in the tree. One exists only while the queue's lock is held, or inside the tree.
#[derive(Clone, Copy, PartialEq)]
struct Node(NonNull<Ranked>);

impl Node {
    fn get(&self) -> &Ranked {
        // SAFETY: the queue owns a task from `insert` until it is removed, under the lock.
        unsafe { self.0.as_ref() }
    }

    fn order(self) -> (Key, u64) {
        (self.get().key, self.get().serial.get())
    }

    fn urgency(&self) -> (u32, Reverse<u64>) {
        (self.get().priority, Reverse(self.get().serial.get()))
    }

    /// Looks random. Heavier nodes are nearer the root.
    fn weight(self) -> u64 {
        const MIX: u64 = 0x9e37_79b9_7f4a_7c15;
        let mixed = self.get().serial.get().wrapping_mul(MIX);
        (mixed ^ mixed >> 32).wrapping_mul(MIX)
    }

    fn child(self, side: usize) -> Tree {
        self.get().below[side].get()
    }

    fn best(self) -> Self {
        self.get().best.get().unwrap_or(self)
    }

    fn with_child(self, side: usize, child: Tree) -> Self {
        self.get().below[side].set(child);
        let below = (0..2).filter_map(|side| self.child(side)).map(Self::best);
        self.get().best.set(below.chain([self]).max_by_key(Self::urgency));
        self
    }

    fn side_of(self, other: Self) -> usize {
        usize::from(other.order() > self.order())
    }
}

fn insert(tree: Tree, new: Node) -> Node {
    let Some(root) = tree else { return new };
    let side = root.side_of(new);
    let child = insert(root.child(side), new);
    if child.weight() <= root.weight() {
        return root.with_child(side, Some(child));
    }
    child.with_child(1 - side, Some(root.with_child(side, child.child(1 - side))))
}

fn merge(low: Tree, high: Tree) -> Tree {
    let Some((left, right)) = low.zip(high) else { return low.or(high) };
    Some(if left.weight() > right.weight() {
        left.with_child(1, merge(left.child(1), high))
    } else {
        right.with_child(0, merge(low, right.child(0)))
    })
}

fn remove(tree: Tree, old: Node) -> Tree {
    let root = tree?;
    if root == old {
        return merge(root.child(0), root.child(1));
    }
    let side = root.side_of(old);
    Some(root.with_child(side, remove(root.child(side), old)))
}

/// Improves on `found` with a node whose key is in the range, and that is `wanted`.
fn find(tree: Tree, keys: &RangeInclusive<Key>, wanted: &dyn Fn(Node) -> bool, found: &mut Tree) {
    let beats = |node: Node, found: &Tree| found.is_none_or(|old| node.urgency() > old.urgency());
    let fits = |node: Node| keys.contains(&node.get().key) && wanted(node);
    let Some(root) = tree.filter(|root| beats(root.best(), found)) else { return };
    if fits(root.best()) {
        *found = Some(root.best());
        return;
    }
    if beats(root, found) && fits(root) {
        *found = Some(root);
    }
    if *keys.start() <= root.get().key {
        find(root.child(0), keys, wanted, found);
    }
    if root.get().key <= *keys.end() {
        find(root.child(1), keys, wanted, found);
    }
}

/// The lock guards the cells, here and in the nodes.
pub(super) struct PriorityQueue<T> {
    lock: Lock,
    len: AtomicUsize,
    root: bomp_backend::__private::sync::Cell<Tree>,
    inserted: Cell<u64>,
    owns: PhantomData<T>,
}

impl<T: Handle<Ranked>> PriorityQueue<T> {
    pub(super) fn new() -> Self {
        Self {
            lock: Lock::new(),
            len: AtomicUsize::new(0),
            root: Default::default(),
            inserted: Cell::new(0),
            owns: PhantomData,
        }
    }

    /// About how many tasks there are.
    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    #[cold]
    pub(super) fn push(&self, state: &State, task: T) {
        let _guard = self.lock.lock(state);
        let node = Node(task.into_part());
        node.get().serial.set(self.inserted.replace(self.inserted.get() + 1));
        node.get().below[0].set(None);
        self.root.set(Some(insert(self.root.get(), node.with_child(1, None))));
        // A look for sleepers follows.
        self.len.fetch_add(1, BEFORE_FENCE);
    }

    /// Takes the most urgent task of all if it is `wanted`, and otherwise the most urgent that is
    /// and whose key is in one of the ranges. It `waits` for the lock, or gives up.
    #[cold]
    pub(super) fn take(
        &self,
        state: &State,
        waits: bool,
        ranges: &mut dyn Iterator<Item = RangeInclusive<Key>>,
        wanted: &dyn Fn(&T) -> bool,
    ) -> Result<Option<T>, Contended> {
        let _guard = match waits {
            true => self.lock.lock(state),
            false if self.lock.is_locked() => return Err(Contended),
            false => self.lock.try_lock(state).ok_or(Contended)?,
        };
        // SAFETY: the node is in the tree, and the lock keeps it there.
        let wanted = |node: Node| unsafe { T::peek(node.0, wanted) };
        let mut found = self.root.get().map(Node::best).filter(|&best| wanted(best));
        if found.is_none() {
            ranges.for_each(|keys| find(self.root.get(), &keys, &wanted, &mut found));
        }
        let Some(node) = found else { return Ok(None) };
        self.root.set(remove(self.root.get(), node));
        self.len.fetch_sub(1, Relaxed);
        // SAFETY: `push` made the node of a task, and it has now left the tree.
        Ok(Some(unsafe { T::from_part(node.0) }))
    }
}

#[cfg(all(test, not(loom)))]
#[allow(clippy::borrowed_box, reason = "a box is the handle that is lent")]
mod tests {
    use std::boxed::Box;
    use std::vec::Vec;

    use bomp_backend::{Config, Serial};

    use super::*;

    fn height(tree: Tree) -> u32 {
        tree.map_or(0, |node| 1 + height(node.child(0)).max(height(node.child(1))))
    }

    #[test]
    fn it_agrees_with_a_sorted_list_and_stays_shallow() {
        // SAFETY: only this test uses it.
        static BACKEND: Serial = unsafe { Serial::new() };
        let state = State::new(&BACKEND, Config::new(1));
        let (queue, mut list) = (PriorityQueue::<Box<Ranked>>::new(), Vec::new());
        let mut seed = 1_u64;
        let mut pick = |bound: usize| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (seed >> 33) as usize % bound
        };
        for serial in 0..6000 {
            let (key, priority) = ((pick(3), pick(5)), [serial as u32, 7, pick(9) as u32][pick(3)]);
            queue.push(&state, Box::new(Ranked::new(key, priority)));
            list.push((priority, Reverse(serial), key));
            if pick(3) == 0 {
                let group = pick(4);
                let keys = (group, pick(3))..=(group, 2 + pick(3));
                let fits =
                    |key: Key, priority: u32| keys.contains(&key) && !priority.is_multiple_of(4);
                let expected = list.iter().copied().filter(|task| fits(task.2, task.0)).max();
                list.retain(|&task| Some(task) != expected);
                let wanted = |task: &Box<Ranked>| fits(task.key, task.priority);
                let taken = queue
                    .take(&state, true, &mut [keys.clone()].into_iter(), &wanted)
                    .ok()
                    .flatten();
                assert_eq!(taken.map(|t| (t.priority, Reverse(t.serial.get()), t.key)), expected);
            }
        }
        assert!(queue.len() > 4000 && height(queue.root.get()) < 40);
        list.sort_unstable();
        while let Ok(Some(task)) = queue.take(&state, false, &mut core::iter::empty(), &|_| true) {
            assert_eq!(list.pop(), Some((task.priority, Reverse(task.serial.get()), task.key)));
        }
        assert_eq!(list, []);
    }
}
