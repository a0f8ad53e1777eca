//! Running one task, and all that follows from its end.

use core::ffi::c_void;

use super::frame::{Frame, Link};
use super::job::{Flags, Job};
use super::stock::Chain;
use super::wait::Reach;
use crate::member::Member;
use crate::reference::Ref;
use crate::region::Body;
use crate::sync::{AcqRel, Relaxed};
use crate::team::Controls;

/// Closed ancestors are looked for at every so many generations.
const PRUNING_PERIOD: u32 = if cfg!(loom) { 2 } else { 32 };

/// Complete siblings whose parent, on another member, has not yet been told.
///
/// Whoever waits for one of them also waits for the sibling that is running, so the news can go in
/// one piece. It must go before the member runs any other task, or stops running tasks.
#[derive(Default)]
pub(super) struct Debt(Option<(Link, Chain, usize)>);

impl Debt {
    #[inline(always)]
    pub(super) fn pay(&mut self, member: &Member) {
        if let Some((link, blocks, tasks)) = self.0.take() {
            // SAFETY: `owe` recorded complete tasks of that link, and their blocks.
            unsafe {
                member.team.member(link.home.into()).stock.send_back(blocks);
                member.settle(link, tasks, tasks);
            }
        }
    }

    #[inline(always)]
    fn pay_unless_sibling(&mut self, member: &Member, job: Ref<Job>) {
        let differs = |(link, blocks, _): &(Link, Chain, _)| {
            *link != job.link() || Some(blocks.class) != job.class
        };
        if self.0.as_ref().is_some_and(differs) {
            self.pay(member);
        }
    }

    /// # Safety
    ///
    /// The job's family is complete, and any debt is for its siblings, of its class.
    #[inline(always)]
    unsafe fn owe(&mut self, job: Ref<Job>, class: super::stock::Class) {
        let block = job.pointer().cast();
        match &mut self.0 {
            Some((_, blocks, tasks)) => {
                // SAFETY: the caller's promise.
                unsafe { blocks.push(block) };
                *tasks += 1;
            }
            None => self.0 = Some((job.link(), Chain::new(block, class), 1)),
        }
    }
}

impl Member {
    /// Runs a body in a new frame. Returns the frame if the task has incomplete descendants.
    ///
    /// # Safety
    ///
    /// The body may be called with the data, and the frame's link is to a task that exists.
    #[inline(always)]
    unsafe fn run_in(
        &self,
        frame: impl FnOnce() -> Frame,
        controls: Option<Controls>,
        body: Body,
        data: *mut c_void,
    ) -> Option<Ref<Frame>> {
        let Some(block) = self.stock.take(self.state, Frame::CLASS) else {
            // SAFETY: the caller's promise.
            unsafe { self.run_on_stack(&frame(), controls, body, data) };
            return None;
        };
        // SAFETY: the block is fresh, and is given back only if no descendant refers to it.
        unsafe {
            let frame = Ref::place(block, frame());
            self.call(frame, controls, body, data);
            if frame.families.outstanding() != 0 {
                return Some(frame);
            }
            self.stock.put(block, Frame::CLASS);
        }
        None
    }

    /// With no memory for a frame, a task has to outlast its descendants.
    ///
    /// # Safety
    ///
    /// As for `run_in`.
    #[cold]
    unsafe fn run_on_stack(
        &self,
        frame: &Frame,
        controls: Option<Controls>,
        body: Body,
        data: *mut c_void,
    ) {
        // SAFETY: the caller's promise; the wait ends all references to the frame.
        unsafe {
            let frame = Ref::new(frame.into());
            self.call(frame, controls, body, data);
            let outer = self.frame.replace(frame);
            self.help(Reach::Descendants, &|| frame.families.outstanding() == 0, None);
            self.frame.set(outer);
        }
    }

    /// # Safety
    ///
    /// As for `run_in`.
    #[inline(always)]
    unsafe fn call(
        &self,
        frame: Ref<Frame>,
        controls: Option<Controls>,
        body: Body,
        data: *mut c_void,
    ) {
        if controls.is_some() {
            frame.set_controls(controls);
        }
        let outer = self.frame.replace(frame);
        // SAFETY: the caller's promise.
        unsafe { body(data) };
        self.forget_dependences(&frame);
        self.frame.set(outer);
    }

    /// Runs a child of the running task at once, with no job.
    ///
    /// # Safety
    ///
    /// The body may be called with the data.
    #[inline(always)]
    pub(super) unsafe fn run_included(&self, body: Body, data: *mut c_void, flags: Flags) {
        let (parent, link) = (self.frame.get(), self.link_here());
        let (depth, group) = (parent.depth.saturating_add(1), parent.group.get());
        let frame = || Frame::new(Some(link), depth, flags, group, self.deque.end());
        // SAFETY: the caller's promise. The family is counted before the frame is closed.
        unsafe {
            if let Some(frame) = self.run_in(frame, parent.own_controls(), body, data) {
                link.families().add(1);
                self.close(frame);
            }
        }
    }

