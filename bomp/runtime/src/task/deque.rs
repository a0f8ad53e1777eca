//! A member's queue of ready tasks: it works at the tail, and thieves take from the head.
//!
//! Thieves hold a lock. One moves the head over the tasks that it wants to look at, fences, and
//! reads the tail; the owner moves the tail back, fences, and reads the head. So at least one sees
//! the other, and if the owner does, it takes the lock to settle the matter. This lets a thief
//! examine tasks before it decides, which the rule for tied tasks needs, and take many at once.

use bomp_backend::{Lock, State};

use super::job::Job;
use crate::reference::Ref;
use crate::sync::{
    Acquire, AtomicPtr, AtomicUsize, CachePadded, Cell, Relaxed, Release, SeqCst,
    fence_after_update, prefetch,
};

pub(super) const CAPACITY: usize = if cfg!(loom) { 4 } else { 4 * size_of::<usize>().pow(2) };
/// The most tasks in one theft.
const BATCH: usize = CAPACITY / 4;

/// A null slot is one from which a thief has taken a task out of turn.
type Slots = [AtomicPtr<Job>; CAPACITY];

#[derive(Default)]
struct Tail {
    index: AtomicUsize,
    slots: AtomicPtr<Slots>,
}

#[derive(Default)]
struct Head {
    index: AtomicUsize,
    /// Where the head stood when the lock was last free. Slots before it may be reused.
    settled: AtomicUsize,
    lock: Lock,
}

#[derive(Default)]
pub(crate) struct Deque {
    /// The owner's: the tail, and how far it is known that the tail may go.
    end: Cell<usize>,
    limit: Cell<usize>,
    tail: CachePadded<Tail>,
    head: CachePadded<Head>,
}

/// The distance between two indices, which may wrap, or zero if they are the wrong way round.
#[inline(always)]
fn span(from: usize, to: usize) -> usize {
    (to.wrapping_sub(from) as isize).max(0) as usize
}

impl Deque {
    /// Where the owner's next task will go.
    #[inline(always)]
    pub(crate) fn end(&self) -> usize {
        self.end.get()
    }

    /// Only for an index to which a task has been or may be pushed.
    #[inline(always)]
    fn slot(&self, index: usize) -> &AtomicPtr<Job> {
        // SAFETY: the slots exist before there is room, and a thief has seen the tail since.
        unsafe { &(*self.tail.slots.load(Relaxed))[index % CAPACITY] }
    }

    #[inline(always)]
    fn job(&self, index: usize) -> Option<Ref<Job>> {
        // SAFETY: the caller has claimed the slot, and a queued job is not freed.
        unsafe { Ref::from_raw(self.slot(index).load(Relaxed)) }
    }

    /// For the owner: whether about so many tasks are queued, or more.
    #[inline(always)]
    pub(super) fn holds(&self, tasks: usize) -> bool {
        self.end().wrapping_sub(self.head.settled.load(Relaxed)) >= tasks
    }

    /// Whether the owner may push.
    #[inline(always)]
    pub(super) fn has_room(&self, state: &State) -> bool {
        self.is_shorter_than(state, CAPACITY)
    }

    /// Whether the owner may push, and the queue has fewer than `length` tasks.
    #[inline(always)]
    pub(super) fn is_shorter_than(&self, state: &State, length: usize) -> bool {
        let is_short = || self.limit.get().wrapping_sub(self.end()) > CAPACITY - length;
        is_short() || self.update_limit(state) && is_short()
    }

    #[inline]
    fn update_limit(&self, state: &State) -> bool {
        if self.tail.slots.load(Relaxed).is_null() && !self.furnish(state) {
            return false;
        }
        // Acquire pairs with the Release in `examine`, after which the thief has read its slots.
        self.limit.set(self.head.settled.load(Acquire).wrapping_add(CAPACITY));
        true
    }

    #[cold]
    fn furnish(&self, state: &State) -> bool {
        let slots = state.boxed(|_| core::array::from_fn(|_| AtomicPtr::default()));
        slots.inspect(|slots| self.tail.slots.store(slots.as_ptr(), Relaxed)).is_some()
    }

    /// # Safety
    ///
    /// The caller is the owner, and [`has_room`](Self::has_room).
    #[inline(always)]
    pub(super) unsafe fn push(&self, job: Ref<Job>) {
        let end = self.end();
        self.slot(end).store(job.pointer().as_ptr(), Relaxed);
        self.end.set(end.wrapping_add(1));
        // Pairs with the Acquire load in `steal`.
        self.tail.index.store(end.wrapping_add(1), Release);
    }

    /// Takes the owner's newest task, unless the tail is at `floor`. It may miss one that a thief
    /// is only looking at.
    #[inline(always)]
    pub(super) fn pop(&self, state: &State, floor: Option<usize>) -> Option<Ref<Job>> {
        loop {
            let end = self.end();
            if Some(end) == floor || span(self.head.index.load(Relaxed), end) == 0 {
                return None;
            }
            let last = end.wrapping_sub(1);
            self.tail.index.swap(last, SeqCst);
            fence_after_update();
            // Acquire pairs with the Release in `steal`, for the slots that it has emptied.
            if span(self.head.index.load(Acquire), end) == 0 && !self.contest(state, end) {
                return None;
            }
            self.end.set(last);
            if let Some(job) = self.job(last) {
                return Some(job);
            }
        }
    }

