//! A member's queue of ready tasks: it works at the tail, and thieves take from the head.
//!
//! Slots are numbered for ever, and those from the head up to the tail are in the queue. A slot is
//! null if its task was taken out of turn.
//!
//! # Who gets a slot
//!
//! Thieves hold a lock. One moves the head over the slots that it wants to look at, fences, and reads
//! the tail. The owner moves the tail back over one slot, fences, and reads the head. The fences are
//! ordered one way or the other, so at least one sees the other's claim. A thief that does leaves the
//! slot alone; an owner that does takes the lock, and so waits for the thief's decision. This lets a
//! thief examine tasks before it chooses, and take many at once.
//!
//! # Where a slot is
//!
//! Slots are in pages, which form a ring. When the owner comes to the end of the pages that it knows
//! to be free, it takes the lock. It goes on to the next page if the head has left that, and otherwise
//! inserts a new one. So the queue has no bound, nothing is copied, and no allocation is large.

use core::marker::PhantomData;
use core::ptr::{self, NonNull};

use bomp_backend::__private::sync::{
    Acquire, AtomicPtr, AtomicUsize, BEFORE_FENCE, CachePadded, Cell, Relaxed, Release,
    fence_after_update, prefetch,
};
use bomp_backend::{Lock, LockGuard, State};

use super::handle::Handle;

/// Slots in a page.
const PAGE: usize = if cfg!(loom) { 2 } else { 2 * size_of::<usize>().pow(2) };
/// The most tasks in one theft.
const BATCH: usize = if cfg!(loom) { 2 } else { PAGE / 2 };
/// Pages that are kept from one region to the next.
const KEPT_PAGES: usize = if cfg!(target_pointer_width = "64") { 16 } else { 2 };

struct Page<P> {
    slots: [AtomicPtr<P>; PAGE],
    /// The owner writes these under the lock.
    next: Cell<NonNull<Self>>,
    previous: Cell<NonNull<Self>>,
}

/// A page, and the number of its first slot.
struct Place<P> {
    page: NonNull<Page<P>>,
    first: usize,
}

impl<P> Clone for Place<P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P> Copy for Place<P> {}

impl<P> Place<P> {
    #[inline(always)]
    fn page(&self) -> &Page<P> {
        // SAFETY: a place is used only once the ring has a page. Pages are freed only by `shrink`,
        // which the owner calls under the lock, on those that neither end of the queue is in.
        unsafe { self.page.as_ref() }
    }

    /// Moves to the page of a slot that is in the queue, or that the owner has reserved.
    #[inline(always)]
    fn seek(&mut self, index: usize) -> &AtomicPtr<P> {
        while index.wrapping_sub(self.first) >= PAGE {
            *self = if span(self.first, index) == 0 {
                Self { page: self.page().previous.get(), first: self.first.wrapping_sub(PAGE) }
            } else {
                Self { page: self.page().next.get(), first: self.first.wrapping_add(PAGE) }
            };
        }
        &self.page().slots[index % PAGE]
    }
}

/// The distance between two numbers, which may wrap, or zero if they are the wrong way round.
#[inline(always)]
fn span(from: usize, to: usize) -> usize {
    (to.wrapping_sub(from) as isize).max(0) as usize
}

struct Head<P> {
    /// A thief moves this on while it looks.
    index: AtomicUsize,
    /// Where the head stood when the lock was last free.
    settled: AtomicUsize,
    lock: Lock,
    /// The page of the last slot that was taken, or the first page. The lock guards it.
    place: Cell<Place<P>>,
}

/// Another thread was looking in the queue.
pub(super) struct Contended;

/// How far the owner has searched its own queue in one wait. Slots before it are not wanted.
pub(super) struct Scan<P> {
    index: usize,
    place: Option<Place<P>>,
}

impl<P> Scan<P> {
    #[inline(always)]
    pub(super) fn from(index: usize) -> Self {
        Self { index, place: None }
    }

    /// Goes back to the queue's end, if another scan has taken tasks from before this one.
    #[inline]
    pub(super) fn limit(&mut self, end: usize) {
        if span(end, self.index) != 0 {
            *self = Self::from(end);
        }
    }
}

/// A queue of `T`s, held as pointers to their `P`. Methods are for the owner unless they say not.
pub(super) struct Deque<T, P> {
    /// The owner's copy of the tail, and the page that it last used.
    end: Cell<usize>,
    place: Cell<Place<P>>,
    /// The end of the pages that are known to be free.
    reserved: Cell<usize>,
    /// How far the tail may go with no look at the head. It is never past `reserved`.
    stop: Cell<usize>,
    pages: Cell<usize>,
    tail: CachePadded<AtomicUsize>,
    head: CachePadded<Head<P>>,
    owns: PhantomData<T>,
}

