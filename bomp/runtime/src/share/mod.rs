//! Worksharing: loops, `sections` and `single`.
//!
//! Every thread works out a construct's plan for itself. All that the threads share is a [`Slot`],
//! which is zero when the first of them comes to it, so none has to set a construct up for the rest.

mod attachment;
mod doacross;
mod ledger;
mod ordered;
mod plan;
mod single;
#[cfg(target_pointer_width = "64")]
mod stealing;

use bomp_backend::ScheduleKind;

pub(crate) use attachment::Attachment;
use ledger::{Cursor, First};
pub(crate) use ledger::{Ledger, Slot};
pub use plan::{Loop, Order, Space};
pub(crate) use plan::{Method, Plan};

use crate::member::Member;
use crate::reference::Ref;
use crate::sync::{Cell, Relaxed};

/// A member's part in worksharing.
pub(crate) struct Share {
    plan: Cell<Plan>,
    order: Cell<Order>,
    slot: Cell<Option<Ref<Slot>>>,
    /// The chunk that an ordered or doacross loop has not yet finished.
    held: Cell<Option<usize>>,
    /// Memory to give up at the end of the construct: the program's, and a doacross loop's.
    attachment: Cell<Option<Ref<Attachment>>>,
    gauges: Cell<Option<Ref<Attachment>>>,
    cursor: Cell<Cursor>,
    first: Cell<First>,
    /// Whether the member is between the start and the end of a loop.
    is_open: Cell<bool>,
    /// `single` constructs met.
    singles: Cell<u32>,
    #[cfg(target_pointer_width = "64")]
    stash: stealing::Stash,
}

impl Share {
    pub(crate) fn new() -> Self {
        Self {
            plan: Cell::new(Plan::new(Space::up_to(0), ScheduleKind::Static, 0, 1)),
            order: Cell::new(Order::Monotonic),
            slot: Cell::new(None),
            held: Cell::new(None),
            attachment: Cell::new(None),
            gauges: Cell::new(None),
            cursor: Cell::new(Cursor::START),
            first: Cell::new(First::Free),
            is_open: Cell::new(false),
            singles: Cell::new(0),
            #[cfg(target_pointer_width = "64")]
            stash: stealing::Stash::default(),
        }
    }

    /// Takes on the counts of a member that has been in every region.
    pub(crate) fn follow(&self, other: &Self) {
        self.cursor.set(other.cursor.get());
        self.singles.set(other.singles.get());
        #[cfg(target_pointer_width = "64")]
        self.stash.follow(&other.stash);
    }

    pub(crate) fn clear(&self) {
        self.follow(&Self::new());
        self.attachment.set(None);
        self.gauges.set(None);
        self.forget_first_slot();
    }

    #[inline]
    pub(crate) fn forget_first_slot(&self) {
        self.first.set(First::Free);
        self.is_open.set(false);
    }
}

impl Member {
    /// Enters a loop. Every thread of the team gives the same one.
    #[inline(never)]
    pub fn start_loop(&self, construct: &Loop) {
        let Loop { space, mut kind, mut chunk, mut order } = *construct;
        if kind.is_none() {
            let schedule = self.controls().task.schedule;
            (kind, chunk) = (Some(schedule.kind), schedule.chunk.into());
            if schedule.monotonic && order == Order::Any {
                order = Order::Monotonic;
            }
        }
        let kind = match kind {
            // A doacross loop has to find the chunk of any iteration quickly.
            Some(ScheduleKind::Guided) if order == Order::Doacross => ScheduleKind::Dynamic,
            kind => kind.unwrap_or(ScheduleKind::Static),
        };
        let share = &self.share;
        let plan = Plan::new(space, kind, chunk, self.size()).for_thread(self.index);
        let needs_slot =
            plan.method != Method::Fixed || matches!(order, Order::Ordered | Order::Doacross);
        share.slot.set(needs_slot.then(|| self.next_slot()));
        share.is_open.set(true);
        share.held.set(None);
        share.order.set(order);
        share.plan.set(plan);
        #[cfg(target_pointer_width = "64")]
        self.consider_stealing();
    }

    /// The first value of the thread's next chunk and the value at which it ends, if the thread
    /// has one put by.
    #[inline(always)]
    pub fn stashed_chunk(&self) -> Option<(u64, u64)> {
        #[cfg(target_pointer_width = "64")]
        return self.share.stash.take();
        #[cfg(not(target_pointer_width = "64"))]
        None
    }

    /// The next chunk, where [`stashed_chunk`](Self::stashed_chunk) has none.
    #[inline(never)]
    pub fn claim_chunk(&self) -> Option<(u64, u64)> {
        let share = &self.share;
        #[cfg(target_pointer_width = "64")]
        if share.stash.is_in_use() {
            return self.refill();
        }
        let order = share.order.get();
        match (share.held.take(), order) {
            (Some(chunk), Order::Ordered) => self.pass_turn(chunk),
            (Some(chunk), _) => self.complete_doacross_chunk(chunk),
            (None, _) => {}
        }
        let mut plan = share.plan.get();
        // Relaxed: the counter guards no data.
        let claimed = plan.claim(|| self.slot().counter.fetch_add(1, Relaxed));
        share.plan.set(plan);
        let (chunk, iterations) = claimed?;
        if matches!(order, Order::Ordered | Order::Doacross) {
            share.held.set(Some(chunk));
        }
        if order == Order::Doacross {
            self.begin_doacross_chunk(chunk);
        }
        Some(plan.space.values(iterations))
    }

    /// Leaves a loop or a `sections` construct, without waiting.
    #[inline]
    pub fn end_loop(&self) {
        self.share.is_open.set(false);
        for attachment in
            [&self.share.attachment, &self.share.gauges].into_iter().filter_map(Cell::take)
        {
            self.give_up(attachment);
        }
    }

    #[inline]
    fn slot(&self) -> Ref<Slot> {
        // Only a loop that was never started has none, and then any slot does no harm.
        self.share.slot.get().unwrap_or_else(|| self.first_slot())
    }
}
