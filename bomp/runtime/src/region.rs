//! Starting and ending parallel regions.

use core::ffi::c_void;
use core::mem::transmute;

use bomp_backend::__private::{Ending, Message, Work};
use bomp_backend::{Bind, Kind, Position, Refusal, TaskControls};

use crate::member::Member;
use crate::reference::Ref;
use crate::share::Loop;
use crate::sync::{Relaxed, update};
use crate::task::Reductions;
use crate::team::Team;

/// The code of a region or a task.
pub type Body = unsafe extern "C" fn(*mut c_void);

/// A parallel construct.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    /// What the workers run.
    pub body: Body,
    /// Its argument.
    pub data: *mut c_void,
    /// The size that is asked for, or zero.
    pub threads: u32,
    /// The `proc_bind` clause.
    pub bind: Option<Bind>,
    /// The loop that each thread is in from the start.
    pub prelude: Option<Loop>,
    /// Its task reductions.
    pub reductions: Option<Reductions>,
}

impl Region {
    /// A region with no clauses but its size.
    #[inline]
    pub fn new(body: Body, data: *mut c_void, threads: u32) -> Self {
        Self { body, data, threads, bind: None, prelude: None, reductions: None }
    }
}

impl Work for Team {
    const RETIRES: bool = true;

    unsafe fn enter(&self, index: u32) {
        // SAFETY: a member is enrolled before its thread starts, and outlives it.
        unsafe {
            let member = self.member(index);
            member.placement.start(member.state.backend());
            member.state.backend().set_tls(member.this().pointer().as_ptr().cast());
        }
    }

    #[inline]
    unsafe fn run(&self, index: u32, size: u32, [body, data]: Message) {
        // SAFETY: the index is in the region, and the message is the one that `fork` sent.
        unsafe {
            self.member(index).enter(size);
            transmute::<*const (), Body>(body)(data.cast_mut().cast());
        }
    }

    unsafe fn epilogue(&self, index: u32) {
        // SAFETY: the index is in the region.
        unsafe { self.member(index) }.closing_barrier();
    }

    unsafe fn is_replaceable(&self, index: u32) -> bool {
        // SAFETY: the worker was in the last region.
        let (member, backend) = (unsafe { self.member(index) }, self.runtime.state.backend());
        !backend.may_have_thread_data() && member.placement.binding.is_as_given(backend)
    }
}

impl Member {
    /// Runs a region, and returns the size of its team.
    ///
    /// # Safety
    ///
    /// This is the caller's active member. The body may be called with the data on many threads.
    #[inline]
    pub unsafe fn parallel(&self, region: &Region) -> u32 {
        // SAFETY: the caller's promise.
        unsafe {
            let primary = self.fork(region);
            (region.body)(region.data);
            let size = primary.size();
            primary.join();
            size
        }
    }

    /// Starts a region's workers, and returns the caller's member in their team.
    ///
    /// # Safety
    ///
    /// As for [`parallel`](Self::parallel). The caller does its own share and then joins.
    #[inline]
    pub unsafe fn fork(&self, region: &Region) -> Ref<Member> {
        let (mut controls, outer) = (self.controls(), self.position());
        let wanted = controls.task.team_size(region.threads, outer, self.state.processors());
        let acquired = if wanted > 1 { self.acquire_team(wanted, &controls.task) } else { None };
        let (team, size) = acquired.unwrap_or_else(|| (self.serial_team(), 1));
        let primary = team.primary();

        if let Some(settings) = &team.runtime.region_settings {
            // A copy, so that the usual path keeps the controls in registers.
            let mut task = controls.task;
            update(&team.bind, (settings.before_fork)(self, &mut task, region.bind));
            controls.task = task;
        }
        let previous = team.position.get().size;
        if size > previous {
            team.admit(previous..size);
        }
        update(&team.outer, Some(self.this()));
        update(&team.initial, self.team.initial.get());
        update(&team.position, outer.inner(0, size));
        update(&team.controls, controls);
        update(&team.prelude, region.prelude);
        update(&team.reductions, region.reductions);
        if let Some(reductions) = region.reductions {
            reductions.allocate(&team.runtime, size);
        }
        if size > 1 {
            // SAFETY: `acquire_team` locked the pool, and counted that many threads in it.
            unsafe { team.pool.fork(size, [region.body as *const (), region.data.cast()]) };
        }
        primary.is_initial.set(false);
        self.hand_over(primary);
        primary.enter(size);
        primary
    }

