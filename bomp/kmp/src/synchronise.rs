//! Barriers, `single`, `masked`, `flush` and cancellation.

use core::ffi::c_void;
use core::sync::atomic::{Ordering, fence};

use bomp::__private::cancel::{self, Construct};
use bomp::__private::{loops, parallel};
use bomp_omp::__private::here;

use crate::abi::{Gtid, Location};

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

entries! {
    fn __kmpc_barrier(_: Location, _: Gtid) { parallel::barrier(here()); }
    fn __kmpc_flush(_: Location) { fence(Ordering::SeqCst) }

    fn __kmpc_master(_: Location, _: Gtid) -> i32 { (here().index() == 0).into() }
    fn __kmpc_masked(_: Location, _: Gtid, filter: i32) -> i32 { (here().index() as i32 == filter).into() }
    fn __kmpc_single(_: Location, _: Gtid) -> i32 { parallel::single(here()).into() }
    fn __kmpc_end_master(_: Location, _: Gtid) {}
    fn __kmpc_end_masked(_: Location, _: Gtid) {}
    fn __kmpc_end_single(_: Location, _: Gtid) {}
    fn __kmpc_scope(_: Location, _: Gtid, _: *const c_void) {}
    fn __kmpc_end_scope(_: Location, _: Gtid, _: *const c_void) {}

    fn __kmpc_barrier_master_nowait(location: Location, thread: Gtid) -> i32 {
        __kmpc_barrier(location, thread);
        __kmpc_master(location, thread)
    }

    // The others wait until the primary thread has ended its block.
    fn __kmpc_barrier_master(location: Location, thread: Gtid) -> i32 {
        let is_primary = __kmpc_barrier_master_nowait(location, thread);
        if is_primary == 0 {
            __kmpc_barrier(location, thread);
        }
        is_primary
    }

    fn __kmpc_end_barrier_master(location: Location, thread: Gtid) { __kmpc_barrier(location, thread) }

    fn __kmpc_copyprivate(
        _: Location, _: Gtid, _: usize, data: *mut c_void,
        copy: unsafe extern "C" fn(*mut c_void, *mut c_void), did_it: i32,
    ) {
        let source = parallel::share(here(), (did_it != 0).then_some(data));
        if did_it == 0 {
            copy(data, source);
        }
        parallel::barrier(here());
    }

    // The compiler copies, and then calls a barrier.
    fn __kmpc_copyprivate_light(_: Location, _: Gtid, data: *mut c_void) -> *mut c_void {
        parallel::share(here(), (!data.is_null()).then_some(data))
    }

    fn __kmpc_cancel_barrier(_: Location, _: Gtid) -> i32 { (!parallel::barrier(here())).into() }
    fn __kmpc_cancel(_: Location, _: Gtid, kind: i32) -> i32 { leaves(kind, |which| cancel::activate(here(), which)) }

    fn __kmpc_cancellationpoint(_: Location, _: Gtid, kind: i32) -> i32 {
        leaves(kind, |which| cancel::is_active(here(), which))
    }
}
