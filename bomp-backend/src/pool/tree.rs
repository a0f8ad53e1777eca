//! The tree along which a team is released and gathered.

use core::ops::Range;

/// Threads in the order of a heap, with thread 0 at the root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tree {
    size: u32,
    /// Each node has `1 << shift` children.
    shift: u32,
}

impl Tree {
    /// The tree of a team on a machine.
    ///
    /// A team that overfills a small machine is flat: there each level costs a round of context
    /// switches, while few threads can contend for a line at once.
    #[inline]
    pub fn new(size: u32, processors: u32) -> Self {
        let flat = size > processors && processors <= 8;
        // Binary under loom, so that four threads make a model with an inner node.
        let shift = if cfg!(loom) { 1 } else { 2 };
        Self { size, shift: if flat { 15 } else { shift } }
    }

    /// The number of threads.
    #[inline]
    pub fn size(self) -> u32 {
        self.size
    }

    /// The parent of any thread but the root.
    #[inline]
    pub fn parent(self, index: u32) -> u32 {
        debug_assert!((1..self.size).contains(&index));
        (index - 1) >> self.shift
    }

    /// A thread's children.
    #[inline]
    pub fn children(self, index: u32) -> Range<u32> {
        let first = |index: u32| ((index << self.shift) + 1).min(self.size);
        first(index)..first(index + 1)
    }
}
