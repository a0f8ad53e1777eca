//! The `reduction` clause. The first call tells the thread what to do with its private copies. If that is
//! anything, it then makes the second, except after atomic updates with `nowait`.

use core::ffi::c_void;
use core::ptr;

use bomp::__private::events::{Endpoint, Event, Wait};
use bomp::__private::{Member, observe, parallel, reduction};
use bomp_omp::__private::here;

use crate::abi::{Gtid, Location, has, state};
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
        // The other teams of a league may have the same variables.
        if member.size() == 1 && member.league().size == 1 {
            Self::Alone
        } else if member.size() > 1 && reduction::uses_tree(member) {
            Self::Tree
        } else if has(location, HAS_ATOMIC_CODE) {
            Self::Atomic
        } else {
            Self::Locked
        }
    }
}

/// Lets the thread update the variables, under the name's lock if it is given one.
#[inline(never)]
fn update(member: &Member, name: Option<&Name>) -> i32 {
    if let Some(name) = name {
        name.own.acquire(|| state());
        observe::raise(member, Event::Acquire(ptr::from_ref(name).addr()));
    }
    observe::raise(member, Event::Reduction(Endpoint::Begin));
    UPDATE
}

/// # Safety
///
/// The first call has answered the thread with something to do, and it has done that.
#[inline(always)]
unsafe fn end(location: Location, name: &Name) {
    let (member, method) = (here(), Method::of(here(), location));
    (method != Method::Atomic).then(|| observe::raise(member, Event::Reduction(Endpoint::End)));
    if matches!(method, Method::Tree | Method::Locked) {
        observe::raise(member, Event::Release(ptr::from_ref(name).addr()));
        // SAFETY: `update` has taken it.
        unsafe { name.own.release(|| state()) };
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
        (Method::Alone, _) => update(member, None),
        (Method::Atomic, _) => UPDATE_ATOMICALLY,
        (Method::Tree, Some(combine)) => {
            // SAFETY: each thread gives data of the form that the function takes.
            reduction::combine(member, data, waits, &|other| unsafe { combine(data, other) });
            if member.index() == 0 {
                return update(member, Some(name));
            }
            if waits {
                parallel::barrier_as(member, Wait::OtherBarrier);
            }
            DO_NOTHING
        }
        (Method::Tree | Method::Locked, _) => update(member, Some(name)),
    }
}

located_entries! {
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

    fn __kmpc_end_reduce_nowait(location: Location, _: Gtid, name: &Name) { end(location, name) }

    fn __kmpc_end_reduce(location: Location, _: Gtid, name: &Name) {
        end(location, name);
        parallel::barrier_as(here(), Wait::OtherBarrier);
    }
}
