//! The two arguments with which most entry points begin, and what else they all need.

use core::ffi::c_char;

use bomp::__private::events::{ThreadView, is_observed};
use bomp::__private::{Member, observe, routines};
use bomp::backend::State;
use bomp_omp::__private::here;

/// `ident_t`: where a construct is in the source.
#[repr(C)]
pub(crate) struct Source {
    _reserved: i32,
    flags: i32,
    _more_reserved: [i32; 2],
    /// `;file;function;line;column;;`
    pub(crate) text: *const c_char,
}

pub(crate) type Location = Option<&'static Source>;

/// Whether a location has all these flags.
#[inline(always)]
pub(crate) fn has(location: Location, flags: i32) -> bool {
    location.is_some_and(|source| source.flags & flags == flags)
}

/// A thread's number among all threads. Entry points ignore the one that they are given, as the thread's
/// pointer leads to its member more quickly.
pub(crate) type Gtid = i32;

#[inline]
pub(crate) fn gtid(member: &Member) -> Gtid {
    routines::global_thread_number(member) as Gtid
}

/// A count that is given as an `int`, of which a negative one is none.
#[inline]
pub(crate) fn count(number: i32) -> u32 {
    number.max(0) as u32
}

/// Tells a tool that a construct has ended which the runtime itself has no part in ending.
#[inline(always)]
pub(crate) fn end_work() {
    is_observed().then(|| observe::with(here(), ThreadView::end_work));
}

/// The backend's state. No quick path needs it, so its many callers share one copy.
#[inline(never)]
pub(crate) fn state() -> &'static State {
    bomp_omp::__private::state()
}
