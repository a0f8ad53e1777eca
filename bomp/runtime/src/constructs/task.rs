//! `task`, `taskwait`, `taskyield`, `taskgroup`, and task reductions.

use core::alloc::Layout;
use core::ffi::c_void;

use super::observe::{raise, waiting, with};
use crate::console::fatal;
use crate::dependences::Dependences;
use crate::events::{Endpoint, Event, Needs, Traits, Wait, is_observed, needs};
use crate::install::attached_thread;
use crate::region::Member;
use crate::tasking::{self, Body, Clauses, Closure, NewTask, Reductions};

/// Makes a task with no clauses.
#[inline(always)]
pub fn spawn_plain(member: &Member, closure: Closure) {
    if let Err(closure) =
        try_inline(member, closure).or_else(|closure| try_defer(member, closure, |_| {}))
    {
        spawn_refused(member, closure);
    }
}

/// The part of [`spawn_plain`] for a task that runs inline in another. If it gives the closure back, the task has not
/// been made.
#[inline(always)]
pub fn try_inline(member: &Member, closure: Closure) -> Result<(), Closure> {
    member.tasking.try_inline(closure)
}

/// The part of [`spawn_plain`] that makes no call, in which `amend` may change the copy of the data. If it
/// gives the closure back, the task has not been made.
#[inline(always)]
pub fn try_defer(
    member: &Member,
    closure: Closure,
    amend: impl FnOnce(*mut c_void),
) -> Result<(), Closure> {
    member.tasking.try_defer(closure, amend)
}

/// The rest of [`spawn_plain`].
#[inline]
pub fn spawn_refused(member: &Member, closure: Closure) {
    member.tasking.spawn_plain(closure);
}

/// Runs a task whose only clause is `if(false)`.
#[inline(always)]
pub fn run_undeferred(member: &Member, closure: Closure) {
    member.tasking.run_undeferred(closure);
}

/// Makes a task with any clauses but `detach`.
#[inline]
pub fn spawn(member: &Member, closure: Closure, clauses: &Clauses<'_>) {
    member.tasking.spawn(closure, clauses);
}

/// Makes a task with no body, which only takes its place among the dependences.
pub fn spawn_empty(member: &Member, dependences: &dyn Dependences, is_undeferred: bool) {
    extern "C" fn nothing(_: *mut c_void) {}
    let clauses = Clauses { is_undeferred, dependences: Some(dependences), ..Clauses::default() };
    // SAFETY: the body uses no data, and an observed task is submitted as it was allocated.
    unsafe {
        if !is_observed() {
            return spawn(member, Closure::new(nothing, core::ptr::null_mut(), 0, 1), &clauses);
        }
        let new = allocate(member, nothing, Layout::new::<()>(), &clauses);
        new.view().inspect(|view| view.add(Traits::TASKWAIT));
        submit(member, new, &clauses);
    }
}

/// Whether a new task would be cancelled before it began, and so need not be made.
#[inline]
pub fn is_discarded(member: &Member) -> bool {
    member.tasking.discards_new_tasks()
}

/// The first of two steps in making any task. The caller writes its data, and then calls [`submit`].
#[inline]
pub fn allocate(member: &Member, body: Body, data: Layout, clauses: &Clauses<'_>) -> NewTask {
    member.tasking.allocate(body, data, clauses)
}

/// The quick way to [`allocate`] a task with no clauses, if it is open.
#[inline(always)]
pub fn try_allocate_plain(member: &Member, body: Body, data: Layout) -> Option<NewTask> {
    member.tasking.try_allocate_plain(body, data)
}

/// The quick way to [`submit`] one that is to be deferred and has no dependences, if it is open.
///
/// # Safety
///
/// As for [`submit`].
#[inline(always)]
pub unsafe fn try_submit_plain(member: &Member, task: NewTask) -> Result<(), NewTask> {
    // SAFETY: the conditions are the same.
    unsafe { member.tasking.try_submit_plain(task) }
}

/// Hands a task over, to be run now or later.
///
/// # Safety
///
/// The running task allocated it, with the same clauses but for what was yet to come, and is in the same
/// task group. Any thread of the team may call its body with the data that it now has.
#[inline]
pub unsafe fn submit(member: &Member, task: NewTask, clauses: &Clauses<'_>) {
    // SAFETY: the conditions are the same.
    unsafe { member.tasking.submit(task, clauses) };
}

/// Frees a task that has been allocated and will not be submitted.
///
/// # Safety
///
/// A member of the caller's team allocated it in the present region, and its event is not in use.
#[inline]
pub unsafe fn discard(member: &Member, task: NewTask) {
    member.tasking.discard(task);
}

/// Begins an undeferred task, whose body the caller then calls itself before [`end_undeferred`].
pub fn begin_undeferred(member: &Member, is_final: bool) {
    member.tasking.begin_undeferred(is_final);
}

