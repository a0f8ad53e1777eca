//! Threads that stay between rounds of work, released and gathered along a tree.
//!
//! Each thread has a slot: one cache line on which its parent gives a *command*, and on which it
//! reports when it and all below it are done. A round is one release and one gather.
//!
//! During a round any thread may request an *epilogue*. Every thread of the round then runs
//! [`Work::epilogue`] once its own share is done, even if it had reported, and reports again. A
//! request comes before its caller's report, so the primary thread sees it by the end of the first gather.
//!
//! A command holds the team's size and a 16-bit round number, and a request repeats the command. It
//! cannot match the last command of a thread that is left out, as that had a larger size. When such a
//! thread is taken back in, the primary thread picks a round number that differs from its last.
//!
//! Every store that a thread may wait for is an atomic update followed by a look at that thread's
//! [`Parker`], and a thread waits only for its parent, its children or a request. So none is missed.

use core::ffi::c_void;
use core::ptr::{self, NonNull};

use super::StableVec;
use super::Tree;
use crate::sync::Parker;
use crate::sync::Spinner;
use crate::sync::atomic::{
    Acquire, AtomicU32, CachePadded, Cell, Relaxed, Release, SeqCst, fence_after_update, update,
};
use crate::{Gang, Refusal, State, TeamId, ThreadId};

/// Two words that travel to each thread on the same cache line as its command.
pub type Message = [*const (); 2];

/// What a pool does. The methods are called on workers only, except for `epilogue`.
pub trait Work {
    /// Called when a thread takes slot `index`. The pool restores the thread's pointer afterwards.
    ///
    /// # Safety
    ///
    /// The caller is that thread.
    unsafe fn enter(&self, index: u32) {
        let _ = index;
    }

    /// One thread's share of a round.
    ///
    /// # Safety
    ///
    /// The caller has slot `index`, and `message` is what the primary thread started the round with.
    unsafe fn run(&self, index: u32, size: u32, message: Message);

    /// Called on every thread of a round in which the epilogue was requested, the primary thread included.
    ///
    /// # Safety
    ///
    /// The caller has slot `index`.
    unsafe fn epilogue(&self, index: u32) {
        let _ = index;
    }
}

/// No command, and no request.
const NONE: u32 = 0;
/// A command with no team, which tells a worker to end.
const EXIT: u32 = 1;
/// The report of a worker that will not touch its slot again.
const EXITED: u32 = u32::MAX;
const ROUND: u32 = 0xffff;
/// Added to the round number in a report made after the epilogue.
const AFTER_EPILOGUE: u32 = ROUND + 1;

#[derive(Debug)]
struct Slot<W> {
    command: AtomicU32,
    report: AtomicU32,
    message: Cell<Message>,
    parker: Parker,
    index: u32,
    pool: NonNull<RawPool<W>>,
    thread: Cell<Option<ThreadId>>,
}

/// What only the primary thread uses.
#[derive(Debug)]
struct Primary {
    command: Cell<u32>,
    /// Threads that can be given a command, the primary thread included.
    threads: Cell<u32>,
    /// The backend's team, if it supplies the threads.
    backend_team: Cell<Option<TeamId>>,
}

/// A primary thread, who is thread 0, and its workers. It must not move while it has any.
pub struct RawPool<W> {
    state: NonNull<State>,
    work: NonNull<W>,
    gang: Option<&'static dyn Gang>,
    slots: StableVec<CachePadded<Slot<W>>>,
    request: AtomicU32,
    primary: CachePadded<Primary>,
}

impl<W> core::fmt::Debug for RawPool<W> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("RawPool").finish_non_exhaustive()
    }
}

impl<W: Work> RawPool<W> {
    /// A pool with no workers.
    ///
    /// # Safety
    ///
    /// `state` outlives it. From the first `grow` until `shut_down`, `work` is valid and can be used
    /// from all its threads.
    pub unsafe fn new(state: &State, work: NonNull<W>) -> Self {
        Self {
            state: state.into(),
            work,
            gang: state.backend().gang(),
            slots: StableVec::default(),
            request: AtomicU32::new(NONE),
            primary: CachePadded::new(Primary {
                command: Cell::new(NONE),
                threads: Cell::new(1),
                backend_team: Cell::new(None),
            }),
        }
    }

