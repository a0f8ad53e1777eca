//! Making tasks.

use core::alloc::Layout;
use core::ffi::c_void;
use core::mem::MaybeUninit;

use super::backlog::RANKS;
use super::depend::Dependences;
use super::deque::CAPACITY;
use super::job::{Flags, HEADER, Job, Shape, plain_class};
use super::wait::Reach;
use crate::console::fatal;
use crate::member::Member;
use crate::reference::Ref;
use crate::region::Body;
use crate::sync::{Acquire, Relaxed};

/// How many tasks may be run early, one inside another. Beyond it they wait, and memory grows.
const DEEPEST_INLINE: u32 = if cfg!(target_pointer_width = "64") { 128 } else { 4 };

/// Queued tasks that are enough for a team's thieves, when those being made are part of a tree.
#[inline(always)]
pub(crate) fn plenty(threads: u32) -> u8 {
    const MOST: usize = if cfg!(loom) { CAPACITY } else { CAPACITY / 8 };
    (4 * threads as usize).min(MOST) as u8
}

/// The clauses of a task.
#[derive(Clone, Copy, Default)]
pub struct Clauses<'a> {
    /// `if(false)`: its maker is suspended until its body has run.
    pub is_undeferred: bool,
    /// `final(true)`.
    pub is_final: bool,
    /// `detach`: it is complete only when its event has been fulfilled.
    pub is_detached: bool,
    /// Its data holds objects that its body destroys, so it cannot be discarded.
    pub has_objects: bool,
    /// `priority`.
    pub priority: u32,
    /// `depend`.
    pub dependences: Option<&'a dyn Dependences>,
}

/// Writes a task's data, given its place and the task's event.
pub type Fill<'a> = &'a mut dyn FnMut(*mut c_void, *mut c_void);

/// Copies a task's data. Most is a few words, for which a call of `memcpy` costs more than the copy.
///
/// # Safety
///
/// As for `copy_nonoverlapping`.
#[inline(always)]
unsafe fn copy_data(from: *const u8, to: *mut u8, size: usize) {
    const WORD: usize = size_of::<usize>();
    // SAFETY: each copy is within the first `size` bytes.
    unsafe {
        let word = |at: usize| {
            let value = from.add(at).cast::<MaybeUninit<usize>>().read_unaligned();
            to.add(at).cast::<MaybeUninit<usize>>().write_unaligned(value);
        };
        if (WORD..=4 * WORD).contains(&size) {
            word(0);
            word(size - WORD);
            if size > 2 * WORD {
                word(WORD);
                word(size - 2 * WORD);
            }
        } else if size != 0 {
            from.copy_to_nonoverlapping(to, size);
        }
    }
}

