//! Tasks that borrow from the code that makes them.

use core::alloc::Layout;
use core::ffi::c_void;
use core::fmt;
use core::marker::PhantomData;
use core::mem::ManuallyDrop;

use super::region::{Start, in_team};
use super::unwind::{Finally, Panics};
use crate::constructs::task;
use crate::dependences::Dependences;
use crate::install::current;
use crate::region::Member;
use crate::tasking::{Clauses, Closure};

unsafe extern "C" fn run_task<F: FnOnce()>(data: *mut c_void) {
    // SAFETY: `spawn` gave up this value, and a task runs once.
    let body = unsafe { data.cast::<F>().read() };
    body();
}

/// Makes a task that is sure to run, even if its region or a group is cancelled.
///
/// # Safety
///
/// Any thread of the team may call `body`, once its dependences are met, until the running task's
/// innermost group ends or, if it has begun none, that task's own group.
#[inline]
unsafe fn spawn<F: FnOnce()>(member: &Member, body: F, dependences: Option<&dyn Dependences>) {
    let (layout, clauses) = (Layout::new::<F>(), Clauses { dependences, ..Clauses::default() });
    if member.runtime().options.cancellation {
        let clauses = Clauses { has_objects: true, ..clauses };
        let new = task::allocate(member, run_task::<F>, layout, &clauses);
        // SAFETY: the task has room for an `F`, and the caller vouches for the call.
        unsafe {
            new.data().cast::<F>().write(body);
            return task::submit(member, new, &clauses);
        }
    }
    let mut body = ManuallyDrop::new(body);
    // SAFETY: the caller vouches for the call, which is made from this value or from a copy of it.
    let closure = unsafe {
        Closure::new(run_task::<F>, (&raw mut body).cast(), layout.size(), layout.align())
    };
    match dependences {
        None => task::spawn_plain(member, closure),
        Some(_) => task::spawn(member, closure, &clauses),
    }
}

/// As [`spawn`], for a task that is no part of a [`join`]. `panics` catches its panic.
///
/// # Safety
///
/// As for `spawn`, and `panics` lasts as long.
#[inline]
pub(super) unsafe fn spawn_caught(
    member: &Member,
    panics: *const Panics,
    body: impl FnOnce(),
    dependences: Option<&dyn Dependences>,
) {
    // SAFETY: the conditions are the same.
    unsafe {
        let body = move || {
            task::renew_offers(current());
            (*panics).catch(body);
        };
        spawn(member, body, dependences);
    }
    task::renew_offers(member);
}

/// Runs `body` in a task group, and then waits for that even after a panic. The first panic that the
/// group has caught goes on from here.
#[inline]
pub(super) fn group<R>(member: &Member, body: impl FnOnce(&Panics) -> R) -> R {
    let panics = Panics::default();
    let result = {
        task::begin_strict_group(member);
        // SAFETY: the group has just been begun, and any that `body` begins it has ended.
        let _wait = Finally(|| _ = unsafe { task::end_group(member) });
        panics.catch(|| body(&panics))
    };
    panics.resume();
    result.expect("a panic has been resumed")
}

/// Makes the tasks of a [`scope`]. They may borrow what lasts for `'env`.
///
/// It cannot leave its thread, so each task descends from the scope; a task gets one of its own.
pub struct Scope<'env> {
    panics: *const Panics,
    /// The task that runs the scope's body, if this is the body's. That task may run others meanwhile
    /// which the scope does not wait for, and a scoped thread-local could show them this.
    owner: Option<*const ()>,
    env: PhantomData<&'env mut &'env ()>,
}

impl fmt::Debug for Scope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}

impl<'env> Scope<'env> {
    /// Makes a task, which any thread of the team may run: at once, or before the scope ends.
    ///
    /// # Panics
    ///
    /// If a wrapper has taken the scope into another task.
    #[inline]
    pub fn spawn(&self, task: impl FnOnce(&Scope<'env>) + Send + 'env) {
        let (member, panics) = (current(), self.panics);
        let is_own = self.owner.is_none_or(|owner| owner == task::identity(member));
        assert!(is_own, "a scope was used inside a task or an inner region");
        let task = move || task(&Scope { panics, owner: None, env: PhantomData });
        // SAFETY: the task can be sent, and lasts for `'env`. The caller descends from the scope, so the
        // scope's group waits for the task, and keeps the panics until then.
        unsafe { spawn_caught(member, panics, task, None) };
    }
}

/// Runs `body`, and waits for the tasks that it makes and for all that those make.
///
/// The tasks are shared among the caller's team, or outside any region among the default one. Every
/// task runs, even after a panic or a cancellation. While the caller waits it runs only tasks of the
/// scope, so it may hold a lock that other work needs.
///
/// A task cannot borrow what ends before the scope does:
///
/// ```compile_fail,E0373
/// bomp::scope(|scope| {
///     let mut local = 0;
///     scope.spawn(|_| local += 1);
/// });
/// ```
///
/// # Panics
///
/// With feature `std`, the first panic of `body` or a task goes on here, once all are done.
#[inline]
pub fn scope<'env, R>(body: impl FnOnce(&Scope<'env>) -> R) -> R {
    in_team(current(), |member| {
        group(member, |panics| {
            body(&Scope { panics, owner: Some(task::identity(member)), env: PhantomData })
        })
    })
}

/// Runs two functions, at once if a thread is free, as [`scope`] would. The caller runs the first.
///
/// ```compile_fail,E0499
/// let mut items = [0; 2];
/// bomp::join(|| items.fill(1), || items.fill(2));
/// ```
///
/// # Panics
///
/// If either does. The second may then not have run.
#[inline]
pub fn join<A, B: Send>(first: impl FnOnce() -> A, second: impl FnOnce() -> B + Send) -> (A, B) {
    let member = current();
    let is_offered = match member.size() {
        1 => Start::of_work(member) != Start::Tasks,
        _ => task::wants_offer(member),
    };
    if is_offered { offer(member, first, second) } else { (first(), second()) }
}

#[inline(never)]
fn offer<A, B: Send>(
    member: &'static Member,
    first: impl FnOnce() -> A,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    let mut b = None;
    let result = &mut b;
    let a = in_team(member, |member| {
        group(member, |panics| {
            // SAFETY: `second` and its result can be sent, and they and the panics outlast the group.
            unsafe { spawn(member, move || *result = panics.catch(second), None) };
            first()
        })
    });
    (a, b.expect("a panic has been resumed"))
}
