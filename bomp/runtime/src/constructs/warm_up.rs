//! Doing ahead of time all that a region would otherwise do at its first run.

use core::ffi::c_void;

use bomp_backend::__private::sync::{AtomicBool, Relaxed};
use bomp_backend::ScheduleKind;

use super::{loops, parallel};
use crate::install::current;
use crate::region::Region;
use crate::worksharing::{Loop, Order, Space};

/// Loops with no barrier between them, enough to cross from one page of slots to the next.
const LOOPS: usize = usize::BITS as usize;

struct Request {
    tasks: usize,
    task_bytes: usize,
    /// Relaxed: the end of the region carries it to the primary thread.
    has_failed: AtomicBool,
}

unsafe extern "C" fn body(request: *mut c_void) {
    // SAFETY: `warm_up` passed its request, which outlasts the region.
    let request = unsafe { &*request.cast::<Request>() };
    let member = current();
    if !member.tasking.reserve(request.tasks, request.task_bytes) {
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

/// Prepares the calling thread for regions that allocate nothing and start no thread.
///
/// It starts the team for regions of `threads` threads, or of the default size for zero. Each of those
/// regions may then make `tasks` tasks with up to `task_bytes` of data each.
///
/// Returns false if there were too few threads or too little memory, or if `task_bytes` is over 480.
pub fn warm_up(threads: u32, tasks: usize, task_bytes: usize) -> bool {
    let (member, request) =
        (current(), Request { tasks, task_bytes, has_failed: AtomicBool::new(false) });
    let state = member.state();
    member.runtime().critical_mutexes.get(state, state.critical_lock());
    let wanted = member.controls().task.team_size(threads, member.position(), state.processors());
    let region = Region::new(body, core::ptr::from_ref(&request).cast_mut().cast(), threads);
    // SAFETY: the body only reads the request, but for its atomic.
    let size = unsafe { parallel::run(member, &region) };
    size == wanted && !request.has_failed.load(Relaxed)
}