    /// Waits for a thief to finish, and says whether it left the last task.
    #[cold]
    fn contest(&self, state: &State, end: usize) -> bool {
        let _guard = self.head.lock.lock(state);
        let is_left = span(self.head.index.load(Relaxed), end) != 0;
        if !is_left {
            self.tail.index.store(end, Release);
        }
        is_left
    }

    /// About how many tasks there are.
    #[inline]
    pub(super) fn len(&self) -> usize {
        span(self.head.settled.load(Relaxed), self.tail.index.load(Relaxed))
    }

    /// Takes the oldest task if it is `wanted`. Up to half the rest go to `surplus`, as long as
    /// they are its siblings and `surplus` accepts them.
    pub(super) fn steal(
        &self,
        state: &State,
        wanted: impl Fn(&Job) -> bool,
        mut surplus: impl FnMut(Ref<Job>) -> bool,
    ) -> Option<Ref<Job>> {
        let share = self.len().div_ceil(2).min(BATCH);
        if share == 0 {
            return None;
        }
        let _guard = self.head.lock.try_lock(state)?;
        self.examine(share, |head, count| {
            let jobs = (0..count).map(|offset| self.job(head.wrapping_add(offset)));
            jobs.clone().for_each(|job| prefetch(Ref::raw(job)));
            let mut first: Option<Ref<Job>> = None;
            let take = |job: &Option<Ref<Job>>| match (*job, first) {
                (None, _) => true,
                (Some(job), Some(first)) => job.parent == first.parent && surplus(job),
                (Some(job), None) => {
                    first = wanted(&job).then_some(job);
                    first.is_some()
                }
            };
            let taken = jobs.take_while(take).count();
            (taken, first)
        })
    }

    /// Takes the oldest task that is `wanted`, wherever it stands. It misses none.
    #[cold]
    pub(super) fn search(&self, state: &State, wanted: impl Fn(&Job) -> bool) -> Option<Ref<Job>> {
        if self.len() == 0 {
            return None;
        }
        let _guard = self.head.lock.lock(state);
        self.examine(CAPACITY, |head, count| {
            let found = (0..count).map(|offset| head.wrapping_add(offset)).find_map(|index| {
                let job = self.job(index).filter(|job| wanted(job))?;
                self.slot(index).store(core::ptr::null_mut(), Relaxed);
                Some(job)
            });
            (0, found)
        })
    }

    /// Claims up to `most` slots for `decide`, which says how many to keep. The lock is held.
    #[inline]
    fn examine<R>(&self, most: usize, decide: impl FnOnce(usize, usize) -> (usize, R)) -> R {
        let head = self.head.index.load(Relaxed);
        self.head.index.swap(head.wrapping_add(most), SeqCst);
        fence_after_update();
        let (taken, result) = decide(head, span(head, self.tail.index.load(Acquire)).min(most));
        self.head.index.store(head.wrapping_add(taken), Release);
        self.head.settled.store(head.wrapping_add(taken), Release);
        result
    }

    /// # Safety
    ///
    /// The deque is not used again.
    pub(super) unsafe fn free(&self, state: &State) {
        if let Some(slots) = core::ptr::NonNull::new(self.tail.slots.load(Relaxed)) {
            // SAFETY: `furnish` made them.
            unsafe { state.unbox(slots) };
        }
    }
}

#[cfg(all(test, loom))]
mod tests {
    use core::ptr::NonNull;
    use std::vec::Vec;

    use bomp_backend::__private::model;

    use super::super::job::Flags;
    use super::*;

    /// The owner pushes three jobs and pops until none is left, while a thief tries once.
    fn race(state: &'static State, thief: fn(&Deque, &State) -> Vec<u32>) {
        extern "C" fn body(_: *mut core::ffi::c_void) {}
        // SAFETY: parents are only compared.
        let (parent, flags) = (unsafe { Ref::new(NonNull::dangling()) }, Flags::empty());
        let jobs = [0, 1, 2].map(|depth| Job {
            body,
            parent,
            group: None,
            depth,
            home: 0,
            flags,
            class: None,
        });
        let deque = std::rc::Rc::new(Deque::default());
        let other = deque.clone();
        let thief = loom::thread::spawn(move || thief(&other, state));
        for job in &jobs {
            assert!(deque.has_room(state));
            // SAFETY: there is room, and the jobs outlive the deque.
            unsafe { deque.push(Ref::new(job.into())) };
        }
        let drain = || core::iter::from_fn(|| deque.pop(state, None)).map(|job| job.depth);
        let mut taken: Vec<u32> = drain().collect();
        taken.extend(thief.join().unwrap());
        taken.extend(drain());
        taken.sort_unstable();
        assert_eq!(taken, [0, 1, 2]);
        // SAFETY: the thief has ended.
        unsafe { deque.free(state) };
    }

    #[test]
    fn loom_owner_and_thief_never_take_the_same_job() {
        model([3, 4], |state| {
            race(state, |deque, state| {
                let mut taken = Vec::new();
                let first = deque.steal(state, |_| true, |job| (taken.push(job.depth), true).1);
                taken.extend(first.map(|job| job.depth));
                taken
            });
        });
    }

    #[test]
    fn loom_a_job_can_be_taken_out_of_turn() {
        model([3, 4], |state| {
            race(state, |deque, state| {
                Vec::from_iter(deque.search(state, |job| job.depth == 1).map(|job| job.depth))
            });
        });
    }
}