/// Tells a tool of an undeferred task that has a record: before [`begin_undeferred`], or after its body.
#[inline]
pub fn report_undeferred(member: &Member, task: &NewTask, endpoint: Endpoint) {
    match endpoint {
        Endpoint::Begin => member.tasking.report_undeferred_start(task),
        Endpoint::End => member.tasking.report_undeferred_stop(task),
    }
}

/// Whether a new task from LLVM's compilers is to be undeferred, as it would be on their own runtime.
#[inline]
pub fn is_eager(member: &Member) -> bool {
    needs(Needs::EAGER_TASKS) && member.size() == 1 && member.thread().native.locks.is_empty()
}

/// # Safety
///
/// The running task came from [`begin_undeferred`], and its body has ended.
pub unsafe fn end_undeferred(member: &Member) {
    // SAFETY: the condition is the same.
    unsafe { member.tasking.end_undeferred() };
}

/// Fulfils the event of a detached task, from any thread.
///
/// # Safety
///
/// `event` is null or came from [`NewTask::event`], and is fulfilled once only.
pub unsafe fn fulfil(event: *mut c_void) {
    let thread = attached_thread();
    // SAFETY: the conditions are the same.
    unsafe { tasking::fulfil(event, thread.map(|thread| &thread.native)) };
    // It may have released tasks that this very thread made outside any region.
    thread.inspect(|thread| thread.active().tasking.run_initial_tasks());
}

/// Whether a function that could be a task had better be one than be called.
#[inline(always)]
pub(crate) fn wants_offer(member: &Member) -> bool {
    member.tasking.wants_offer()
}

/// Has [`wants_offer`] hold the next few times, as the tasks on offer may be far smaller than those.
#[inline]
pub(crate) fn renew_offers(member: &Member) {
    member.tasking.renew_offers();
}

/// A value that no other task has while the running one does.
#[inline]
pub(crate) fn identity(member: &Member) -> *const () {
    member.tasking.task_identity()
}

/// Waits for the running task's children.
#[inline]
pub fn taskwait(member: &Member) {
    if is_observed() { observed_taskwait(member) } else { unobserved_taskwait(member) }
}

/// As [`taskwait`], for a caller that knows that there is no tool.
#[inline(always)]
pub fn unobserved_taskwait(member: &Member) {
    member.tasking.taskwait();
}

#[inline(never)]
fn observed_taskwait(member: &Member) {
    waiting(member, Wait::Taskwait, || member.tasking.taskwait());
}

/// Lets other work go on while the running task polls for something.
/// With `is_eager`, a tool that needs it sees a child run, as on LLVM's runtime.
pub fn taskyield(member: &Member, is_eager: bool) {
    let view = is_observed().then(|| member.view().task.get()).flatten();
    view.inspect(|view| view.add(Traits::YIELDING));
    if is_eager && needs(Needs::EAGER_TASKS) {
        member.tasking.run_child();
    }
    member.tasking.taskyield();
    view.inspect(|view| view.traits.set(view.traits.get() - Traits::YIELDING));
}

/// Begins a task group.
#[inline]
pub fn begin_group(member: &Member) {
    member.tasking.begin_group(false);
    with(member, |thread| {
        thread.raise(&Event::Group(Endpoint::Begin, member.tasking.group_address()))
    });
}

/// Begins a task group whose end runs no task that it does not need, however long it waits. That is for
/// a caller which may hold a lock that the runtime cannot see.
#[inline]
pub(crate) fn begin_strict_group(member: &Member) {
    begin_group(member);
    member.tasking.make_group_strict();
}

/// Gives the group that has just been begun its reductions, and those their private copies.
pub fn add_reductions(member: &Member, reductions: Reductions) {
    reductions.allocate(member.size());
    member.tasking.set_reductions(reductions);
}

/// Begins the group of a worksharing construct's reductions, which have their copies already. It is not
/// one that `cancel taskgroup` names.
pub fn begin_implicit_group(member: &Member, reductions: Reductions) {
    member.tasking.begin_group(true);
    with(member, |thread| {
        thread.raise(&Event::Group(Endpoint::Begin, member.tasking.group_address()))
    });
    member.tasking.set_reductions(reductions);
}

/// Waits for the tasks of a group, and for their descendants. Returns its reductions.
///
/// # Safety
///
/// The running task has begun a group that it has not ended.
#[inline]
pub unsafe fn end_group(member: &Member) -> Option<Reductions> {
    let address = if is_observed() { member.tasking.group_address() } else { 0 };
    // SAFETY: both ways of beginning a group call `begin_group`.
    let reductions = waiting(member, Wait::Taskgroup, || unsafe { member.tasking.end_group() });
    raise(member, Event::Group(Endpoint::End, address));
    reductions
}

/// The addresses of this thread's copy of a reduction variable, and of the variable.
pub fn reduction_copy(member: &Member, address: usize) -> (usize, usize) {
    let mut all = member.tasking.reductions().chain(member.team.region.reductions.get());
    all.find_map(|reductions| reductions.find(address, member.index())).unwrap_or_else(|| {
        let backend = member.state().backend();
        fatal(backend, format_args!("no enclosing construct reduces the variable at {address:#x}"))
    })
}