impl<T: Handle<P>, P> Deque<T, P> {
    pub(super) fn new() -> Self {
        let place = Place { page: NonNull::dangling(), first: 0 };
        Self {
            end: Cell::new(0),
            place: Cell::new(place),
            reserved: Cell::new(0),
            stop: Cell::new(0),
            pages: Cell::new(0),
            tail: CachePadded::default(),
            head: CachePadded::new(Head {
                index: AtomicUsize::new(0),
                settled: AtomicUsize::new(0),
                lock: Lock::new(),
                place: Cell::new(place),
            }),
            owns: PhantomData,
        }
    }

    /// The number of the slot that the next task will have.
    #[inline(always)]
    pub(super) fn end(&self) -> usize {
        self.end.get()
    }

    /// For any thread: about how many tasks there are.
    #[inline]
    pub(super) fn len(&self) -> usize {
        span(self.head.settled.load(Relaxed), self.tail.load(Relaxed))
    }

    /// Whether the last call of [`is_shorter_than`](Self::is_shorter_than) allows another push.
    #[inline(always)]
    pub(super) fn has_known_room(&self) -> bool {
        span(self.end(), self.stop.get()) != 0
    }

    /// Has [`has_known_room`](Self::has_known_room) say no until the next look.
    #[inline]
    pub(super) fn forget_room(&self) {
        self.stop.set(self.end().wrapping_sub(usize::MAX / 4));
    }

    /// Whether there are fewer than `limit` tasks, and memory for another.
    #[inline]
    pub(super) fn is_shorter_than(&self, state: &State, limit: usize) -> bool {
        let allowed = span(self.end(), self.head.settled.load(Relaxed).wrapping_add(limit));
        let is_shorter = allowed != 0 && self.reserve(state);
        if is_shorter {
            let room = allowed.min(span(self.end(), self.reserved.get()));
            self.stop.set(self.end().wrapping_add(room));
        }
        is_shorter
    }

    /// Makes room for a push, unless there is no memory.
    #[inline(always)]
    pub(super) fn reserve(&self, state: &State) -> bool {
        self.is_reserved() || self.reserve_page(state)
    }

    /// Whether there is room for a push.
    #[inline(always)]
    pub(super) fn is_reserved(&self) -> bool {
        self.end() != self.reserved.get()
    }

    #[cold]
    fn reserve_page(&self, state: &State) -> bool {
        let _guard = self.head.lock.lock(state);
        let mut last = self.place.get();
        let is_first = self.pages.get() == 0;
        if !is_first {
            last.seek(self.end().wrapping_sub(1));
        }
        if is_first || last.page().next.get() == self.head.place.get().page {
            let Some(page) = state.boxed(|page| Page {
                slots: core::array::from_fn(|_| AtomicPtr::default()),
                next: Cell::new(page),
                previous: Cell::new(page),
            }) else {
                return false;
            };
            let new = Place { page, first: self.end() };
            if is_first {
                self.place.set(new);
                self.head.place.set(new);
            } else {
                let next = Place { page: last.page().next.replace(page), ..new };
                next.page().previous.set(page);
                new.page().next.set(next.page);
                new.page().previous.set(last.page);
            }
            self.pages.set(self.pages.get() + 1);
        }
        self.reserved.set(self.end().wrapping_add(PAGE));
        true
    }

    /// Grows an empty queue until `tasks` pushes need no allocation, unless there is no memory.
    #[cold]
    pub(super) fn reserve_pages(&self, state: &State, tasks: usize) -> bool {
        // The tasks may begin in the middle of a page, and the head may be on the page before that.
        self.reserve(state)
            && (self.pages.get()..tasks.div_ceil(PAGE) + 2).all(|_| {
                let _guard = self.head.lock.lock(state);
                let next = self.head.place.get();
                let previous = Place { page: next.page().previous.get(), ..next };
                let page = state.boxed(|_| Page {
                    slots: core::array::from_fn(|_| AtomicPtr::default()),
                    next: Cell::new(next.page),
                    previous: Cell::new(previous.page),
                });
                page.inspect(|&page| {
                    next.page().previous.set(page);
                    previous.page().next.set(page);
                    self.pages.set(self.pages.get() + 1);
                })
                .is_some()
            })
    }

    #[inline(always)]
    fn with_own_slot<R>(&self, index: usize, user: impl FnOnce(&AtomicPtr<P>) -> R) -> R {
        let mut place = self.place.get();
        if index.wrapping_sub(place.first) >= PAGE {
            place = self.turn_page(index);
        }
        user(&place.page().slots[index % PAGE])
    }