    #[inline]
    fn state(&self) -> &State {
        // SAFETY: promised to `new`.
        unsafe { self.state.as_ref() }
    }

    #[inline]
    fn work(&self) -> &W {
        // SAFETY: promised to `new`.
        unsafe { self.work.as_ref() }
    }

    #[inline]
    fn slot(&self, index: u32) -> &Slot<W> {
        // SAFETY: indices come from the tree of a round, whose slots `grow` made.
        unsafe { self.slots.get(index) }
    }

    #[inline]
    fn tree(&self, command: u32) -> Tree {
        Tree::new(command >> 16, self.state().processors())
    }

    /// Starts a round on `size` threads. The primary thread then does its own share, and calls `join`.
    ///
    /// # Safety
    ///
    /// The caller leads the pool, no round is under way, and `size` is from 2 to what `grow` gave.
    #[inline]
    pub unsafe fn fork(&self, size: u32, message: Message) {
        let last = self.primary.command.get();
        let mut round = last.wrapping_add(1) & ROUND;
        if size > last >> 16 {
            round = self.unused_round(round, (last >> 16).max(1)..size);
        }
        let command = size << 16 | round;
        self.primary.command.set(command);
        self.release(0, command, message);
    }

    /// The first round number from `round` on that none of these slots had last.
    #[cold]
    fn unused_round(&self, mut round: u32, slots: core::ops::Range<u32>) -> u32 {
        while slots.clone().any(|index| self.slot(index).command.load(Relaxed) & ROUND == round) {
            round = (round + 1) & ROUND;
        }
        round
    }

    #[inline]
    fn release(&self, index: u32, command: u32, message: Message) {
        let children = self.tree(command).children(index);
        for child in children.clone().map(|child| self.slot(child)) {
            update(&child.message, message);
            // Pairs with the Acquire load in `worker_loop`.
            child.command.swap(command, SeqCst);
        }
        fence_after_update();
        for child in children {
            self.slot(child).parker.unpark(self.state());
        }
        if let Some(gang) = self.gang {
            gang.synchronize(index, command >> 16);
        }
    }

    /// Waits for the end of the round.
    ///
    /// # Safety
    ///
    /// The caller started it.
    #[inline]
    pub unsafe fn join(&self) {
        let command = self.primary.command.get();
        let me = self.slot(0);
        if !self.gather(me, command, 0) || self.has_request(command) {
            self.epilogue(me, command);
            // Relaxed: the next command carries it to the workers.
            self.request.store(NONE, Relaxed);
        }
        if self.primary.backend_team.get().is_some() {
            // SAFETY: the round is over.
            unsafe { self.stop_workers() };
        }
    }

    /// Has every thread of this round run the epilogue.
    ///
    /// # Safety
    ///
    /// The caller has slot `index` in a round, and has not finished its share or its epilogue.
    #[cold]
    pub unsafe fn request_epilogue(&self, index: u32) {
        let command = match index {
            0 => self.primary.command.get(),
            _ => self.slot(index).command.load(Relaxed),
        };
        // Pairs with the Acquire load in `has_request`.
        if self.request.swap(command, SeqCst) != command {
            fence_after_update();
            for index in 0..command >> 16 {
                self.slot(index).parker.unpark(self.state());
            }
        }
    }

    /// Whether the epilogue of the round under way has been requested. Only its threads may ask.
    #[inline]
    pub fn is_epilogue_requested(&self) -> bool {
        self.request.load(Relaxed) != NONE
    }

    #[inline]
    fn has_request(&self, command: u32) -> bool {
        self.request.load(Acquire) == command
    }

