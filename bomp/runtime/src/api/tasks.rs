//! Tasks that borrow from the code that makes them.

use core::ffi::c_void;
use core::fmt;
use core::marker::PhantomData;
use core::mem::ManuallyDrop;

use super::unwind::{Finally, Panics};
use crate::constructs::task;
use crate::install::current;
use crate::region::Member;
use crate::tasking::Closure;

/// Makes the tasks of a [`scope`]. They may borrow what lasts for `'env`.
///
/// It cannot leave its thread, so each task descends from the scope; a task gets one of its own.
pub struct Scope<'env> {
    panics: *const Panics,
    env: PhantomData<&'env mut &'env ()>,
}

impl fmt::Debug for Scope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}

unsafe extern "C" fn run_task<'env, F: FnOnce(&Scope<'env>)>(data: *mut c_void) {
    // SAFETY: `spawn_on` gave up this value, and the scope that has the panics waits for the task.
    let (task, panics) = unsafe {
        let (task, panics) = data.cast::<(F, *const Panics)>().read();
        (task, &*panics)
    };
    panics.catch(|| task(&Scope { panics, env: PhantomData }));
}

impl<'env> Scope<'env> {
    /// Makes a task, which any thread of the team may run: at once, or before the scope ends.
    #[inline]
    pub fn spawn(&self, task: impl FnOnce(&Scope<'env>) + Send + 'env) {
        self.spawn_on(current(), task);
    }

    #[inline]
    fn spawn_on<F: FnOnce(&Scope<'env>) + Send + 'env>(&self, member: &Member, body: F) {
        let mut data = ManuallyDrop::new((body, self.panics));
        let (size, align) = (size_of_val(&data), align_of_val(&data));
        // SAFETY: the task can be sent, and is run once at most, from this value or a copy of it.
        let closure = unsafe { Closure::new(run_task::<F>, (&raw mut data).cast(), size, align) };
        task::spawn_plain(member, closure);
    }
}

#[inline]
fn scope_on<'env, R>(member: &Member, body: impl FnOnce(&Scope<'env>) -> R) -> R {
    let panics = Panics::default();
    let result = {
        task::begin_group(member);
        // SAFETY: the group has just been begun, and any that `body` begins it has ended.
        let _wait = Finally(|| _ = unsafe { task::end_group(member) });
        body(&Scope { panics: &panics, env: PhantomData })
    };
    panics.resume();
    result
}

/// Runs `body`, and waits for the tasks that it makes and for all that those make.
///
/// The tasks are shared among the team of the region that this is called in; outside any, the
/// caller runs them all. [`Parallel::single`](crate::Parallel::single) starts a region for them.
///
/// # Panics
///
/// With feature `std`, the first panic of a task goes on here, once all are done.
#[inline]
pub fn scope<'env, R>(body: impl FnOnce(&Scope<'env>) -> R) -> R {
    scope_on(current(), body)
}

/// Runs two functions, at once if a thread of the team is free, as [`scope`] would.
///
/// # Panics
///
/// If either does. The second may then not have run.
#[inline]
pub fn join<A, B: Send>(first: impl FnOnce() -> A, second: impl FnOnce() -> B + Send) -> (A, B) {
    let member = current();
    if task::has_surplus(member) { (first(), second()) } else { offer(member, first, second) }
}

#[inline(never)]
fn offer<A, B: Send>(
    member: &Member,
    first: impl FnOnce() -> A,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    let mut b = None;
    let a = scope_on(member, |scope| {
        scope.spawn_on(member, |_| b = Some(second()));
        first()
    });
    (a, b.expect("the region or the task group was cancelled"))
}