impl Member {
    /// Makes a task with no clauses, whose data can be copied byte for byte.
    ///
    /// # Safety
    ///
    /// This is the caller's active member. The body may be called, on any thread of the team, with
    /// `data` or a copy of its `size` bytes that is aligned to `align`, a power of two.
    #[inline(always)]
    pub unsafe fn spawn(&self, body: Body, data: *mut c_void, size: usize, align: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            if !self.try_spawn(body, data, size, align, |_| {}) {
                self.spawn_plain(body, data, size, align);
            }
        }
    }

    /// Runs a task with no clauses at once, if it is deep in a tree and enough others are queued.
    ///
    /// # Safety
    ///
    /// This is the caller's active member, and the body may be called with the data.
    #[inline(always)]
    pub unsafe fn try_run(&self, body: Body, data: *mut c_void) -> bool {
        let plenty = self.plenty.get().into();
        let is_apt = self.is_frameless.get() && self.may_inline() && self.deque.holds(plenty);
        if is_apt {
            // SAFETY: the caller's promise.
            unsafe { self.run_frameless(body, data) };
        }
        is_apt
    }

    /// As [`spawn`](Self::spawn) if all is at hand for it, letting `amend` change the copy.
    ///
    /// # Safety
    ///
    /// As for [`spawn`](Self::spawn).
    #[inline(always)]
    pub unsafe fn try_spawn(
        &self,
        body: Body,
        data: *mut c_void,
        size: usize,
        align: usize,
        amend: impl FnOnce(*mut c_void),
    ) -> bool {
        let flags = self.frame.get().flags.get();
        if (flags - Flags::IN_GROUP).is_empty()
            && !self.is_initial.get()
            && !self.is_frameless.get()
            && let Some(class) = plain_class(size, align)
            && self.wants_more()
            && let Some(block) = self.stock.take_ready(class)
        {
            // SAFETY: the caller's promise. The job has room for the data, and the queue for it.
            unsafe {
                let job = self.place_job(block, Some(class), body, flags);
                let copy = block.add(HEADER).as_ptr();
                copy_data(data.cast(), copy, size);
                amend(copy.cast());
                self.count(job);
                self.push(job);
            }
            return true;
        }
        false
    }

    /// # Safety
    ///
    /// As for `spawn`.
    #[inline(never)]
    unsafe fn spawn_plain(&self, body: Body, data: *mut c_void, size: usize, align: usize) {
        let flags = self.frame.get().flags.get();
        let is_usual = (flags - Flags::IN_GROUP).is_empty() && !self.is_initial.get();
        // SAFETY: the caller's promise.
        unsafe {
            if is_usual && self.may_inline() && !(self.wants_more() && self.try_own_frame()) {
                self.run_frameless(body, data);
            } else if !self.try_spawn(body, data, size, align, |_| {}) {
                self.spawn_copy(body, data, size, align, &Clauses::default());
            }
        }
    }

    /// As [`spawn`](Self::spawn), with any clauses but `detach`.
    ///
    /// # Safety
    ///
    /// As for [`spawn`](Self::spawn).
    #[inline(never)]
    pub unsafe fn spawn_copy(
        &self,
        body: Body,
        data: *mut c_void,
        size: usize,
        align: usize,
        clauses: &Clauses<'_>,
    ) {
        let Some(flags) = self.flags_for(clauses) else { return };
        // SAFETY: the caller's promise.
        unsafe {
            // With no table there is no earlier sibling to wait for, and a task that runs at once
            // is complete before any later one is made.
            let is_ready = clauses.dependences.is_none() || self.frame.get().table.get().is_none();
            if is_ready && flags.contains(Flags::AWAITED) {
                self.run_included(body, data, flags);
                return self.catch_up();
            }
            let layout = Layout::from_size_align_unchecked(size, align);
            let may_run_early = is_ready && self.may_inline();
            if !(may_run_early && self.is_saturated())
                && let Some(job) = self.try_job(body, layout, flags, clauses, !may_run_early)
            {
                copy_data(data.cast(), job.data().cast(), size);
                return self.launch(job, clauses);
            }
            self.inlining(|| self.run_included(body, data, flags));
        }
        self.catch_up();
    }

    /// Makes any task.
    ///
    /// # Safety
    ///
    /// This is the caller's active member. The body may be called, on any thread of the team, with
    /// the data that `fill` writes.
    pub unsafe fn spawn_with(
        &self,
        body: Body,
        data: Layout,
        clauses: &Clauses<'_>,
        fill: Fill<'_>,
    ) {
        let Some(flags) = self.flags_for(clauses) else { return };
        if let Some(job) = self.try_job(body, data, flags, clauses, true) {
            fill(job.data(), job.pointer().as_ptr().cast());
            // SAFETY: the caller's promise.
            unsafe { self.launch(job, clauses) };
        }
    }

    /// The flags of a new task, unless it is cancelled already.
    #[inline(always)]
    fn flags_for(&self, clauses: &Clauses<'_>) -> Option<Flags> {
        let parent = self.own_frame();
        let mut flags = parent.flags.get();
        if flags.contains(Flags::CANCELLABLE)
            && !clauses.is_detached
            && self.is_discarded(parent.group.get())
        {
            return None;
        }
        flags.set(Flags::AWAITED, clauses.is_undeferred || flags.contains(Flags::FINAL));
        flags.set(Flags::FINAL, clauses.is_final || flags.contains(Flags::FINAL));
        flags.set(Flags::KEPT, clauses.has_objects || clauses.is_detached);
        flags.set(Flags::DETACHED, clauses.is_detached);
        Some(flags)
    }

    /// Allocates a job. With no memory it gives up, unless it `must` not.
    #[inline]
    fn try_job(
        &self,
        body: Body,
        data: Layout,
        flags: Flags,
        clauses: &Clauses<'_>,
        must: bool,
    ) -> Option<Ref<Job>> {
        let rank = self.rank(clauses.priority);
        let edges = clauses.dependences.map_or(0, |list| self.edges_needed(list));
        // A plain job cannot go in the backlog, so it needs room in the queue or on the stack.
        let is_plain = !flags.intersects(Flags::OWN_CONTROLS | Flags::DETACHED)
            && (rank, edges) == (0, 0)
            && (self.may_inline() || self.deque.has_room(self.state));
        let class = plain_class(data.size(), data.align()).filter(|_| is_plain);
        if let Some(block) = class.and_then(|class| self.stock.take(self.state, class)) {
            // SAFETY: the block is fresh.
            return Some(unsafe { self.place_job(block, class, body, flags) });
        }
        let Some(shape) = Shape::new(flags, edges, data) else {
            fatal(self.state.backend(), format_args!("a task needs too much memory"));
        };
        let make = || self.make_job(shape, body, flags, rank);
        make().or_else(|| must.then(|| self.make_room(&make)))
    }

    /// Runs tasks, which frees their memory, until an allocation succeeds.
    #[cold]
    fn make_room(&self, make: &dyn Fn() -> Option<Ref<Job>>) -> Ref<Job> {
        self.runtime().insist(|| {
            loop {
                let made = make();
                if made.is_some() || !self.may_inline() || !self.inlining(|| self.run_one()) {
                    self.stock.clear(self.state);
                    return made;
                }
            }
        })
    }

    fn rank(&self, priority: u32) -> u8 {
        if priority == 0 {
            return 0;
        }
        let (highest, top) = (self.runtime().options.max_priority, RANKS as u32 - 1);
        priority.min(highest).div_ceil(highest.div_ceil(top).max(1)) as u8
    }

    /// Counts a new job, and makes sure that the team will stay for it.
    #[inline(always)]
    fn count(&self, job: Ref<Job>) {
        job.parent.children.add(1);
        job.link().families().add(1);
        if !self.team.pool.is_epilogue_requested() && self.size() > 1 {
            // SAFETY: this member is in the region.
            unsafe { self.team.pool.request_epilogue(self.index) };
            // Those who sleep in a barrier do so with no time-out while there are no tasks.
            if self.team.has_sleepers() {
                self.team.ring(0..self.size());
            }
        }
    }

    /// # Safety
    ///
    /// The job is new, has its data, and was made for these clauses.
    unsafe fn launch(&self, job: Ref<Job>, clauses: &Clauses<'_>) {
        let (flags, has_rank) = (job.flags, job.extra().is_some_and(|extra| extra.rank != 0));
        self.count(job);
        if flags.contains(Flags::DETACHED) {
            job.link().families().add(1);
            self.team.backlog.detached.fetch_add(1, Relaxed);
        }
        // SAFETY: the caller's promise. A job that is not ready belongs to whoever makes it so.
        unsafe {
            let is_ready = clauses.dependences.is_none_or(|list| self.add_dependences(job, list));
            if flags.contains(Flags::AWAITED) {
                if let Some(extra) = job.extra().filter(|_| !is_ready) {
                    // Acquire pairs with the update in `unblock`.
                    self.help(Reach::Descendants, &|| extra.blockers.load(Acquire) == 0, None);
                }
                self.run_apart(job);
            } else if !is_ready {
                self.hold_back();
            } else if has_rank {
                self.team.post(job);
                self.hold_back();
            } else if self.is_saturated() && self.may_inline() {
                self.inlining(|| self.run_apart(job));
            } else if flags.contains(Flags::EXTRA) || self.deque.has_room(self.state) {
                self.queue(job);
            } else {
                // The constructors of its data made tasks of their own, which took its room.
                self.run_apart(job);
            }
        }
        self.catch_up();
    }

    /// Whether a plain task should be queued. In a tree of tasks the older ones are the larger, so
    /// once some of those are on offer, newer ones are cheaper to run than to queue.
    #[inline(always)]
    fn wants_more(&self) -> bool {
        let is_deep = self.frame.get().depth > 1 && self.may_inline();
        let enough = if is_deep { self.plenty.get().into() } else { CAPACITY };
        self.deque.is_shorter_than(self.state, enough)
    }

    /// Whether so many tasks are on offer that a function which could be one had better be called.
    #[inline(always)]
    pub(crate) fn offers_enough(&self) -> bool {
        !self.deque.is_shorter_than(self.state, plenty(self.size() - 1).into())
    }

    /// Whether a ready task had better run at once.
    #[inline(always)]
    fn is_saturated(&self) -> bool {
        self.is_initial.get() || !self.deque.has_room(self.state)
    }

    #[inline(always)]
    pub(super) fn may_inline(&self) -> bool {
        self.inlined.get() < DEEPEST_INLINE
    }

    #[inline(always)]
    pub(super) fn inlining<R>(&self, run: impl FnOnce() -> R) -> R {
        let outer = self.inlined.replace(self.inlined.get() + 1);
        let result = run();
        self.inlined.set(outer);
        result
    }

    /// No barrier ends an initial task, so it runs all that is ready before it goes on.
    #[inline(always)]
    pub fn catch_up(&self) {
        if self.is_initial.get() && !self.in_explicit_task() {
            while self.run_one() {}
        }
    }

    /// Keeps a producer from getting far ahead of tasks that wait in no queue.
    #[inline]
    fn hold_back(&self) {
        let most = CAPACITY * self.size() as usize;
        let waiting = self.frame.get().children.outstanding();
        // Looking only now and then keeps it cheap when nothing can run.
        if waiting >= most && waiting.is_multiple_of(CAPACITY / 4) && self.may_inline() {
            self.inlining(|| self.wait_for_consumers(most / 2));
        }
    }

    #[cold]
    fn wait_for_consumers(&self, target: usize) {
        let frame = self.frame.get();
        let has_caught_up = || frame.children.outstanding() <= target;
        // Only an event can keep tasks from ever running, and it may be this thread's to fulfil.
        let is_stuck = || {
            let is_busy = |member: &Member| {
                member.index != self.index && member.signals.is_running.load(Relaxed)
            };
            self.team.backlog.detached.load(Relaxed) != 0 && !self.team.members().any(is_busy)
        };
        while !has_caught_up() && (self.run_one() || !is_stuck()) {
            self.help(Reach::Descendants, &|| has_caught_up() || is_stuck(), None);
        }
    }
}