    /// Waits for the children's reports. Before the epilogue, returns false at a request instead.
    #[inline]
    fn gather(&self, me: &Slot<W>, command: u32, stage: u32) -> bool {
        let interrupted = || stage != AFTER_EPILOGUE && self.has_request(command);
        self.tree(command).children(me.index).all(|child| {
            let report = &self.slot(child).report;
            // Pairs with the swap in `report`.
            let reported = || report.load(Acquire) == command & ROUND | stage;
            self.wait(me, command, false, || reported() || interrupted());
            reported()
        })
    }

    #[inline]
    fn report(&self, me: &Slot<W>, command: u32, stage: u32) {
        // Seats stay until every worker has gone, so the parent's is there even after the report.
        let parent = self.slot(self.tree(command).parent(me.index));
        me.report.swap(command & ROUND | stage, SeqCst);
        fence_after_update();
        parent.parker.unpark(self.state());
    }

    #[inline(never)]
    fn epilogue(&self, me: &Slot<W>, command: u32) {
        // SAFETY: the caller has this slot.
        unsafe { self.work().epilogue(me.index) };
        self.gather(me, command, AFTER_EPILOGUE);
    }

    #[inline]
    fn wait(&self, me: &Slot<W>, command: u32, idle: bool, mut ready: impl FnMut() -> bool) {
        let state = self.state();
        let mut spinner = Spinner::new(state, command >> 16);
        while !ready() {
            if !spinner.spin() {
                state.awake.fetch_sub(idle.into(), Relaxed);
                me.parker.park(state, 1, None, &mut ready);
                state.awake.fetch_add(idle.into(), Relaxed);
            }
        }
    }

    /// A worker's life, from its first command until it is told to leave.
    fn worker_loop(&self, me: &Slot<W>) {
        let (mut command, mut ran_epilogue) = (NONE, true);
        loop {
            let mut next = command;
            self.wait(me, command, true, || {
                next = me.command.load(Acquire);
                next != command || (!ran_epilogue && self.has_request(command))
            });
            if next == EXIT {
                return;
            }
            if next != command {
                command = next;
                let message = me.message.get();
                self.release(me.index, command, message);
                // SAFETY: this is the slot's thread, and the message came with the command.
                unsafe { self.work().run(me.index, command >> 16, message) };
                if !self.has_request(command) && self.gather(me, command, 0) {
                    self.report(me, command, 0);
                    ran_epilogue = false;
                    continue;
                }
            }
            self.epilogue(me, command);
            self.report(me, command, AFTER_EPILOGUE);
            ran_epilogue = true;
        }
    }
}

/// Starting and ending the workers. Threads from the backend's own [`Teams`](crate::Teams) are
/// ordinary workers that are started for each round and stopped after it.
impl<W: Work> RawPool<W> {
    /// How many threads the next round can have without growing, the primary thread included.
    #[inline]
    pub fn threads(&self) -> u32 {
        self.primary.threads.get()
    }

    /// Gets threads until [`threads`](Self::threads) is `size`. `first_processor` is the primary thread's.
    ///
    /// # Errors
    ///
    /// Why there are fewer. A backend that runs teams itself may give fewer with no error.
    ///
    /// # Safety
    ///
    /// The caller leads the pool, and no round is under way. If there are then two or more threads,
    /// it starts a round or shuts down them before it grows again.
    #[cold]
    pub unsafe fn grow(&self, size: u32, first_processor: u32) -> Result<(), Refusal> {
        let state = self.state();
        if let Some(teams) = state.backend().teams() {
            let outcome = self.add_slots(size);
            let (entry, pool) = (Self::backend_team_entry, ptr::from_ref(self).cast_mut().cast());
            let size = size.min(self.slots.count());
            if size > 1 {
                // SAFETY: each index has a slot, and the pool stays until the team is ended.
                let (team, started) = unsafe { teams.start_processing(entry, pool, size) };
                self.primary.backend_team.set(Some(team));
                self.primary.threads.set(started.clamp(1, size));
                if started < 2 {
                    // SAFETY: no round is under way.
                    unsafe { self.stop_workers() };
                }
            }
            return outcome;
        }
        let stack_size = state.device().stack_size;
        for index in self.threads()..size {
            self.add_slots(index + 1)?;
            let slot = self.slot(index);
            let argument = ptr::from_ref(slot).cast_mut().cast();
            let processor = first_processor.wrapping_add(index) % state.processors();
            // SAFETY: the slot stays until its thread has reported that it is gone.
            let thread = unsafe {
                state.backend().thread_create(Self::worker_entry, argument, stack_size, processor)
            }?;
            slot.thread.set(Some(thread));
            self.primary.threads.set(index + 1);
        }
        Ok(())
    }

