//! Doacross loops, whose iterations wait for earlier ones.
//!
//! The iterations of the whole nest are numbered in order. Each chunk reports on a *gauge* the
//! number below which all its iterations are done. Gauges are reused in a ring, so memory does not
//! grow with the loop; a chunk starts once the last user of its gauge is complete.
//!
//! Where the nest has more iterations than a word can count, inner loops are left out of the
//! numbering. Waits are then longer than they need be, but still right.

use core::alloc::Layout;

use super::{Loop, Method, Order};
use crate::cancel::Construct;
use crate::member::Member;
use crate::sync::{Acquire, AtomicUsize, CachePadded, Relaxed, SeqCst};

type Gauge = CachePadded<AtomicUsize>;

/// The start of the construct's memory. The gauges follow, and then each loop's count.
struct Header {
    gauges: usize,
    /// Loops in the nest, and how many of them are numbered.
    depth: usize,
    numbered: usize,
    /// Numbers in one iteration of the outermost loop.
    row: usize,
}

struct Nest<'a> {
    header: &'a Header,
    gauges: &'a [Gauge],
    counts: &'a [usize],
}

impl Nest<'_> {
    fn gauge(&self, chunk: usize) -> (usize, &AtomicUsize) {
        let index = chunk % self.gauges.len();
        (index, &self.gauges[index])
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

impl Member {
    /// Enters a doacross loop, given how many iterations each of the nest's `depth` loops has.
    pub fn start_doacross(&self, construct: &Loop, depth: usize, count: &dyn Fn(usize) -> u64) {
        self.start_loop(&Loop { order: Order::Doacross, ..*construct });
        let is_fixed = self.share.plan.get().method == Method::Fixed;
        let gauges = self.size() as usize * if is_fixed { 1 } else { 2 };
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
            let backend = self.state.backend();
            crate::console::fatal(backend, format_args!("a doacross loop is too long"));
        }
        let size = (1 + gauges) * size_of::<Gauge>() + numbered * size_of::<usize>();
        const { assert!(cfg!(loom) || size_of::<Header>() <= size_of::<Gauge>()) };
        let layout = Layout::from_size_align(size, align_of::<Gauge>()).ok();
        let attachment = self.attach_to(self.slot(), layout, |memory| {
            // SAFETY: the memory is laid out so, and nobody else has seen it.
            unsafe {
                memory.cast().write(Header { gauges, depth, numbered, row });
                let first = memory.cast::<Gauge>().add(1);
                (0..gauges).for_each(|index| first.add(index).write(Gauge::default()));
                let counts = first.add(gauges).cast::<usize>();
                (0..numbered).for_each(|index| counts.add(index).write(count(index) as usize));
            }
        });
        self.share.gauges.set(Some(attachment));
    }

    fn nest(&self) -> Option<Nest<'_>> {
        let memory = self.share.gauges.get()?.memory;
        // SAFETY: `start_doacross` filled it, and it stays until this member ends the loop.
        unsafe {
            let header: &Header = memory.cast().as_ref();
            let first = memory.cast::<Gauge>().add(1).as_ptr();
            let counts = first.add(header.gauges).cast();
            Some(Nest {
                header,
                gauges: core::slice::from_raw_parts(first, header.gauges),
                counts: core::slice::from_raw_parts(counts, header.numbered),
            })
        }
    }

    /// Says that the present iteration has done what others wait for. `indices` gives its index in
    /// each loop, where the outermost is zero.
    pub fn post_iteration(&self, indices: &dyn Fn(usize) -> u64) {
        let Some((nest, chunk)) = self.nest().zip(self.share.held.get()) else { return };
        if let Some((_, number)) = nest.number(indices) {
            let is_exact = nest.header.numbered == nest.header.depth;
            self.report(&nest, chunk, number + usize::from(is_exact));
        }
    }

    /// Waits for an earlier iteration.
    pub fn await_iteration(&self, indices: &dyn Fn(usize) -> u64) {
        let Some(nest) = self.nest() else { return };
        if let Some((outermost, number)) = nest.number(indices) {
            let chunk = self.share.plan.get().chunk_of(outermost);
            if self.share.held.get() != Some(chunk) {
                self.await_gauge(&nest, chunk, number + 1);
            }
        }
    }

    pub(super) fn begin_doacross_chunk(&self, chunk: usize) {
        let Some(nest) = self.nest() else { return };
        if let Some(earlier) = chunk.checked_sub(nest.gauges.len()) {
            self.await_gauge(&nest, earlier, self.end_of(&nest, earlier));
        }
    }

    pub(super) fn complete_doacross_chunk(&self, chunk: usize) {
        if let Some(nest) = self.nest() {
            self.report(&nest, chunk, self.end_of(&nest, chunk));
        }
    }

    fn end_of(&self, nest: &Nest<'_>, chunk: usize) -> usize {
        self.share.plan.get().iterations(chunk).end as usize * nest.header.row
    }

    fn report(&self, nest: &Nest<'_>, chunk: usize, done: usize) {
        let (index, gauge) = nest.gauge(chunk);
        // The chunk's last post may already have let the gauge's next user start. This is not
        // `fetch_max`, which ThreadSanitizer cannot see.
        let _ = gauge.fetch_update(SeqCst, Relaxed, |old| Some(old.max(done)));
        self.team.announce(index);
    }

    fn await_gauge(&self, nest: &Nest<'_>, chunk: usize, done: usize) {
        let (index, gauge) = nest.gauge(chunk);
        // Acquire pairs with the update in `report`.
        self.await_event(index, || {
            gauge.load(Acquire) >= done || self.is_cancelled(Construct::Region)
        });
    }
}
