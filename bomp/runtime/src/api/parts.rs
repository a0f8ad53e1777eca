//! Sharing out a range or a slice.

use core::ops::Range;

use bomp_backend::Schedule;

use crate::constructs::loops;
use crate::region::Member;
use crate::worksharing::{Loop, Order, Space};

/// Calls `body` with the parts of `0..length` that go to one member.
///
/// Members that have met the same constructs, and give the same length and schedule, get parts that do not
/// overlap.
#[inline]
pub(super) fn share(
    member: &Member,
    length: usize,
    schedule: Schedule,
    mut body: impl FnMut(Range<usize>),
) {
    let (space, chunk) = (Space::up_to(length as u64), schedule.chunk.into());
    loops::begin(
        member,
        &Loop { space, kind: Some(schedule.kind), chunk, order: Order::Monotonic },
    );
    while let Some(chunk) = loops::next(member) {
        body(chunk.start as usize..chunk.end as usize);
    }
    loops::end(member);
}

/// A slice whose parts go to different threads.
#[derive(Debug)]
pub(super) struct Parts<T>(pub(super) *mut [T]);

// SAFETY: each item is used by one thread at a time.
unsafe impl<T: Send> Sync for Parts<T> {}

impl<T> Parts<T> {
    /// # Safety
    ///
    /// The slice is borrowed for `'a`, and nothing else uses that part.
    #[inline]
    pub(super) unsafe fn take<'a>(&self, part: Range<usize>) -> &'a mut [T] {
        assert!(part.start <= part.end && part.end <= self.0.len());
        // SAFETY: the part is within the slice, and is the caller's alone.
        unsafe { core::slice::from_raw_parts_mut(self.0.cast::<T>().add(part.start), part.len()) }
    }
}