    /// Makes slots until there are `count`.
    fn add_slots(&self, count: u32) -> Result<(), Refusal> {
        for index in self.slots.count()..count {
            let slot = Slot {
                command: AtomicU32::new(NONE),
                report: AtomicU32::new(NONE),
                message: Cell::new([ptr::null(); 2]),
                parker: Parker::default(),
                index,
                pool: self.into(),
                thread: Cell::new(None),
            };
            self.slots.push(self.state(), |_| CachePadded::new(slot)).ok_or(Refusal::Memory)?;
        }
        Ok(())
    }

    fn worker_main(&self, slot: &Slot<W>) {
        let (state, backend) = (self.state(), self.state().backend());
        let own = backend.get_tls();
        state.awake.fetch_add(1, Relaxed);
        // SAFETY: this thread was started for the slot.
        unsafe { self.work().enter(slot.index) };
        self.worker_loop(slot);
        state.awake.fetch_sub(1, Relaxed);
        // SAFETY: it is what the thread had before.
        unsafe { backend.set_tls(own) };
    }

    unsafe extern "C" fn worker_entry(slot: *mut c_void) {
        // SAFETY: `grow` passed a slot, which with its pool stays until the report below.
        let (slot, pool) = unsafe {
            let slot = &*slot.cast::<Slot<W>>();
            (slot, slot.pool.as_ref())
        };
        let backend = pool.state().backend();
        pool.worker_main(slot);
        // Pairs with the Acquire load in `stop_workers`.
        slot.report.store(EXITED, Release);
        // SAFETY: `thread_create` started this thread, and nothing here needs dropping.
        unsafe { backend.thread_exit() };
    }

    unsafe extern "C" fn backend_team_entry(pool: *mut c_void, index: u32) {
        // SAFETY: `grow` passed the pool, which stays until this returns.
        let pool = unsafe { &*pool.cast::<Self>() };
        pool.worker_main(pool.slot(index));
    }

    /// Ends the workers, and keeps their slots.
    ///
    /// # Safety
    ///
    /// The caller leads the pool, and no round is under way.
    #[cold]
    unsafe fn stop_workers(&self) {
        let state = self.state();
        let workers = (1..self.primary.threads.replace(1)).map(|index| self.slot(index));
        for slot in workers.clone() {
            // Pairs with the Acquire load in `worker_loop`.
            slot.command.swap(EXIT, SeqCst);
            fence_after_update();
            slot.parker.unpark(state);
        }
        if let Some((team, teams)) = self.primary.backend_team.take().zip(state.backend().teams()) {
            // SAFETY: `grow` started the team on this thread.
            unsafe { teams.end_processing(team) };
        }
        for slot in workers {
            if let Some(thread) = slot.thread.take() {
                // SAFETY: `grow` made the thread, and its name has been taken.
                unsafe { state.backend().thread_join(thread) };
                // Not every backend can join. Nor can a worker unpark anyone after it has gone.
                let mut spinner = Spinner::new(state, u32::MAX);
                while slot.report.load(Acquire) != EXITED {
                    if !spinner.spin() {
                        state.sleep_briefly();
                    }
                }
            }
            slot.command.store(NONE, Relaxed);
            slot.report.store(NONE, Relaxed);
        }
        self.primary.command.set(NONE);
    }

    /// Ends the workers and frees their slots. The pool can grow again.
    ///
    /// # Safety
    ///
    /// The caller leads the pool, and no round is under way.
    #[cold]
    pub unsafe fn shut_down(&self) {
        // SAFETY: the caller's promise; once the workers are gone nothing refers to a slot.
        unsafe {
            self.stop_workers();
            self.slots.clear(self.state());
        }
    }
}
