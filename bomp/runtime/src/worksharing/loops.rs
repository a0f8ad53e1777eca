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
        let plan = Plan::new(space, kind, chunk, self.size()).for_thread(self.index);
        if plan.method != Method::Static || order != Order::Monotonic {
            self.next_slot();
        }
        self.in_loop.set(true);
        self.held.set(None);
        self.order.set(order);
        self.plan.set(plan);
        if self.is_plain_dynamic(&plan) {
            self.dynamic.start(&plan, self.size());
        } else {
            self.dynamic.stop();
        }
    }

    #[inline]
    fn is_plain_dynamic(&self, plan: &Plan) -> bool {
        plan.method == Method::Dynamic && self.order.get() == Order::Monotonic
    }

    /// The member's next chunk, if it can be had quickly. Otherwise the error goes to
    /// [`next_chunk_slowly`](Self::next_chunk_slowly).
    #[inline(always)]
    pub(crate) fn next_chunk_quickly(&self) -> Result<Chunk, Option<usize>> {
        self.dynamic.claim(&self.cursor.slot().counter)
    }

    #[inline(never)]
    pub(crate) fn next_chunk_slowly(&self, claimed: Option<usize>) -> Option<Chunk> {
        let (order, mut plan) = (self.order.get(), self.plan.get());
        match (self.held.take(), order) {
            (Some(chunk), Order::Ordered) => self.pass_turn(chunk),
            (Some(chunk), _) => self.complete_doacross_chunk(chunk),
            (None, _) => {}
        }
        let (counter, is_dynamic) = (&self.cursor.slot().counter, self.is_plain_dynamic(&plan));
        if is_dynamic {
            self.dynamic.before_slow_claim(self.state(), counter, self.size());
        }
        // The counter guards no data.
        let next = plan.claim(|| claimed.unwrap_or_else(|| counter.fetch_add(1, Relaxed)));
        self.plan.set(plan);
        let Some((number, iterations)) = next else {
            self.dynamic.stop();
            return None;
        };
        match order {
            Order::Monotonic if is_dynamic => {
                self.dynamic.after_slow_claim(self.state(), number, &plan)
            }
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