    /// Ends the region, once all its threads and tasks are done.
    ///
    /// # Safety
    ///
    /// This came from [`fork`](Self::fork), is the caller's active member, and is not used again.
    #[inline]
    pub unsafe fn join(&self) {
        let team = self.team;
        let is_parallel = self.size() > 1;
        if is_parallel {
            // SAFETY: `fork` started the round on this thread.
            unsafe { team.pool.join() };
        } else {
            self.finish_tasks();
            self.stock.trim(self.state);
        }
        self.end_loop();
        self.retire_first_slot();
        if team.cancelled.load(Relaxed) | team.loop_cancelled.load(Relaxed) != 0 {
            team.recover();
        }
        // SAFETY: `fork` set it.
        let outer = unsafe { team.outer.get().unwrap_unchecked() };
        self.base.get().active.set(outer);
        if is_parallel {
            // SAFETY: the round is over.
            unsafe { outer.release_team(team) };
        }
    }

    /// Ends the idle workers that the caller would use. It fails inside a region.
    pub fn pause(&self) -> bool {
        let is_outside = self.position().level == 0;
        if is_outside {
            while let Some(team) = self.base.get().take_idle_team() {
                // SAFETY: it is idle, and this thread held the only reference to it.
                unsafe { Team::destroy(team, Ending::Join) };
            }
        }
        is_outside
    }

    /// Takes any of the teams that this base member keeps for its next regions.
    pub(crate) fn take_idle_team(&self) -> Option<Ref<Team>> {
        self.hot.take().or_else(|| self.take_spare())
    }

    fn take_spare(&self) -> Option<Ref<Team>> {
        self.spares.get().inspect(|team| self.spares.set(team.next.get()))
    }

    /// Ends the regions that `pthread_cancel` or `pthread_exit` took this base member's thread out of,
    /// so that their workers can be freed. It gives up on a team that still needs the thread, at a
    /// barrier or for its tasks.
    ///
    /// # Safety
    ///
    /// This is the caller's base member, and no code of those regions will run on the thread again.
    pub(crate) unsafe fn abandon_regions(&self) {
        /// How often to look whether the workers are done, with a brief sleep between.
        const POLLS: u32 = 2000;
        while let Some(primary) = Some(self.active.get()).filter(|&active| active != self.this()) {
            let team = primary.team;
            let has_tasks = primary.in_explicit_task() || !primary.has_no_descendants();
            let Some(outer) = team.outer.get().filter(|_| !has_tasks) else { return };
            if primary.size() > 1 {
                // SAFETY: an active member other than the base is a primary, whose `fork` started a round.
                unsafe {
                    for _ in (0..POLLS).take_while(|_| !team.pool.can_join()) {
                        self.state.sleep_briefly();
                    }
                    if !team.pool.can_join() {
                        return;
                    }
                    team.pool.join();
                    outer.release_team(team);
                }
            }
            self.active.set(outer);
        }
    }

    #[inline]
    pub(crate) fn hand_over(&self, inner: Ref<Member>) {
        let base = self.base.get();
        inner.base.set(base);
        base.active.set(inner);
    }

    /// Begins the implicit task.
    #[inline]
    fn enter(&self, size: u32) {
        self.size.set(size);
        self.plenty.set(crate::task::plenty(size));
        self.implicit.set_controls(None);
        self.implicit.mark.set(self.deque.end());
        self.share.forget_first_slot();
        if let Some(settings) = &self.runtime().region_settings {
            (settings.on_entry)(self);
        }
        if let Some(prelude) = self.team.prelude.get() {
            self.start_loop(&prelude);
        }
    }

    #[inline]
    pub(crate) fn serial_team(&self) -> Ref<Team> {
        self.serial.get().unwrap_or_else(|| {
            // SAFETY: the runtime outlives all its teams.
            let team = self.runtime().insist(|| unsafe { Team::create(self.runtime()) });
            self.serial.set(Some(team));
            team
        })
    }

    #[inline]
    fn keeps_team_hot(&self) -> bool {
        self.team.position.get().active_level == 0 && self.base.get().is_root.get()
    }

