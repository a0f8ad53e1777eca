//! Initial tasks: those of the program's own threads, and those of `target` regions.

use core::ptr;

use bomp_backend::__private::Ending;
use bomp_backend::__private::sync::Cell;
use bomp_backend::{Lock, Position};

use super::league::League;
use super::team::{Member, Placement, Team, TeamCell, ThreadRecord};
use super::{observe, reuse};
use crate::events::is_observed;
use crate::memory::or_abort;
use crate::runtime::Runtime;

/// Makes a team of one that of a new initial task on this thread.
fn begin(team: &'static Team, thread: &'static ThreadRecord) -> &'static Member {
    let (state, primary) = (&team.region, team.primary());
    state.outer.set(None);
    state.initial.set(None);
    state.position.set(Position::OUTSIDE);
    state.controls.set(team.runtime.initial_controls());
    state.league.set(League::ALONE);
    state.first_loop.set(None);
    state.reductions.set(None);
    thread.activate(primary);
    primary.tasking.begin(&thread.native, true);
    primary.worksharing.begin();
    primary
}

/// Runs `body` as the initial task of a new contention group, as a `target` region is. `outer` is the
/// caller's active member.
#[inline(never)]
pub(crate) fn run_initial(outer: &'static Member, body: &mut dyn FnMut(&'static Member)) {
    let team = reuse::serial_team(outer);
    let was_outermost = outer.thread().is_outermost.replace(reuse::keeps_team_hot(outer));
    let primary = begin(team, outer.thread());
    primary.partition.set(outer.partition.get());
    body(primary);
    primary.tasking.finish(true);
    team.tasks.end_region();
    team.region.cancellation.take();
    team.recover();
    outer.thread().is_outermost.set(was_outermost);
    outer.thread().activate(outer);
}

/// If the calling thread is outside all regions: completes its tasks, ends its workers, and reports the end
/// of each and then its own. That is the last that a tool should take notice of.
pub fn end_threads(thread: &ThreadRecord) {
    if end_initial_task(thread, true) {
        reuse::end_idle_teams(thread.active());
        observe::end_initial_thread(thread);
    }
}

/// Completes the tasks that the calling thread has made outside any region. Returns false, and does
/// nothing, if it is a worker or is inside a region or a task.
pub(crate) fn end_initial_task(thread: &ThreadRecord, is_exiting: bool) -> bool {
    let member = thread.active();
    let is_outside = thread.is_initial.get()
        && ptr::eq(&member.own_thread, thread)
        && !member.tasking.in_explicit_task()
        && !(thread.has_lost_events.get() && member.tasking.has_descendants());
    match (is_outside, is_exiting) {
        (true, true) => member.tasking.finish_at_exit(),
        (true, false) => member.tasking.finish(true),
        (false, _) => {}
    }
    is_outside
}

/// The threads that have called in, and that the runtime did not start.
pub(crate) struct InitialThreads {
    pub(crate) runtime: &'static Runtime,
    placement: Option<&'static Placement>,
    lock: Lock,
    /// The initial team of each.
    teams: TeamCell,
    /// Teams whose threads a `fork` left behind, or that were deleted. They are listed so that leak checkers find them.
    orphans: TeamCell,
}

// SAFETY: the cells, and the `next` of each listed team, are used only under the lock.
unsafe impl Sync for InitialThreads {}

impl InitialThreads {
    pub(crate) fn new(runtime: &'static Runtime, placement: Option<&'static Placement>) -> Self {
        Self {
            runtime,
            placement,
            lock: Lock::new(),
            teams: Cell::new(None),
            orphans: Cell::new(None),
        }
    }

