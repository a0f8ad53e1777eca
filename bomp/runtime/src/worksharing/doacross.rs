//! Doacross loops, whose iterations wait for earlier ones.
//!
//! The iterations of the whole nest are numbered in order. Each chunk has a *progress counter*, with
//! the number below which all its iterations are done. Counters are reused in a ring, so memory does not
//! grow with the loop; a chunk starts once the last user of its counter is complete. So a counter only
//! rises, and a waiter that finds it high enough may go on, whichever chunk raised it. Each rise is
//! followed by a notice to those who sleep on that counter.
//!
//! Where the nest has more iterations than a word can count, inner loops are left out of the numbering.
//! Waits are then longer than they need be, but still right.

use core::alloc::Layout;

use bomp_backend::__private::sync::{Acquire, AtomicUsize, CachePadded, Relaxed, SeqCst};

use super::plan::Method;
use super::state::Worksharing;
use crate::console::fatal;

type Progress = CachePadded<AtomicUsize>;

/// The start of the construct's memory. The progress counters follow, and then each loop's count.
struct Header {
    ring: usize,
    /// Loops in the nest, and how many of them are numbered.
    depth: usize,
    numbered: usize,
    /// Numbers in one iteration of the outermost loop.
    row: usize,
}

struct Nest<'a> {
    header: &'a Header,
    ring: &'a [Progress],
    counts: &'a [usize],
}

impl Nest<'_> {
    fn progress(&self, chunk: usize) -> (usize, &AtomicUsize) {
        let index = chunk % self.ring.len();
        (index, &self.ring[index])
    }

    /// The outermost index of an iteration and its number, if it is in the nest.
    fn number(&self, indices: &dyn Fn(usize) -> u64) -> Option<(u64, usize)> {
        let (mut outermost, mut number) = (None, 0);
        for (level, &count) in self.counts.iter().enumerate() {
            let index = indices(level);
            outermost.get_or_insert(index);
            number = number * count + usize::try_from(index).ok().filter(|&i| i < count)?;
        }
        Some((outermost?, number))
    }
}

impl Worksharing<'_> {
    /// Completes the start of a doacross loop, given how many iterations each of its nest's `depth`
    /// loops has.
    pub(crate) fn begin_doacross(&self, depth: usize, count: &dyn Fn(usize) -> u64) {
        let ring =
            self.size() as usize * if self.plan.get().method == Method::Static { 1 } else { 2 };
        let (mut numbered, mut total, mut row) = (0, 1_usize, 1);
        while numbered < depth {
            let count = usize::try_from(count(numbered)).ok();
            let Some((count, product)) = count.and_then(|n| Some((n, total.checked_mul(n)?)))
            else {
                break;
            };
            row = if numbered == 0 { 1 } else { usize::wrapping_mul(row, count) };
            (numbered, total) = (numbered + 1, product);
        }
        if numbered == 0 {
            fatal(self.state().backend(), format_args!("a doacross loop is too long"));
        }
        let size = (1 + ring) * size_of::<Progress>() + numbered * size_of::<usize>();
        const { assert!(size_of::<Header>() <= size_of::<Progress>()) };
        let layout = Layout::from_size_align(size, align_of::<Progress>()).ok();
        let share = self.slot_memory(layout, &|memory| {
            // SAFETY: the layout has room for each part, and no other member has the memory yet.
            unsafe {
                memory.cast().write(Header { ring, depth, numbered, row });
                let first = memory.cast::<Progress>().add(1);
                (0..ring).for_each(|index| first.add(index).write(Progress::default()));
                let counts = first.add(ring).cast::<usize>();
                (0..numbered).for_each(|index| counts.add(index).write(count(index) as usize));
            }
        });
        self.doacross_memory.set(Some(share));
    }

    fn nest(&self) -> Option<Nest<'_>> {
        let share = self.doacross_memory.take()?;
        let memory = share.address();
        self.doacross_memory.set(Some(share));
        // SAFETY: `begin_doacross` filled it, and the share keeps it until this member ends the loop.
        unsafe {
            let header: &Header = memory.cast().as_ref();
            let first = memory.cast::<Progress>().add(1).as_ptr();
            Some(Nest {
                header,
                ring: core::slice::from_raw_parts(first, header.ring),
                counts: core::slice::from_raw_parts(first.add(header.ring).cast(), header.numbered),
            })
        }
    }

    /// How many loops the present nest has.
    pub(crate) fn depth(&self) -> usize {
        self.nest().map_or(0, |nest| nest.header.depth)
    }

    /// Says that the present iteration has done what others wait for. `indices` gives its index in each
    /// loop, where the outermost is zero.
    pub(crate) fn post_iteration(&self, indices: &dyn Fn(usize) -> u64) {
        let Some((nest, chunk)) = self.nest().zip(self.held.get()) else { return };
        if let Some((_, number)) = nest.number(indices) {
            let is_exact = nest.header.numbered == nest.header.depth;
            self.report(&nest, chunk, number + usize::from(is_exact));
        }
    }

    /// Waits for an earlier iteration.
    pub(crate) fn wait_for_iteration(&self, indices: &dyn Fn(usize) -> u64) {
        let Some(nest) = self.nest() else { return };
        if let Some((outermost, number)) = nest.number(indices) {
            let chunk = self.plan.get().chunk_of(outermost);
            if self.held.get() != Some(chunk) {
                self.wait_for_progress(&nest, chunk, number + 1);
            }
        }
    }

    #[inline(never)]
    pub(super) fn begin_doacross_chunk(&self, chunk: usize) {
        self.held.set(Some(chunk));
        let Some(nest) = self.nest() else { return };
        if let Some(earlier) = chunk.checked_sub(nest.ring.len()) {
            self.wait_for_progress(&nest, earlier, self.end_of(&nest, earlier));
        }
    }

    #[inline(never)]
    pub(super) fn complete_doacross_chunk(&self, chunk: usize) {
        if let Some(nest) = self.nest() {
            self.report(&nest, chunk, self.end_of(&nest, chunk));
        }
    }

    fn end_of(&self, nest: &Nest<'_>, chunk: usize) -> usize {
        self.plan.get().iterations(chunk).end as usize * nest.header.row
    }

    fn report(&self, nest: &Nest<'_>, chunk: usize, done: usize) {
        let (index, progress) = nest.progress(chunk);
        // The chunk's last post may already have let the counter's next user start. This is not
        // `fetch_max`, which ThreadSanitizer cannot see.
        let _ = progress.fetch_update(SeqCst, Relaxed, |old| Some(old.max(done)));
        self.team.sleepers.notify(index);
    }

    fn wait_for_progress(&self, nest: &Nest<'_>, chunk: usize, done: usize) {
        let (index, progress) = nest.progress(chunk);
        self.team.sleepers.wait_until(self.index, index, || {
            // Pairs with the update in `report`.
            progress.load(Acquire) >= done || self.team.has_absentees() && self.is_absent(chunk)
        });
    }
}
