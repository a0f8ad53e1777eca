//! Entering a loop, and getting its chunks.

use core::alloc::Layout;
use core::ptr::NonNull;

use bomp_backend::__private::sync::Relaxed;
use bomp_backend::ScheduleKind;

use super::plan::{Chunk, Method, Order, Plan, Space};
use super::state::Worksharing;

impl Worksharing<'_> {
    /// Enters a loop. Every member gives the same one.
    #[inline]
    pub(crate) fn begin_loop(&self, space: Space, kind: ScheduleKind, chunk: u64, order: Order) {
        // A doacross loop has to find the chunk of any iteration quickly.
        let is_replaced = kind == ScheduleKind::Guided && order == Order::Doacross;
        let kind = if is_replaced { ScheduleKind::Dynamic } else { kind };
        let plan = Plan::new(space, kind, chunk, self.size());
        if plan.method != Method::Static || order != Order::Monotonic {
            self.next_slot();
        }
        self.in_loop.set(true);
        self.held.set(None);
        self.order.set(order);
        self.plan.set(plan);
        self.progress.set(plan.start_of(self.index));
        self.is_dynamic.set(plan.method == Method::Dynamic && order == Order::Monotonic);
        if self.is_dynamic.get() {
            self.dynamic.start(&plan, self.size());
        } else {
            self.dynamic.stop();
        }
    }

    /// How many iterations a chunk of the present loop has.
    pub(crate) fn iterations_in(&self, chunk: Chunk) -> u64 {
        let step = self.plan.get().space.step;
        let distance = chunk.end.wrapping_sub(chunk.start);
        let distance = if (step as i64) < 0 { distance.wrapping_neg() } else { distance };
        distance.div_ceil((step as i64).unsigned_abs().max(1))
    }

    /// The member's next chunk, if it has claimed one ahead.
    #[inline(always)]
    pub(crate) fn take_chunk(&self) -> Option<Chunk> {
        self.dynamic.take()
    }

    /// The member's next chunk, where [`take_chunk`](Self::take_chunk) has none.
    #[inline]
    pub(crate) fn claim_chunk(&self) -> Option<Chunk> {
        if self.is_dynamic.get() { self.claim_dynamic() } else { self.claim_other() }
    }

    #[inline(never)]
    fn claim_dynamic(&self) -> Option<Chunk> {
        self.dynamic.claim(self.state(), &self.cursor.slot().counter, &self.plan, self.size())
    }

    #[inline]
    fn claim_other(&self) -> Option<Chunk> {
        let order = self.order.get();
        match (self.held.take(), order) {
            (Some(chunk), Order::Ordered) => self.pass_turn(chunk),
            (Some(chunk), _) => self.complete_doacross_chunk(chunk),
            (None, _) => {}
        }
        let (plan, mut progress) = (self.plan.get(), self.progress.get());
        // The counter guards no data.
        let next = plan.claim(&mut progress, || self.cursor.slot().counter.fetch_add(1, Relaxed));
        self.progress.set(progress);
        let (number, iterations) = next?;
        match order {
            Order::Monotonic => {}
            Order::Ordered => self.held.set(Some(number)),
            Order::Doacross => self.begin_doacross_chunk(number),
        }
        Some(plan.space.chunk(iterations))
    }

    /// Zeroed memory that is the same for all members, until they end the loop that comes next.
    pub(crate) fn loop_memory(&self, size: usize) -> NonNull<u8> {
        let share = self.acquire_memory(Layout::from_size_align(size, 64).ok());
        let address = share.address();
        self.loop_memory.set(Some(share));
        address
    }
}