    /// Gives the calling thread, whose pointer is null, its initial task.
    #[cold]
    pub(crate) fn attach(&self) -> &'static ThreadRecord {
        let state = self.runtime.state;
        let team = or_abort(state, || Team::create(self.runtime, self.placement));
        let thread = &team.primary().own_thread;
        thread.is_initial.set(true);
        thread.is_outermost.set(true);
        begin(team, thread);
        self.push(&self.teams, team);
        // SAFETY: the record stays until `detach` or `clear`, after which the pointer is not used.
        unsafe { state.backend().set_tls(ptr::from_ref(thread).cast_mut().cast()) };
        if is_observed() {
            observe::begin_initial_thread(team.primary());
        }
        thread
    }

    /// Frees what the calling thread holds, unless it is inside a region, whose team refers to that.
    ///
    /// # Safety
    ///
    /// The record is the calling thread's, which has no further use for anything that it led to.
    pub(crate) unsafe fn detach(&self, thread: &ThreadRecord) {
        if !end_initial_task(thread, false) {
            return;
        }
        if is_observed() {
            observe::end_initial_thread(thread);
        }
        let own = thread.active().team;
        self.remove(own);
        // SAFETY: the thread is outside all regions, and forgets its record. The team has left the list.
        unsafe {
            self.runtime.state.backend().set_tls(ptr::null_mut());
            own.destroy(Ending::Detach);
        }
    }

    /// Frees what another thread held, unless that was inside a region or had incomplete tasks. Its team is
    /// then abandoned, as its workers will never be done. Returns whether it was freed.
    ///
    /// # Safety
    ///
    /// The thread will never run again, and was in no call of the runtime but a region's or a task's body.
    pub(crate) unsafe fn detach_other(&self, thread: &'static ThreadRecord) -> bool {
        let Some(own) = self.find(thread) else { return false };
        let (member, tasking) = (thread.active(), &thread.active().tasking);
        let is_idle =
            member.team == own && !tasking.in_explicit_task() && !tasking.has_descendants();
        self.remove(own);
        if is_idle {
            // SAFETY: the thread was outside all regions, and the team has left the list.
            unsafe { own.destroy(Ending::Join) };
        } else {
            self.push(&self.orphans, own);
        }
        is_idle
    }

    fn find(&self, thread: &ThreadRecord) -> Option<&'static Team> {
        let _guard = self.lock.lock(self.runtime.state);
        let mut teams = core::iter::successors(self.teams.get(), |team| team.next.get());
        teams.find(|team| ptr::eq(&team.primary().own_thread, thread))
    }

    fn remove(&self, own: &'static Team) {
        let _guard = self.lock.lock(self.runtime.state);
        let mut link = &self.teams;
        while let Some(team) = link.get().filter(|&team| team != own) {
            link = &team.next;
        }
        link.set(own.next.get());
    }

    /// As [`detach`](Self::detach), for a thread that is ending. First it ends the regions that
    /// `pthread_cancel` or `pthread_exit` took the thread out of, so that their workers can be freed. It
    /// gives up on a team that still needs the thread, at a barrier or for its tasks.
    ///
    /// # Safety
    ///
    /// As for `detach`. No code of those regions will run on the thread again.
    pub(crate) unsafe fn detach_ending(&self, thread: &'static ThreadRecord) {
        /// How often to look whether the workers are done, with a brief sleep between.
        const POLLS: u32 = 2000;
        while let primary = thread.active()
            && !ptr::eq(&primary.own_thread, thread)
        {
            let (team, tasking) = (primary.team, &primary.tasking);
            let has_tasks = tasking.in_explicit_task() || tasking.has_descendants();
            let Some(outer) = team.region.outer.get().filter(|_| !has_tasks) else { return };
            tasking.finish(true);
            if primary.size() > 1 {
                // SAFETY: an active member other than the base is a primary, whose `fork` started a round.
                unsafe {
                    for _ in (0..POLLS).take_while(|_| !team.pool.can_join()) {
                        self.runtime.state.sleep_briefly();
                    }
                    if !team.pool.can_join() {
                        return;
                    }
                    team.pool.join();
                    reuse::release(outer, team);
                }
            }
            thread.activate(outer);
        }
        // SAFETY: that is required of the caller above.
        unsafe { self.detach(thread) };
    }

    fn push(&self, list: &TeamCell, team: &'static Team) {
        let _guard = self.lock.lock(self.runtime.state);
        team.next.set(list.replace(Some(team)));
    }

    fn pop(&self) -> Option<&'static Team> {
        let _guard = self.lock.lock(self.runtime.state);
        self.teams.get().inspect(|team| self.teams.set(team.next.get()))
    }

    /// Ends all workers and frees all teams.
    ///
    /// # Safety
    ///
    /// No region is under way, and no thread will use its pointer again.
    pub(crate) unsafe fn clear(&self) {
        while let Some(team) = self.pop() {
            // SAFETY: no region is under way, and the team has left the only list that held it.
            unsafe { team.destroy(Ending::Join) };
        }
    }

    /// Abandons the teams whose threads a `fork` left behind. Any of them may have been in the middle of
    /// a change, so their memory is not freed.
    ///
    /// # Safety
    ///
    /// The caller is the only thread, and `thread` is its record.
    pub(crate) unsafe fn after_fork(&self, thread: Option<&ThreadRecord>) {
        // SAFETY: there is no other thread, and each list changes by single stores.
        unsafe { self.lock.reset() };
        let mut own = None;
        while let Some(team) = self.pop() {
            if thread.is_some_and(|thread| ptr::eq(&team.primary().own_thread, thread)) {
                own = Some(team);
            } else {
                self.push(&self.orphans, team);
            }
        }
        let Some(thread) = thread else { return };
        if let Some(team) = own {
            self.push(&self.teams, team);
            thread.has_lost_events.set(team.primary().tasking.has_descendants());
        }
        while let Some(team) = thread.take_idle_team() {
            self.push(&self.orphans, team);
        }
        // The child may start another program, which would take one place for the whole machine.
        if let Some(processors) = &self.runtime.options.processors {
            thread.binding.unbind(self.runtime.state.backend(), processors);
        }
    }
}
