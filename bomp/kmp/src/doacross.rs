//! Doacross loops. These calls go round those of a loop with any schedule.

use bomp::__private::events::Event;
use bomp::__private::{loops, observe};
use bomp_omp::__private::{array, here};

use crate::abi::{Gtid, Location, count};
use crate::iterations::Iterations;
use crate::record::Record;

/// `kmp_dim`: one loop of the nest.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Bounds {
    lower: i64,
    upper: i64,
    step: i64,
}

impl Bounds {
    fn count(&self) -> u64 {
        Iterations::new(self.lower, self.upper, self.step).count
    }
}

/// The member's copy of the nest's bounds.
///
/// # Safety
///
/// The result of an earlier call is not in use.
unsafe fn bounds(record: &Record) -> *mut Bounds {
    let words = record.depth.get() * (size_of::<Bounds>() / size_of::<usize>());
    // SAFETY: the condition is the same.
    unsafe { record.bounds.reserve(words) }.as_ptr().cast_mut().cast()
}

/// Posts an iteration or waits for it, if that is in the nest and the team has several threads.
///
/// # Safety
///
/// There is a value for each loop of the nest.
#[inline(never)]
unsafe fn with_iteration(values: *const i64, is_source: bool) {
    let member = here();
    let record = Record::of(member);
    let Some(posts) = record.posts.take() else { return };
    // SAFETY: `__kmpc_doacross_init` copied so many bounds.
    let (nest, values) =
        unsafe { (array(bounds(record), record.depth.get()), array(values, record.depth.get())) };
    let mut levels = nest.iter().zip(values);
    let number = levels.try_fold(0, |number: u64, (bounds, &value)| {
        let index = Iterations::new(bounds.lower, value, bounds.step).count.checked_sub(1)?;
        (index < bounds.count()).then(|| number * bounds.count() + index)
    });
    if let Some(number) = number {
        let indices = &|level: usize| {
            Iterations::new(nest[level].lower, values[level], nest[level].step).count - 1
        };
        (!is_source).then(|| loops::wait_for_post(member, &posts, number as usize));
        observe::raise(member, Event::Iteration { is_source, depth: nest.len(), indices });
        is_source.then(|| loops::post(member, &posts, number as usize));
    }
    record.posts.set(Some(posts));
}

entries! {
    fn __kmpc_doacross_init(_: Location, _: Gtid, depth: i32, nest: *const Bounds) {
        let (member, nest) = (here(), array(nest, count(depth) as usize));
        let record = Record::of(member);
        record.depth.set(nest.len());
        bounds(record).copy_from_nonoverlapping(nest.as_ptr(), nest.len());
        let total = nest.iter().try_fold(1_usize, |total, bounds| total.checked_mul(bounds.count().try_into().ok()?));
        record.posts.set((member.size() > 1).then(|| loops::begin_posts(member, total)));
    }

    fn __kmpc_doacross_fini(_: Location, _: Gtid) {
        if let Some(posts) = Record::of(here()).posts.take() {
            loops::end_posts(here(), posts);
        }
    }
}

located_entries! {
    fn __kmpc_doacross_wait(_: Location, _: Gtid, values: *const i64) { with_iteration(values, false) }
    fn __kmpc_doacross_post(_: Location, _: Gtid, values: *const i64) { with_iteration(values, true) }
}