    /// Runs a ready job. Returns a task that its end has made ready, which is in no queue.
    ///
    /// # Safety
    ///
    /// The job is counted, and is the caller's alone. The running task may be suspended for it.
    #[inline(always)]
    pub(super) unsafe fn execute(&self, job: Ref<Job>, debt: &mut Debt) -> Option<Ref<Job>> {
        debt.pay_unless_sibling(self, job);
        let unusual = Flags::EXTRA | Flags::CANCELLABLE;
        // SAFETY: the caller's promise, which includes the job's body and data.
        unsafe {
            if job.flags.intersects(unusual) || job.depth.is_multiple_of(PRUNING_PERIOD) {
                return self.execute_any(job, debt);
            }
            let link = job.link();
            let frame =
                || Frame::new(Some(link), job.depth, job.flags, job.group, self.deque.end());
            let lingering = self.run_in(frame, None, job.body, job.data());
            self.retire(job, link, 1, lingering, debt);
        }
        None
    }

    /// # Safety
    ///
    /// As for `execute`.
    #[inline(never)]
    unsafe fn execute_any(&self, job: Ref<Job>, debt: &mut Debt) -> Option<Ref<Job>> {
        let (flags, mut link) = (job.flags, job.link());
        // SAFETY: the caller's promise. A detached task is counted as two families: one for its
        // descendants, and one that lasts until it is complete.
        unsafe {
            if job.extra().is_some_and(|extra| extra.has_run.get()) {
                return self.complete_detached(job, debt);
            }
            if job.depth.is_multiple_of(PRUNING_PERIOD) {
                link = self.skip_closed(link);
            }
            let is_discarded = flags & (Flags::CANCELLABLE | Flags::KEPT) == Flags::CANCELLABLE
                && self.is_discarded(job.group);
            let frame = || Frame::new(Some(link), job.depth, flags, job.group, self.deque.end());
            let lingering = if is_discarded {
                None
            } else {
                self.run_in(frame, job.controls(), job.body, job.data())
            };

            if let Some(extra) = job.extra().filter(|_| flags.contains(Flags::DETACHED)) {
                match lingering {
                    Some(frame) => self.close(frame),
                    None => self.settle(link, 0, 1),
                }
                // AcqRel pairs with the update in `fulfil`.
                let is_last = extra.unfinished.fetch_sub(1, AcqRel) == 1;
                return if is_last { self.complete_detached(job, debt) } else { None };
            }
            let next = self.release_dependents(job);
            // A parent that has been freed waits for no children.
            let children = usize::from(link == job.link());
            self.retire(job, link, children, lingering, debt);
            next
        }
    }

    /// # Safety
    ///
    /// The job's body has ended and its event has come.
    #[cold]
    unsafe fn complete_detached(&self, job: Ref<Job>, debt: &mut Debt) -> Option<Ref<Job>> {
        self.team.backlog.detached.fetch_sub(1, Relaxed);
        // SAFETY: the caller's promise.
        unsafe {
            let next = self.release_dependents(job);
            self.retire(job, job.link(), 1, None, debt);
            next
        }
    }

    /// Frees a complete job, and takes it off its parent's counts.
    ///
    /// # Safety
    ///
    /// The job is counted at `link` as so many children and as a family, and is not used again.
    #[inline(always)]
    unsafe fn retire(
        &self,
        job: Ref<Job>,
        link: Link,
        children: usize,
        lingering: Option<Ref<Frame>>,
        debt: &mut Debt,
    ) {
        let is_foreign = children == 1 && u32::from(job.home) != self.index;
        // SAFETY: the caller's promise. The child is settled while its family keeps the parent.
        unsafe {
            match (lingering, job.class) {
                (None, Some(class)) if is_foreign => debt.owe(job, class),
                (None, _) => {
                    self.free_job(job);
                    self.settle(link, children, 1);
                }
                (Some(frame), _) => {
                    self.free_job(job);
                    self.settle(link, children, 0);
                    self.close(frame);
                }
            }
        }
    }
}

/// Fulfils the event of a detached task, from any thread.
///
/// # Safety
///
/// `event` came from the creation of a task, and is fulfilled once only.
pub unsafe fn fulfil(event: *mut c_void) {
    // SAFETY: an event is its task's job, which is not freed before this.
    let Some(job) = (unsafe { Ref::<Job>::from_raw(event.cast()) }) else { return };
    let Some(extra) = job.extra() else { return };
    // AcqRel pairs with the update in `execute_any`.
    if extra.unfinished.fetch_sub(1, AcqRel) == 1 {
        extra.has_run.set(true);
        let team = extra.team;
        team.post(job);
    }
}
