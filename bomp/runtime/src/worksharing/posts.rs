//! Doacross loops whose iterations the compiler shares out itself, so that no chunks are known.
//!
//! Each iteration has a bit in memory that the members share. It is set once, by an update that releases
//! what the iteration did, and those who sleep on its word are then notified.

use core::alloc::Layout;

use bomp_backend::__private::sync::{Acquire, AtomicU32, SeqCst};

use super::shared_memory::SharedMemory;
use super::state::Worksharing;

/// One member's share in the bits of a loop.
pub struct Posts {
    memory: SharedMemory,
    words: usize,
}

impl Posts {
    /// An iteration's word with its index, and its bit.
    fn find(&self, iteration: usize) -> Option<(&AtomicU32, usize, u32)> {
        let index = iteration / 32;
        // SAFETY: `begin_posts` wrote so many words, and the share keeps them.
        let word = || unsafe { self.memory.address().cast::<AtomicU32>().add(index).as_ref() };
        (index < self.words).then(|| (word(), index, 1 << (iteration % 32)))
    }
}

impl Worksharing<'_> {
    /// Gets a clear bit for each iteration, as a construct of its own. `None` is too many to count.
    pub(crate) fn begin_posts(&self, iterations: Option<usize>) -> Posts {
        let words = iterations.map_or(usize::MAX, |iterations| iterations.div_ceil(32));
        self.next_slot();
        let memory = self.slot_memory(Layout::array::<AtomicU32>(words).ok(), &|memory| {
            // SAFETY: the layout has so many words, and no other member has the memory yet.
            (0..words)
                .for_each(|index| unsafe { memory.cast().add(index).write(AtomicU32::new(0)) });
        });
        Posts { memory, words }
    }

    pub(crate) fn post(&self, posts: &Posts, iteration: usize) {
        if let Some((word, key, bit)) = posts.find(iteration) {
            word.fetch_or(bit, SeqCst);
            self.team.sleepers.notify(key);
        }
    }

    /// Waits until an iteration is posted, or a member has left a cancelled region and may never post it.
    pub(crate) fn wait_for_post(&self, posts: &Posts, iteration: usize) {
        if let Some((word, key, bit)) = posts.find(iteration) {
            // Pairs with the update in `post`.
            let is_posted = || word.load(Acquire) & bit != 0 || self.team.has_absentees();
            self.team.sleepers.wait_until(self.index, key, is_posted);
        }
    }

    /// # Safety
    ///
    /// This member began them, in the present region.
    pub(crate) unsafe fn end_posts(&self, posts: Posts) {
        // SAFETY: `begin_posts` got the share from the team's list.
        unsafe { self.release_memory(posts.memory) };
    }
}