    #[cold]
    fn turn_page(&self, index: usize) -> Place<P> {
        let mut place = self.place.get();
        place.seek(index);
        self.place.set(place);
        place
    }

    /// # Panics
    ///
    /// If no room has been reserved.
    #[inline(always)]
    pub(super) fn push(&self, task: T) {
        assert!(self.is_reserved());
        let end = self.end();
        self.with_own_slot(end, |slot| slot.store(task.into_part().as_ptr(), Relaxed));
        self.end.set(end.wrapping_add(1));
        // Pairs with the Acquire load in `examine`.
        self.tail.store(end.wrapping_add(1), Release);
    }

    /// Takes the newest task, unless the tail is at `floor`. It may miss one that a thief is only
    /// looking at. There is room to push it back.
    #[inline(always)]
    pub(super) fn pop(&self, state: &State, floor: usize) -> Option<T> {
        loop {
            let end = self.end();
            if end == floor || span(self.head.index.load(Relaxed), end) == 0 {
                return None;
            }
            let last = end.wrapping_sub(1);
            self.tail.swap(last, BEFORE_FENCE);
            fence_after_update();
            // Pairs with the Release in `examine`, for a slot that a thief has emptied.
            if span(self.head.index.load(Acquire), end) == 0 && !self.contest(state, end) {
                return None;
            }
            self.end.set(last);
            if let Some(task) = NonNull::new(self.with_own_slot(last, |slot| slot.load(Relaxed))) {
                // SAFETY: `push` stored it, and no thief can claim a slot at or after the tail.
                return Some(unsafe { T::from_part(task) });
            }
        }
    }

    /// Waits for a thief to finish, and says whether it left the last task.
    #[cold]
    fn contest(&self, state: &State, end: usize) -> bool {
        let _guard = self.head.lock.lock(state);
        let is_left = span(self.head.index.load(Relaxed), end) != 0;
        if !is_left {
            // The lock carries this to the next thief.
            self.tail.store(end, Relaxed);
        }
        is_left
    }

    /// Takes the newest task if it is `wanted`, and otherwise the oldest that is and that the scan
    /// has not passed. However often it is called, a scan looks at each slot once.
    #[inline]
    pub(super) fn take(
        &self,
        state: &State,
        scan: &mut Scan<P>,
        wanted: &impl Fn(&T) -> bool,
    ) -> Option<T> {
        let newest = self.pop(state, scan.index)?;
        if wanted(&newest) {
            return Some(newest);
        }
        self.push(newest);
        self.take_older(state, scan, wanted)
    }

    /// Takes the oldest task that is `wanted` and that the scan has not passed.
    #[cold]
    pub(super) fn take_older(
        &self,
        state: &State,
        scan: &mut Scan<P>,
        wanted: &dyn Fn(&T) -> bool,
    ) -> Option<T> {
        let _guard = self.head.lock.lock(state);
        let head = self.head.index.load(Relaxed);
        if span(head, scan.index) == 0 {
            *scan = Scan { index: head, place: Some(self.head.place.get()) };
        }
        let place = scan.place.get_or_insert(self.place.get());
        while span(scan.index, self.end()) != 0 {
            let slot = place.seek(scan.index);
            scan.index = scan.index.wrapping_add(1);
            // SAFETY: the lock keeps thieves out, and the caller is the owner.
            if let Some(task) = unsafe { Self::take_if(slot, wanted) } {
                return Some(task);
            }
        }
        None
    }

    /// # Safety
    ///
    /// The slot is in the queue, and no other thread can take it meanwhile.
    unsafe fn take_if(slot: &AtomicPtr<P>, wanted: &dyn Fn(&T) -> bool) -> Option<T> {
        let task = NonNull::new(slot.load(Relaxed))?;
        // SAFETY: `push` stored it, and a slot is emptied as its task is taken out of turn.
        unsafe {
            T::peek(task, wanted).then(|| {
                slot.store(ptr::null_mut(), Relaxed);
                T::from_part(task)
            })
        }
    }

    /// For another thread: takes the oldest task if it is `wanted`. Up to half the rest go to the
    /// thief's `own` queue, as far as they are `alike` and that has room.
    pub(super) fn steal(
        &self,
        state: &State,
        own: &Self,
        wanted: &impl Fn(&T) -> bool,
        alike: impl Fn(&T, &T) -> bool,
    ) -> Option<T> {
        let share = self.len().div_ceil(2).min(BATCH);
        if share == 0 {
            return None;
        }
        if share > 1 {
            // This takes the thief's own lock, so it comes before the victim's.
            own.reserve(state);
        }
        let _guard = self.try_lock(state)?;
        self.examine(share, |mut place, head, count| {
            let mut ahead = place;
            (0..count).for_each(|n| prefetch(ahead.seek(head.wrapping_add(n)).load(Relaxed)));
            let mut first: Option<T> = None;
            let take = |&offset: &usize| {
                let slot = place.seek(head.wrapping_add(offset));
                let Some(task) = NonNull::new(slot.load(Relaxed)) else { return true };
                let fits = |task: &T| match &first {
                    Some(first) => own.is_reserved() && alike(first, task),
                    None => wanted(task),
                };
                // SAFETY: the slot is claimed, and the head stays past each one that is taken.
                match unsafe { T::peek(task, fits).then(|| T::from_part(task)) } {
                    Some(task) if first.is_some() => own.push(task),
                    Some(task) => first = Some(task),
                    None => return false,
                }
                true
            };
            ((0..count).take_while(take).count(), first)
        })
    }

