//! Starting and ending parallel regions.

use core::ffi::c_void;
use core::mem::transmute;

use bomp_backend::__private::sync::update;
use bomp_backend::__private::{Message, Work};
use bomp_backend::{Bind, ScheduleKind};

use super::synchronise::closing_barrier;
use super::team::{FirstLoop, Member, Team, ThreadRecord};
use super::{observe, reuse};
use crate::events::{self, Endpoint, Event, is_observed};
use crate::native_thread::stack_pointer;
use crate::tasking::{Body, Reductions};
use crate::worksharing::Loop;

/// A parallel construct.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    /// What the workers run.
    pub body: Body,
    /// Its argument.
    pub data: *mut c_void,
    /// For a tool: the address of the program's own code for it, or zero if the program calls that itself.
    pub code: usize,
    /// The size that is asked for, or zero.
    pub threads: u32,
    /// The `proc_bind` clause.
    pub bind: Option<Bind>,
    /// The loop that each thread is in from the start.
    pub first_loop: Option<FirstLoop>,
    /// Its task reductions.
    pub reductions: Option<Reductions>,
}

impl Region {
    /// A region with no clauses but its size.
    #[inline]
    pub fn new(body: Body, data: *mut c_void, threads: u32) -> Self {
        Self {
            body,
            data,
            code: body as usize,
            threads,
            bind: None,
            first_loop: None,
            reductions: None,
        }
    }
}

impl From<Loop> for FirstLoop {
    #[inline]
    fn from(construct: Loop) -> Self {
        Self { construct, begin: begin_loop }
    }
}

impl FirstLoop {
    /// A loop whose iterations are the sections of a construct.
    #[inline]
    pub fn of_sections(construct: Loop) -> Self {
        Self { construct, begin: begin_sections }
    }
}

impl Work for Team {
    const RETIRES: bool = true;

    unsafe fn enter(&self, index: u32) {
        let (thread, backend) = (self.member(index).thread(), self.runtime.state.backend());
        thread.native.reset();
        thread.binding.start(backend);
        thread.shown.set(None);
        // SAFETY: the record lasts until the team is destroyed, which first ends this worker.
        unsafe { backend.set_tls(core::ptr::from_ref::<ThreadRecord>(thread).cast_mut().cast()) };
        if is_observed() {
            thread.view().begin(false);
        }
    }

    unsafe fn leave(&self, index: u32) {
        if is_observed() {
            self.member(index).view().raise(&Event::Thread(Endpoint::End));
        }
    }

    #[inline]
    unsafe fn run(&self, index: u32, size: u32, [body, data]: Message) {
        let member = self.member(index);
        member.thread().native.locks.reset();
        // SAFETY: the member lasts until the team is destroyed, which first ends this worker. The message is
        // the one that `fork` sent, whose caller vouches for the call.
        unsafe {
            begin_implicit_task(&*core::ptr::from_ref(member), size, stack_pointer());
            transmute::<*const (), Body>(body)(data.cast_mut().cast());
        }
        end_implicit_task(member);
    }

    unsafe fn epilogue(&self, index: u32) {
        let member = self.member(index);
        is_observed().then(|| observe::close_region(member, false));
        closing_barrier(member);
        is_observed().then(|| observe::close_region(member, true));
    }

    unsafe fn is_replaceable(&self, index: u32) -> bool {
        let (thread, backend) = (self.member(index).thread(), self.runtime.state.backend());
        !backend.may_have_thread_data() && thread.binding.is_as_given(backend)
    }
}