    /// Finds a team of two or more, and of `wanted` threads if it can, and locks its pool.
    #[inline]
    fn acquire_team(&self, wanted: u32, controls: &TaskControls) -> Option<(Ref<Team>, u32)> {
        let is_limited = controls.thread_limit != TaskControls::NO_LIMIT;
        let hot = if self.keeps_team_hot() { self.base.get().hot.take() } else { None };
        hot.inspect(|team| team.pool.lock());
        match hot {
            // SAFETY: the pool has just been locked.
            Some(team) if !is_limited && unsafe { team.pool.threads() } >= wanted => {
                Some((team, wanted))
            }
            _ => self.prepare_team(hot, wanted, is_limited.then_some(controls.thread_limit)),
        }
    }

    #[inline(never)]
    fn prepare_team(
        &self,
        hot: Option<Ref<Team>>,
        wanted: u32,
        limit: Option<u32>,
    ) -> Option<(Ref<Team>, u32)> {
        let runtime = self.runtime();
        if self.state.kind() == Kind::Serial {
            return None;
        }
        // An outermost team is new, so that its threads' `threadprivate` data starts afresh.
        let spare = || if self.keeps_team_hot() { None } else { self.base.get().take_spare() };
        // SAFETY: the runtime outlives all its teams.
        let Some(team) = hot.or_else(spare).or_else(|| unsafe { Team::create(runtime) }) else {
            runtime.short_of_threads(wanted, 1, Refusal::Memory);
            return None;
        };
        if hot.is_none() {
            team.pool.lock();
        }
        let wanted = limit.map_or(wanted, |limit| {
            team.charged.set(self.team.initial.get().charge(wanted - 1, limit));
            team.charged.get() + 1
        });
        while team.enrolled() < wanted && team.enrol() {}
        let enrolled = team.enrolled().min(wanted);
        let mut outcome = if enrolled < wanted { Err(Refusal::Memory) } else { Ok(()) };
        // SAFETY: the pool is locked and idle, and `fork` starts a round if there are workers.
        let size = unsafe {
            if team.pool.threads() < enrolled {
                outcome = team.pool.grow(enrolled, self.first_processor()).and(outcome);
            }
            team.pool.threads().min(wanted)
        };
        if let Err(cause) = outcome {
            runtime.short_of_threads(wanted, size, cause);
        }
        if size == 1 {
            // SAFETY: no round was started.
            unsafe { self.release_team(team) };
            return None;
        }
        Some((team, size))
    }

    /// Where this thread is likely to run, so that nested teams are born on different processors.
    fn first_processor(&self) -> u32 {
        let Position { index, size, .. } = self.position();
        index * (self.state.processors() / size).max(1)
    }

    /// Puts away a team, and unlocks its pool.
    ///
    /// # Safety
    ///
    /// This member acquired it, and no round is under way.
    #[inline]
    unsafe fn release_team(&self, team: Ref<Team>) {
        if team.charged.get() != 0 {
            self.team.initial.get().busy.fetch_sub(team.charged.replace(0), Relaxed);
        }
        let (base, hot) = (self.base.get(), self.keeps_team_hot());
        // SAFETY: `acquire_team` locked the pool on this thread.
        unsafe { team.pool.unlock(hot) };
        let spare = if hot { base.hot.replace(Some(team)) } else { Some(team) };
        if let Some(spare) = spare {
            spare.next.set(base.spares.replace(Some(spare)));
        }
    }
}

impl Team {
    /// Takes up to `workers` from what the contention group's limit leaves.
    fn charge(&self, workers: u32, limit: u32) -> u32 {
        let granted = |busy: u32| workers.min(limit.saturating_sub(busy + 1));
        // Relaxed: the count guards no data.
        let before = self.busy.fetch_update(Relaxed, Relaxed, |busy| Some(busy + granted(busy)));
        before.map_or(0, granted)
    }

    /// Brings members that sat out the last region into step with the primary.
    #[cold]
    fn admit(&self, indices: core::ops::Range<u32>) {
        let primary = self.primary();
        for index in indices {
            // SAFETY: `prepare_team` enrolled the region's members.
            let member = unsafe { self.member(index) };
            member.passed.set(primary.passed.get());
            member.share.follow(&primary.share);
        }
    }
}
