//! Locks and `critical`.
//!
//! These take the calling thread's record if it has one, and do not need it to: a kernel's thread may use
//! a lock and nothing else.

use bomp_backend::{Lock, State};

use crate::events::{Activity, Event, raise};
use crate::locks::NestLock;
use crate::region::{Member, ThreadRecord};
use crate::runtime::Runtime;

#[inline(always)]
fn acquired(thread: Option<&ThreadRecord>) {
    thread.inspect(|thread| thread.native.locks.add());
    raise(Event::Begin(Activity::Exclusion));
}

fn released(thread: Option<&ThreadRecord>) {
    raise(Event::End(Activity::Exclusion));
    if let Some(thread) = thread.filter(|thread| thread.native.locks.remove_slowly()) {
        thread.active().tasking.run_initial_tasks();
    }
}

/// Waits for a lock, or enters a `critical` section. With no record at hand, it asks `find` for one.
#[inline(always)]
pub fn set(
    thread: Option<&ThreadRecord>,
    lock: &Lock,
    state: impl FnOnce() -> &'static State,
    find: impl FnOnce() -> Option<&'static ThreadRecord>,
) {
    #[inline(never)]
    fn slowly(
        lock: &Lock,
        state: impl FnOnce() -> &'static State,
        find: impl FnOnce() -> Option<&'static ThreadRecord>,
    ) {
        let thread = find();
        lock.acquire(|| state());
        acquired(thread);
    }
    if thread.is_some() && lock.try_acquire() {
        acquired(thread)
    } else {
        slowly(lock, state, find)
    }
}

/// Takes a lock if that needs no wait.
#[inline]
pub fn test(thread: Option<&ThreadRecord>, lock: &Lock) -> bool {
    let is_taken = lock.try_acquire();
    match thread {
        _ if is_taken => acquired(thread),
        Some(thread) => thread.native.poll_failed(thread.active().state()),
        None => {}
    }
    is_taken
}

/// Releases a lock, or leaves a `critical` section. Another thread may then free the lock at once.
///
/// # Safety
///
/// The lock is held, and what it guards is no longer in use.
#[inline(always)]
pub unsafe fn unset(
    thread: Option<&ThreadRecord>,
    lock: *const Lock,
    state: impl FnOnce() -> &'static State,
) {
    #[inline(never)]
    unsafe fn slowly(
        thread: Option<&ThreadRecord>,
        lock: *const Lock,
        state: impl FnOnce() -> &'static State,
    ) {
        // SAFETY: its one caller passes on its own arguments.
        unsafe { (*lock).release(|| state()) };
        released(thread);
    }
    // SAFETY: a lock that is held exists, and the rest is the same condition.
    unsafe {
        if !thread.is_some_and(|thread| thread.native.locks.try_remove()) {
            return slowly(thread, lock, state);
        }
        (*lock).release(|| state());
    }
    raise(Event::End(Activity::Exclusion));
}

/// Enters a `critical` section as [`set`] does, but inherits priority where the port can.
#[inline]
pub fn enter_critical(
    thread: Option<&'static ThreadRecord>,
    lock: &Lock,
    runtime: &'static Runtime,
) {
    if let Some(mutex) = runtime.critical_mutexes.get(runtime.state, lock) {
        // SAFETY: it is this backend's, and a thread may not enter a section that it is in.
        unsafe { mutex.lock(runtime.state.backend()) };
    }
    set(thread, lock, || runtime.state, || thread);
}

/// # Safety
///
/// The calling thread has entered the section by [`enter_critical`], and is done with what it guards.
#[inline]
pub unsafe fn leave_critical(
    thread: Option<&ThreadRecord>,
    lock: *const Lock,
    runtime: &'static Runtime,
) {
    let state = runtime.state;
    // SAFETY: `enter_critical` took the lock, and the mutex if there is one, on this thread.
    unsafe {
        let Some(mutex) = runtime.critical_mutexes.get(state, lock) else {
            return unset(thread, lock, || state);
        };
        (*lock).release(|| state);
        // Before any task that was postponed runs, as it may enter this same section.
        mutex.unlock(state.backend());
    }
    released(thread);
}

/// Who a nest lock belongs to.
#[derive(Clone, Copy)]
pub enum Owner {
    /// The running task, as the specification has it.
    Task,
    /// The thread, as it was before OpenMP had tasks.
    Thread,
}

impl Owner {
    #[inline]
    fn identity(self, member: &Member) -> *const () {
        match self {
            Self::Task => member.tasking.task_identity(),
            Self::Thread => core::ptr::from_ref(member.thread()).cast(),
        }
    }
}

/// Waits for a nest lock.
#[inline]
pub fn set_nest(member: &Member, lock: &NestLock, owner: Owner) {
    lock.set(member.state(), owner.identity(member));
    acquired(Some(member.thread()));
}

/// Takes a nest lock if that needs no wait. Returns how often it is now held, or zero.
#[inline]
pub fn test_nest(member: &Member, lock: &NestLock, owner: Owner) -> u32 {
    let depth = lock.test(owner.identity(member));
    if depth == 0 {
        member.thread().native.poll_failed(member.state());
    } else {
        acquired(Some(member.thread()));
    }
    depth
}

/// # Safety
///
/// The caller holds the lock.
#[inline]
pub unsafe fn unset_nest(member: &Member, lock: *const NestLock) {
    // SAFETY: a lock that is held exists.
    unsafe { (*lock).unset(member.state()) };
    released(Some(member.thread()));
}