/// Starts a region's workers, and returns the caller's member in their team.
///
/// # Safety
///
/// `outer` is the caller's active member. The body may be called with the data on many threads. The
/// caller does its own share and then joins.
pub(crate) unsafe fn fork(outer: &'static Member, region: &Region) -> &'static Member {
    outer.tasking.run_initial_tasks();
    let (mut controls, position) = (outer.controls(), outer.position());
    let wanted = controls.task.team_size(region.threads, position, outer.state().processors());
    let acquired = if wanted > 1 { reuse::acquire(outer, wanted, &controls.task) } else { None };
    let (team, size) = acquired.unwrap_or_else(|| (reuse::serial_team(outer), 1));
    let (primary, state) = (team.primary(), &team.region);

    if let Some(placement) = team.placement {
        // A copy, so that the usual path keeps the controls in registers.
        let mut task = controls.task;
        update(&state.bind, (placement.before_fork)(outer, &mut task, region.bind));
        controls.task = task;
    }
    if size > team.sleepers.size() {
        admit(team, team.sleepers.size()..size);
    }
    team.sleepers.resize(size);
    is_observed().then(|| outer.views.begun.size.set(size));
    update(&state.outer, Some(outer));
    update(&state.initial, Some(outer.initial_team()));
    update(&state.position, position.inner(0, size));
    update(&state.controls, controls);
    update(&state.first_loop, region.first_loop);
    update(&state.reductions, region.reductions);
    if let Some(reductions) = region.reductions {
        reductions.allocate(size);
    }
    if size > 1 {
        // SAFETY: `acquire` locked the pool, and counted that many threads in it.
        unsafe { team.pool.fork(size, [region.body as *const (), region.data.cast()]) };
    }
    outer.thread().activate(primary);
    primary.locks_at_fork.set(outer.thread().native.locks.checkpoint());
    let exit_frame = if is_observed() { outer.views.begun.exit_frame.get() } else { 0 };
    begin_implicit_task(primary, size, exit_frame);
    primary
}

/// Whether the member is a primary whose workers have all finished their shares.
#[inline]
pub(crate) fn are_workers_done(member: &Member) -> bool {
    // SAFETY: the primary member of a team of several is that of the thread whose `fork` started a round.
    member.index() == 0 && member.size() > 1 && unsafe { member.team.pool.can_join() }
}

/// Ends the region, once all its threads and tasks are done.
///
/// # Safety
///
/// `primary` came from [`fork`], is the caller's active member, and is not used again.
#[inline]
pub(crate) unsafe fn join(primary: &Member) {
    let (team, is_parallel) = (primary.team, primary.size() > 1);
    if is_parallel {
        end_implicit_task(primary);
        // SAFETY: `fork` started the round on this thread.
        unsafe { team.pool.join() };
    } else {
        primary.tasking.finish(true);
        primary.tasking.trim();
        is_observed().then(|| observe::close_region(primary, true));
    }
    team.tasks.end_region();
    primary.worksharing.end_region();
    if team.region.cancellation.take() {
        team.recover();
    }
    let Some(outer) = team.region.outer.get() else { return };
    primary.thread().native.locks.forget_since(primary.locks_at_fork.get());
    primary.thread().activate(outer);
    if is_parallel {
        // SAFETY: `outer` acquired it in `fork`, and the round is over.
        unsafe { reuse::release(outer, team) };
    }
}

#[inline]
fn begin_implicit_task(member: &'static Member, size: u32, exit_frame: usize) {
    member.size.set(size);
    member.tasking.begin(&member.thread().native, false);
    member.worksharing.begin();
    if let Some(placement) = member.team.placement {
        (placement.on_entry)(member);
    }
    if is_observed() {
        observe::enter_region(member, exit_frame);
    }
    if let Some(FirstLoop { construct, begin }) = member.team.region.first_loop.get() {
        begin(member, &construct);
    }
}

#[inline]
fn end_implicit_task(member: &Member) {
    if member.team.region.cancellation.is_region_cancelled() {
        member.worksharing.leave();
    }
}

/// Enters a loop, whose schedule may be that of the running task's control variable.
#[inline(never)]
pub(crate) fn begin_loop(member: &Member, construct: &Loop) {
    let (kind, chunk) = construct.kind.map(|kind| (kind, construct.chunk)).unwrap_or_else(|| {
        let schedule = member.controls().task.schedule;
        (schedule.kind, schedule.chunk.into())
    });
    member.worksharing.begin_loop(construct.space, kind, chunk, construct.order);
    if is_observed() {
        let work = match kind {
            ScheduleKind::Dynamic => events::Work::DynamicLoop,
            // Alone, a thread gets all the iterations at once.
            ScheduleKind::Guided if member.size() > 1 => events::Work::GuidedLoop,
            _ => events::Work::StaticLoop,
        };
        member.view().begin_work(work, construct.space.count());
    }
}

/// Enters a `sections` construct, which is a dynamic loop to all but a tool.
#[inline]
pub(crate) fn begin_sections(member: &Member, construct: &Loop) {
    if !is_observed() {
        return begin_loop(member, construct);
    }
    observe::begin_sections(member, construct);
}

/// Brings members that sat out the last region into step with the primary.
#[cold]
fn admit(team: &Team, indices: core::ops::Range<u32>) {
    for member in indices.map(|index| team.member(index)) {
        member.barrier.follow(&team.primary().barrier);
        member.worksharing.follow(Some(&team.primary().worksharing));
    }
}
