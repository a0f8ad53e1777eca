//! The `reduction` clause. The first call tells the thread what to do with its private copies. If that is
//! anything, it then makes the second, except after atomic updates with `nowait`.

use core::ffi::c_void;

use bomp::__private::{Member, parallel, reduction};
use bomp_omp::__private::here;

use crate::abi::{Gtid, Location, state};
use crate::critical::Name;

/// In a location's flags: the compiler has made code that updates the variables atomically.
const HAS_ATOMIC_CODE: i32 = 0x10;
/// The answers to the first call.
const DO_NOTHING: i32 = 0;
const UPDATE: i32 = 1;
const UPDATE_ATOMICALLY: i32 = 2;

/// Combines the second thread's copies into the first's.
type Combine = Option<unsafe extern "C" fn(*mut c_void, *mut c_void)>;

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Alone,
    Tree,
    Atomic,
    Locked,
}

impl Method {
    /// It is the same for all threads, and for both calls.
    #[inline]
    fn of(member: &Member, location: Location) -> Self {
        if member.size() == 1 {
            Self::Alone
        } else if reduction::uses_tree(member) {
            Self::Tree
        } else if location.is_some_and(|source| source.flags & HAS_ATOMIC_CODE != 0) {
            Self::Atomic
        } else {
            Self::Locked
        }
    }
}

/// # Safety
///
/// The arguments are the compiler's.
#[inline]
unsafe fn begin(
    location: Location,
    data: *mut c_void,
    combine: Combine,
    name: &Name,
    waits: bool,
) -> i32 {
    let member = here();
    match (Method::of(member, location), combine.filter(|_| !data.is_null())) {
        (Method::Alone, _) => UPDATE,
        (Method::Atomic, _) => UPDATE_ATOMICALLY,
        (Method::Tree, Some(combine)) => {
            // SAFETY: each thread gives data of the form that the function takes.
            reduction::combine(member, data, waits, &|other| unsafe { combine(data, other) });
            if member.index() == 0 {
                name.own.acquire(|| state());
                return UPDATE;
            }
            if waits {
                parallel::barrier(member);
            }
            DO_NOTHING
        }
        (Method::Tree | Method::Locked, _) => {
            name.own.acquire(|| state());
            UPDATE
        }
    }
}

entries! {
    fn __kmpc_reduce_nowait(
        location: Location, _: Gtid, _: i32, _: usize, data: *mut c_void, combine: Combine, name: &Name,
    ) -> i32 {
        begin(location, data, combine, name, false)
    }

    fn __kmpc_reduce(
        location: Location, _: Gtid, _: i32, _: usize, data: *mut c_void, combine: Combine, name: &Name,
    ) -> i32 {
        begin(location, data, combine, name, true)
    }

    fn __kmpc_end_reduce_nowait(location: Location, _: Gtid, name: &Name) {
        if matches!(Method::of(here(), location), Method::Tree | Method::Locked) {
            name.own.release(|| state());
        }
    }

    fn __kmpc_end_reduce(location: Location, thread: Gtid, name: &Name) {
        __kmpc_end_reduce_nowait(location, thread, name);
        parallel::barrier(here());
    }
}
