//! Doing ahead of time all that a region would otherwise do at its first run.

use core::ffi::c_void;

use bomp_backend::__private::sync::{AtomicBool, Relaxed};
use bomp_backend::ScheduleKind;

use super::{loops, parallel};
use crate::region::{Member, Region};
use crate::worksharing::{Loop, Order, Space};

/// Loops with no barrier between them, enough to cross from one page of slots to the next.
const LOOPS: usize = usize::BITS as usize;

struct Request {
    here: fn() -> &'static Member,
    tasks: usize,
    data: usize,
    /// Relaxed: the end of the region carries it to the primary thread.
    has_failed: AtomicBool,
}

unsafe extern "C" fn body(request: *mut c_void) {
    // SAFETY: `run` passed its request, which outlasts the region.
    let request = unsafe { &*request.cast::<Request>() };
    let member = (request.here)();
    if !member.tasking.reserve(request.tasks, request.data) {
        request.has_failed.store(true, Relaxed);
    }
    let kind = Some(ScheduleKind::Dynamic);
    for _ in 0..LOOPS {
        loops::begin(
            member,
            &Loop { space: Space::up_to(0), kind, chunk: 1, order: Order::Monotonic },
        );
        loops::end(member);
    }
}

/// Starts the team that `member`'s regions of `threads` threads will have, and gives each of its members
/// room for `tasks` tasks with `data` bytes each. `here` finds the calling thread's active member. Returns
/// whether there were the threads and the memory.
pub(crate) fn run(here: fn() -> &'static Member, threads: u32, tasks: usize, data: usize) -> bool {
    let (member, request) =
        (here(), Request { here, tasks, data, has_failed: AtomicBool::new(false) });
    let state = member.state();
    member.runtime().critical_mutexes.get(state, state.critical_lock());
    let wanted = member.controls().task.team_size(threads, member.position(), state.processors());
    let region = Region::new(body, core::ptr::from_ref(&request).cast_mut().cast(), threads);
    // SAFETY: the body only reads the request, but for its atomic.
    let size = unsafe { parallel::run(member, &region) };
    size == wanted && !request.has_failed.load(Relaxed)
}
