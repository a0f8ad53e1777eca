//! The safe Rust interface.
//!
//! It uses the runtime's teams, barriers and tasks, but keeps what its loops share on the stack of
//! the thread that starts the region. So threads that disagree cannot upset a later region.

mod lanes;
mod meeting;
mod parallel;
mod tasks;
mod thread;
mod unwind;

use core::ops::Range;

use bomp_backend::Schedule;
pub use parallel::Parallel;
pub use tasks::{Scope, join, scope};
pub use thread::{Shared, Thread};

use crate::member::Member;
use crate::share::{Plan, Space};
use crate::sync::{AtomicUsize, Relaxed};

/// Runs `body` while no other thread is in a `critical` construct without a name, in Rust or C.
///
/// It never returns if it is called from within one.
pub fn critical<R>(body: impl FnOnce() -> R) -> R {
    let state = crate::install::runtime().state();
    let _guard = state.critical_lock().lock(state);
    body()
}

/// The parts of `0..length` that go to one member.
///
/// Members that give the same length, schedule and counter get parts that do not overlap.
#[inline]
fn chunks<'a>(
    member: &Member,
    length: usize,
    schedule: Schedule,
    counter: &'a AtomicUsize,
) -> impl Iterator<Item = Range<usize>> + use<'a> {
    let plan =
        Plan::new(Space::up_to(length as u64), schedule.kind, schedule.chunk.into(), member.size());
    let mut plan = plan.for_thread(member.index());
    core::iter::from_fn(move || {
        // Relaxed: the counter guards no data.
        let (_, part) = plan.claim(|| counter.fetch_add(1, Relaxed))?;
        Some(part.start as usize..part.end as usize)
    })
}

/// A slice whose parts go to different threads.
struct Parts<T>(*mut [T]);

// SAFETY: each item is used by one thread at a time.
unsafe impl<T: Send> Sync for Parts<T> {}

impl<T> Parts<T> {
    /// # Safety
    ///
    /// The part is within the slice, which is borrowed for `'a`, and nothing else uses that part.
    #[inline]
    unsafe fn take<'a>(&self, part: Range<usize>) -> &'a mut [T] {
        // SAFETY: the caller's promise.
        unsafe { core::slice::from_raw_parts_mut(self.0.cast::<T>().add(part.start), part.len()) }
    }
}
