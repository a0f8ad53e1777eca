//! Locks and `critical`.
//!
//! These take the calling thread's record if it has one, and do not need it to: a kernel's thread may use
//! a lock and nothing else.

use bomp_backend::{Lock, State};

use crate::events::{Endpoint, Event, Mutex, Step, is_observed};
use crate::locks::NestLock;
use crate::region::{Member, ThreadRecord};
use crate::runtime::Runtime;

#[inline(always)]
fn acquired(thread: Option<&ThreadRecord>) {
    thread.inspect(|thread| thread.native.locks.add());
}

fn released(thread: Option<&ThreadRecord>) {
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
}

/// Tells a tool of a step with a mutex. The three functions above tell it nothing, as they are for callers
/// that know that there is none.
#[inline(always)]
pub fn report<T>(thread: Option<&ThreadRecord>, kind: Mutex, step: Step, mutex: *const T) {
    #[inline(never)]
    fn raise(thread: &ThreadRecord, kind: Mutex, step: Step, address: usize) {
        thread.native.view.raise(&Event::Mutex(kind, step, address));
    }
    thread.filter(|_| is_observed()).inspect(|thread| raise(thread, kind, step, mutex.addr()));
}

/// As [`set`], with a tool's events.
#[inline(never)]
pub fn set_observed(
    thread: Option<&ThreadRecord>,
    lock: &Lock,
    kind: Mutex,
    state: fn() -> &'static State,
) {
    report(thread, kind, Step::Request, lock);
    if !lock.try_acquire() {
        report(thread, kind, Step::Blocked, lock);
        lock.acquire(|| state());
    }
    acquired(thread);
    report(thread, kind, Step::Acquired, lock);
}

/// As [`test`], with a tool's events.
#[inline(never)]
pub fn test_observed(thread: Option<&ThreadRecord>, lock: &Lock) -> bool {
    report(thread, Mutex::TestLock, Step::Request, lock);
    let is_taken = test(thread, lock);
    is_taken.then(|| report(thread, Mutex::TestLock, Step::Acquired, lock)).is_some()
}

/// As [`unset`], with a tool's events.
///
/// # Safety
///
/// As for `unset`.
#[inline(never)]
pub unsafe fn unset_observed(
    thread: Option<&ThreadRecord>,
    lock: *const Lock,
    kind: Mutex,
    state: fn() -> &'static State,
) {
    report(thread, kind, Step::Release, lock);
    // SAFETY: the conditions are the same.
    unsafe { unset(thread, lock, state) };
}

/// Enters an `atomic` construct that the processor has no instruction for.
#[inline]
pub fn begin_atomic(thread: Option<&ThreadRecord>, state: &State) {
    let lock = state.atomic_lock();
    report(thread, Mutex::Atomic, Step::Request, lock);
    (is_observed() && lock.is_locked()).then(|| report(thread, Mutex::Atomic, Step::Blocked, lock));
    state.begin_atomic();
    report(thread, Mutex::Atomic, Step::Acquired, lock);
}

/// # Safety
///
/// The calling thread has called [`begin_atomic`].
#[inline]
pub unsafe fn end_atomic(thread: Option<&ThreadRecord>, state: &State) {
    report(thread, Mutex::Atomic, Step::Release, state.atomic_lock());
    // SAFETY: the condition is the same.
    unsafe { state.end_atomic() };
}

/// Enters a `critical` section as [`set`] does, but inherits priority where the port can.
#[inline]
pub fn enter_critical(
    thread: Option<&'static ThreadRecord>,
    lock: &Lock,
    runtime: &'static Runtime,
) {
    report(thread, Mutex::Critical, Step::Request, lock);
    report(thread, Mutex::Critical, Step::Blocked, lock);
    if let Some(mutex) = runtime.critical_mutexes.get(runtime.state, lock) {
        // SAFETY: it is this backend's, and a thread may not enter a section that it is in.
        unsafe { mutex.lock(runtime.state.backend()) };
    }
    set(thread, lock, || runtime.state, || thread);
    report(thread, Mutex::Critical, Step::Acquired, lock);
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
    report(thread, Mutex::Critical, Step::Release, lock);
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
    if is_observed() {
        return set_nest_observed(member, lock, owner);
    }
    lock.set(member.state(), owner.identity(member));
    acquired(Some(member.thread()));
}

#[inline(never)]
fn set_nest_observed(member: &Member, lock: &NestLock, owner: Owner) {
    let (thread, owner) = (Some(member.thread()), owner.identity(member));
    report(thread, Mutex::NestLock, Step::Request, lock);
    if lock.test(owner) == 0 {
        report(thread, Mutex::NestLock, Step::Blocked, lock);
        lock.set(member.state(), owner);
    }
    acquired(thread);
    report(thread, Mutex::NestLock, step_to(lock.depth()), lock);
}

/// The step by which a nest lock has come to be held so often.
fn step_to(depth: u32) -> Step {
    if depth == 1 { Step::Acquired } else { Step::Nested(Endpoint::Begin) }
}

/// Takes a nest lock if that needs no wait. Returns how often it is now held, or zero.
#[inline]
pub fn test_nest(member: &Member, lock: &NestLock, owner: Owner) -> u32 {
    report(Some(member.thread()), Mutex::TestNestLock, Step::Request, lock);
    let depth = lock.test(owner.identity(member));
    if depth == 0 {
        member.thread().native.poll_failed(member.state());
    } else {
        acquired(Some(member.thread()));
        report(Some(member.thread()), Mutex::TestNestLock, step_to(depth), lock);
    }
    depth
}

/// # Safety
///
/// The caller holds the lock.
#[inline]
pub unsafe fn unset_nest(member: &Member, lock: *const NestLock) {
    // SAFETY: a lock that is held exists.
    unsafe {
        if is_observed() {
            let step =
                if (*lock).depth() > 1 { Step::Nested(Endpoint::End) } else { Step::Release };
            report(Some(member.thread()), Mutex::NestLock, step, lock);
        }
        (*lock).unset(member.state());
    }
    released(Some(member.thread()));
}