    /// For any thread: takes the oldest task that is `wanted`, wherever it stands.
    #[cold]
    pub(super) fn search(
        &self,
        state: &State,
        waits: bool,
        wanted: &dyn Fn(&T) -> bool,
    ) -> Result<Option<T>, Contended> {
        let length = self.len();
        if length == 0 {
            return Ok(None);
        }
        let _guard = if waits {
            self.head.lock.lock(state)
        } else {
            self.try_lock(state).ok_or(Contended)?
        };
        Ok(self.examine(length, |mut place, head, count| {
            let found = (0..count).find_map(|offset| {
                // SAFETY: the slot is claimed.
                unsafe { Self::take_if(place.seek(head.wrapping_add(offset)), wanted) }
            });
            (0, found)
        }))
    }

    /// Looking first spares the lock's line when there are many thieves.
    #[inline]
    fn try_lock<'a>(&'a self, state: &'a State) -> Option<LockGuard<'a>> {
        (cfg!(loom) || !self.head.lock.is_locked()).then(|| self.head.lock.try_lock(state))?
    }

    /// Moves the head past the slots whose tasks were taken out of turn.
    #[cold]
    pub(super) fn skip_holes(&self, state: &State) {
        let _guard = self.head.lock.lock(state);
        self.examine(self.len(), |mut place, head, count| {
            let is_hole =
                |&offset: &usize| place.seek(head.wrapping_add(offset)).load(Relaxed).is_null();
            ((0..count).take_while(is_hole).count(), ())
        });
    }

    /// How far the tail is past a slot.
    #[inline(always)]
    pub(super) fn growth_since(&self, end: usize) -> usize {
        span(end, self.end())
    }

    /// Claims up to `most` slots for `decide`, which says how many it has taken. The lock is held.
    #[inline]
    fn examine<R>(
        &self,
        most: usize,
        decide: impl FnOnce(Place<P>, usize, usize) -> (usize, R),
    ) -> R {
        let head = self.head.index.load(Relaxed);
        self.head.index.swap(head.wrapping_add(most), BEFORE_FENCE);
        fence_after_update();
        let mut place = self.head.place.get();
        // Pairs with the Release in `push`.
        let (taken, result) = decide(place, head, span(head, self.tail.load(Acquire)).min(most));
        let head = head.wrapping_add(taken);
        if taken != 0 {
            place.seek(head.wrapping_sub(1));
            self.head.place.set(place);
        }
        // Pairs with the Acquire load in `pop`.
        self.head.index.store(head, Release);
        self.head.settled.store(head, Relaxed);
        result
    }

    /// Frees the pages that a burst of tasks has left. No scan is under way.
    #[inline]
    pub(super) fn trim(&self, state: &State) {
        if self.pages.get() > KEPT_PAGES {
            self.shrink(state, KEPT_PAGES);
        }
    }

    #[cold]
    fn shrink(&self, state: &State, kept: usize) {
        let _guard = self.head.lock.lock(state);
        // Holes may be left, but no task.
        self.head.index.store(self.end(), Relaxed);
        self.head.settled.store(self.end(), Relaxed);
        let place = self.place.get();
        self.head.place.set(place);
        self.reserved.set(place.first.wrapping_add(PAGE));
        self.stop.set(self.end());
        while self.pages.get() > kept {
            let spare = Place { page: place.page().next.get(), ..place };
            let after = Place { page: spare.page().next.get(), ..place };
            after.page().previous.set(place.page);
            place.page().next.set(after.page);
            self.pages.set(self.pages.get() - 1);
            // SAFETY: `reserve_page` boxed it, it has left the ring, and the lock keeps thieves out.
            unsafe { state.unbox(spare.page) };
        }
    }

    /// Frees all pages.
    ///
    /// # Safety
    ///
    /// The queue is not used again.
    pub(super) unsafe fn free(&self, state: &State) {
        self.shrink(state, 0);
    }
}

#[cfg(test)]
mod tests;
