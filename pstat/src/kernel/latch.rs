//! A record with one writer at a time and any number of readers, from 32-bit loads and stores alone.
//!
//! There are two copies, and the version's low bit names the current one. The writer fills the other and then
//! advances the version; a reader starts again if the version moved under it. So the writer never waits, and a
//! reader that interrupts the writer on its own core still finds a whole copy, where a sequence lock would hang.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::sync::{AtomicU32, fence};

#[derive(Debug)]
pub(super) struct Latch<const N: usize> {
    pub(super) version: AtomicU32,
    pub(super) copies: [[[AtomicU32; 2]; N]; 2],
}

impl<const N: usize> Latch<N> {
    // One copy of each serves all reports and queries, which keeps a small kernel small.
    #[inline(never)]
    pub(super) fn write(&self, words: [u64; N]) {
        let next = self.version.load(Relaxed).wrapping_add(1);
        // Pairs with the fence in `read`: whoever sees a store below also sees the version that retired this copy.
        fence(Release);
        for ([low, high], word) in self.copies[next as usize & 1].iter().zip(words) {
            low.store(word as u32, Relaxed);
            high.store((word >> 32) as u32, Relaxed);
        }
        // Pairs with the first load in `read`.
        self.version.store(next, Release);
    }

    #[inline(never)]
    pub(super) fn read(&self) -> [u64; N] {
        loop {
            // Pairs with the last store in `write`.
            let version = self.version.load(Acquire);
            let words = self.copies[version as usize & 1].each_ref().map(|[low, high]| {
                u64::from(low.load(Relaxed)) | u64::from(high.load(Relaxed)) << 32
            });
            // Pairs with the fence in `write`.
            fence(Acquire);
            if self.version.load(Relaxed) == version {
                return words;
            }
        }
    }
}
