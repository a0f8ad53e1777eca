//! The tree along which a team is released, gathered and woken.
//!
//! Threads are numbered in pre-order, so each subtree is a run of consecutive numbers. Binding gives such
//! threads neighbouring places, and kernels tend to as well. So few edges join two sockets, whichever
//! numbers the sockets begin at: at most three on each level for each boundary.

use crate::sync::{Parker, WaitContext};

/// The most children. It is two under loom, so that four threads make a model with an inner node.
const ARITY: u32 = if cfg!(loom) { 2 } else { 4 };

/// One thread's place in its team's tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node {
    index: u32,
    /// The number after those of its subtree.
    end: u32,
    /// The size of each child's subtree but the last.
    stride: u32,
}

impl Node {
    #[inline]
    fn spanning(index: u32, end: u32) -> Self {
        Self { index, end, stride: (end - index - 1).div_ceil(ARITY).max(1) }
    }

    /// Thread 0 of a team of one or more on a machine.
    ///
    /// A team that overfills a small machine is flat: there each level costs a round of context
    /// switches, while few threads can contend for a line at once.
    #[inline]
    pub fn root(size: u32, processors: u32) -> Self {
        let is_flat = size <= ARITY + 1 || size > processors && processors <= 8;
        if is_flat { Self { index: 0, end: size, stride: 1 } } else { Self::spanning(0, size) }
    }

    /// The parent of a thread of this subtree, and the thread itself. The top is its own parent.
    #[inline]
    pub fn find(self, index: u32) -> (Self, Self) {
        debug_assert!((self.index..self.end).contains(&index));
        let (mut parent, mut node) = (self, self);
        while node.index != index {
            let mut child = if node.stride == 1 { index } else { node.index + 1 };
            while child + node.stride <= index {
                child += node.stride;
            }
            (parent, node) = (node, node.child(child));
        }
        (parent, node)
    }

    #[inline]
    fn child(self, index: u32) -> Self {
        Self::spanning(index, self.end.min(index + self.stride))
    }

    /// The thread's number.
    #[inline]
    pub fn index(self) -> u32 {
        self.index
    }

    /// Whether no thread is further down than its children.
    #[inline]
    pub fn is_flat(self) -> bool {
        self.stride == 1
    }

    /// Whether it is the top of a team that is flat only because it overfills the machine.
    #[inline]
    pub(super) fn is_wide(self) -> bool {
        self.is_flat() && self.end - self.index > ARITY + 1
    }

    /// Its children's numbers, in order.
    #[inline]
    pub fn children(self) -> impl Iterator<Item = u32> + Clone {
        let mut next = self.index + 1;
        core::iter::from_fn(move || {
            let child = next;
            next += self.stride;
            (child < self.end).then_some(child)
        })
    }

    /// Wakes all who sleep below this thread, in time that grows as their logarithm. It must follow a
    /// `SeqCst` fence.
    ///
    /// A child that it wakes is told to relay, and must call this in its turn. One that is awake may be
    /// busy for long, so its part is done for it.
    #[cold]
    pub fn wake_below<'a>(self, context: &WaitContext, parker: &dyn Fn(u32) -> &'a Parker) {
        for child in self.children() {
            if self.is_flat() {
                parker(child).unpark(context);
            } else if !parker(child).unpark_to_relay(context) {
                self.child(child).wake_below(context, parker);
            }
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn each_thread_is_a_child_of_its_parent_and_of_no_other() {
        for (size, processors) in (1..300).flat_map(|size| [(size, 2), (size, 512)]) {
            let root = Node::root(size, processors);
            let mut edges = 0;
            for index in 0..size {
                let (_, node) = root.find(index);
                assert!(processors == 2 || node.children().count() <= 4);
                edges +=
                    node.children().inspect(|&child| assert_eq!(root.find(child).0, node)).count();
            }
            assert_eq!(edges, size as usize - 1);
        }
    }

    #[test]
    fn few_edges_cross_any_boundary() {
        let root = Node::root(256, 256);
        for boundary in 1..256 {
            let crossing = (boundary..256).filter(|&index| root.find(index).0.index < boundary);
            assert!(crossing.count() <= 13, "{boundary}");
        }
    }
}
