//! Barriers, `single`, `masked`, `flush` and cancellation.

use core::ffi::c_void;
use core::sync::atomic::{Ordering, fence};

use bomp::__private::cancel::{self, Construct};
use bomp::__private::events::{Endpoint, Event, Wait, is_observed};
use bomp::__private::{loops, observe, parallel};
use bomp_omp::__private::{here, known_thread};

use crate::abi::{Gtid, Location, end_work, has};

/// Asks about a construct or cancels it, and says whether the thread is to leave it.
fn leaves(kind: i32, is_cancelled: impl FnOnce(Construct) -> bool) -> i32 {
    let construct = match kind {
        1 => Construct::Region,
        2 | 3 => Construct::Loop,
        4 => Construct::Group,
        _ => return 0,
    };
    let leaves = is_cancelled(construct);
    if leaves && construct == Construct::Loop {
        // It will not ask for a chunk again, which is otherwise how a loop ends.
        loops::end_if_begun(here());
    }
    leaves.into()
}

/// In a location's flags: the barrier is a directive, or the end of a worksharing construct.
const EXPLICIT: i32 = 0x20;
const IMPLICIT: i32 = 0x40;

#[inline(never)]
fn barrier(location: Location) -> bool {
    let kind = match is_observed() {
        true if has(location, EXPLICIT) => Wait::ExplicitBarrier,
        true if has(location, IMPLICIT) => Wait::WorkshareBarrier,
        _ => Wait::OtherBarrier,
    };
    parallel::barrier_as(here(), kind)
}

#[inline(always)]
fn is_thread(number: i32) -> bool {
    here().index() as i32 == number
}

fn begin_masked(number: i32) -> i32 {
    is_thread(number)
        .then(|| observe::raise(here(), Event::Masked(Endpoint::Begin)))
        .is_some()
        .into()
}

located_entries! {
    fn __kmpc_barrier(location: Location, _: Gtid) { barrier(location); }
    fn __kmpc_cancel_barrier(location: Location, _: Gtid) -> i32 { (!barrier(location)).into() }

    fn __kmpc_flush(_location: Location) {
        fence(Ordering::SeqCst)
    } else {
        fence(Ordering::SeqCst);
        known_thread().inspect(|thread| observe::raise(thread.active(), Event::Flush));
    }

    fn __kmpc_master(_location: Location, _thread: Gtid) -> i32 { is_thread(0).into() } else { begin_masked(0) }

    fn __kmpc_masked(_location: Location, _thread: Gtid, filter: i32) -> i32 {
        is_thread(filter).into()
    } else {
        begin_masked(filter)
    }

    fn __kmpc_end_masked(_location: Location, _thread: Gtid) {} else { observe::raise(here(), Event::Masked(Endpoint::End)) }
    fn __kmpc_single(_: Location, _: Gtid) -> i32 { parallel::single(here()).into() }

    fn __kmpc_barrier_master_nowait(location: Location, _: Gtid) -> i32 {
        barrier(location);
        is_thread(0).into()
    }

    // The others wait until the primary thread has ended its block.
    fn __kmpc_barrier_master(location: Location, _: Gtid) -> i32 {
        barrier(location);
        if !is_thread(0) {
            barrier(location);
        }
        is_thread(0).into()
    }

    fn __kmpc_copyprivate(
        _: Location, _: Gtid, _: usize, data: *mut c_void,
        copy: unsafe extern "C" fn(*mut c_void, *mut c_void), did_it: i32,
    ) {
        let source = parallel::share(here(), (did_it != 0).then_some(data));
        if did_it == 0 {
            copy(data, source);
        }
        barrier(None);
    }

    fn __kmpc_cancel(_: Location, _: Gtid, kind: i32) -> i32 { leaves(kind, |which| cancel::activate(here(), which)) }

    fn __kmpc_cancellationpoint(_: Location, _: Gtid, kind: i32) -> i32 {
        leaves(kind, |which| cancel::is_active(here(), which))
    }
}

entries! {
    fn __kmpc_end_master(location: Location, thread: Gtid) { __kmpc_end_masked(location, thread) }
    fn __kmpc_end_single(_: Location, _: Gtid) { end_work() }
    fn __kmpc_scope(_: Location, _: Gtid, _: *const c_void) {}
    fn __kmpc_end_scope(_: Location, _: Gtid, _: *const c_void) {}
    fn __kmpc_end_barrier_master(location: Location, thread: Gtid) { __kmpc_barrier(location, thread) }

    // The compiler copies, and then calls a barrier.
    fn __kmpc_copyprivate_light(_: Location, _: Gtid, data: *mut c_void) -> *mut c_void {
        parallel::share(here(), (!data.is_null()).then_some(data))
    }
}
