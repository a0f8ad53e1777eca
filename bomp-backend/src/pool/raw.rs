//! A pool's threads: starting them, running rounds on them, and ending them.
//!
//! Workers stay between rounds. Threads from the backend's own [`Teams`](crate::Teams) are ordinary
//! workers that are started for each round and stopped after it.
//!
//! # Retirement
//!
//! Pools belong to the threads that use them, so a program with many such threads could collect any
//! number of idle workers. While it has more than [`worker_limit`], a worker that has been idle for
//! [`IDLE_TIME`] therefore *retires*: it ends, and its slot gets a new thread when it is next needed.
//! One that was in the last team of a *persistent* pool retires only if other pools pass the limit by
//! themselves, and the program could not tell it from a new thread.
//!
//! The primary thread holds the pool's lock from before it counts its workers until the round is over,
//! and a worker retires only under that lock. So a command is never given to a worker that has gone,
//! and no worker goes while an epilogue could still need it. Workers only try the lock, and it is on
//! the primary thread's own line, so a warm round pays one uncontended atomic update for this.

use core::ffi::c_void;
use core::ops::Range;
use core::ptr::{self, NonNull};
use core::time::Duration;

use super::float_modes::FloatModes;
use super::pauses::Pauses;
use super::rounds::{Command, Message, Occupant, Place, Reason, Rounds, Slot, Stage};
use crate::sync::atomic::{CachePadded, Cell, Relaxed, hold_off, spin_loop, update};
use crate::sync::{Lock, Spinner};
use crate::{Kind, Refusal, State, TeamId, Teams};

/// How long a worker is idle before it may retire.
const IDLE_TIME: Duration = Duration::from_secs(if cfg!(loom) { 0 } else { 1 });
/// Tries at the lock, so as to find the gap between two rounds of a busy pool.
const LOCK_ATTEMPTS: u32 = if cfg!(loom) { 1 } else { 100 };

/// A microcontroller has no room for so many workers, and little for the code.
const CAN_PASS_LIMIT: bool = !cfg!(all(target_os = "none", target_pointer_width = "32"));

/// How many workers may stay idle for good.
fn worker_limit(state: &State) -> u32 {
    if cfg!(loom) { 0 } else { state.processors().saturating_mul(2).max(32) }
}

/// What a pool does. The methods are called on workers only, except for `epilogue`.
pub trait Work {
    /// Whether idle workers may retire.
    const RETIRES: bool = false;

    /// Called when a thread takes slot `index`. The pool restores the thread's pointer afterwards.
    ///
    /// # Safety
    ///
    /// The caller is that thread.
    unsafe fn enter(&self, index: u32) {
        let _ = index;
    }

    /// Called as a thread gives up slot `index`.
    ///
    /// # Safety
    ///
    /// The caller is that thread.
    unsafe fn leave(&self, index: u32) {
        let _ = index;
    }

    /// One thread's share of a round.
    ///
    /// # Safety
    ///
    /// The caller has slot `index`, and `message` is what the primary thread forked with.
    unsafe fn run(&self, index: u32, size: u32, message: Message);

    /// Called on every thread of a round in which it was requested, the primary thread included.
    ///
    /// # Safety
    ///
    /// The caller has slot `index`.
    unsafe fn epilogue(&self, index: u32) {
        let _ = index;
    }

    /// Whether a new thread could take the caller's place without the program being able to tell.
    ///
    /// # Safety
    ///
    /// The caller has slot `index`, and holds the pool's lock.
    unsafe fn is_replaceable(&self, index: u32) -> bool {
        let _ = index;
        false
    }
}

/// What only the holder of `lock` uses. That is the primary thread, or an idle worker.
struct Guarded {
    lock: Lock,
    /// That of the present or last round.
    command: Cell<Command>,
    /// The slots below this have a thread, the primary thread's included.
    threads: Cell<u32>,
    /// The slots that have a worker. Some may be above one that has retired.
    workers: Cell<u32>,
    is_persistent: Cell<bool>,
    /// The backend's team, if it supplies the threads.
    backend_team: Cell<Option<TeamId>>,
    /// Why the pool last failed to grow, and how often it has been asked to since it first failed.
    refusal: Cell<Option<(Refusal, u32)>>,
}

/// What becomes of workers that are told to end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The caller waits until the threads are gone.
    Join,
    /// It waits only until they have left the pool, if the backend can detach them. The destructors
    /// of their thread-local data may then take locks that the caller, or its joiner, holds.
    Detach,
}

/// A primary thread, which is thread 0, and its workers. It must not move while it has any.
///
/// One use is: [`lock`](Self::lock); [`grow`](Self::grow) if there are too few
/// [`threads`](Self::threads); [`fork`](Self::fork); [`join`](Self::join); [`unlock`](Self::unlock).
pub struct RawPool<W> {
    rounds: Rounds,
    work: NonNull<W>,
    guarded: CachePadded<Guarded>,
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
            // SAFETY: the state outlives the pool. Only `grow` and `shut_down` change the slots,
            // under the lock, and `fork` takes no size above `threads`.
            rounds: unsafe { Rounds::new(state) },
            work,
            guarded: CachePadded::new(Guarded {
                lock: Lock::new(),
                command: Cell::new(Command::NONE),
                threads: Cell::new(1),
                workers: Cell::new(0),
                is_persistent: Cell::new(true),
                backend_team: Cell::new(None),
                refusal: Cell::new(None),
            }),
        }
    }

    #[inline]
    fn state(&self) -> &State {
        self.rounds.state()
    }

    #[inline]
    fn work(&self) -> &W {
        // SAFETY: this is reached only in a round or on a worker, so between `grow` and `shut_down`.
        unsafe { self.work.as_ref() }
    }

    /// Makes the caller the primary thread, and keeps workers from retiring.
    #[inline]
    pub fn lock(&self) {
        self.guarded.lock.acquire(|| self.state());
    }

    /// Lets idle workers retire. In a persistent pool, what they hold must last to the next round.
    ///
    /// # Safety
    ///
    /// The caller has locked the pool, and no round is under way.
    #[inline]
    pub unsafe fn unlock(&self, is_persistent: bool) {
        update(&self.guarded.is_persistent, is_persistent);
        // SAFETY: the caller holds the lock, and with no round under way nothing uses `guarded`.
        unsafe { self.guarded.lock.release(|| self.state()) };
    }

    /// How many threads the next round can have without growing, the primary thread included.
    ///
    /// # Safety
    ///
    /// The caller has locked the pool.
    #[inline]
    pub unsafe fn threads(&self) -> u32 {
        debug_assert!(self.guarded.lock.is_locked());
        self.guarded.threads.get()
    }

    /// Starts a round on `size` threads. The caller then does its own share, and calls `join`.
    ///
    /// # Safety
    ///
    /// The caller has locked the pool, no round is under way, and `size` is from 2 to `threads`.
    #[inline]
    pub unsafe fn fork(&self, size: u32, message: Message) {
        debug_assert!(self.guarded.lock.is_locked() && size <= self.guarded.threads.get());
        let last = self.guarded.command.get();
        let command = self.rounds.next_command(last, size);
        self.guarded.command.set(command);
        self.rounds.start(command, message);
        if W::RETIRES && CAN_PASS_LIMIT && size < last.size() {
            self.wake_kept(size..last.size());
        }
    }

    /// Waits for the end of the round.
    ///
    /// # Safety
    ///
    /// The caller started it.
    #[inline]
    pub unsafe fn join(&self) {
        let command = self.guarded.command.get();
        let place = self.rounds.place(0, command);
        if !self.rounds.gather(place, command, Stage::Share) || self.rounds.has_request(command) {
            self.run_epilogue(0, command);
            self.rounds.clear_request();
        }
        if self.guarded.backend_team.get().is_some() {
            self.end_backend_team();
        }
    }

    /// Whether [`join`](Self::join) would return at once, and run no epilogue.
    ///
    /// # Safety
    ///
    /// The caller started a round.
    pub unsafe fn can_join(&self) -> bool {
        self.rounds.is_complete(self.guarded.command.get())
    }

    /// Has every thread of this round run the epilogue.
    ///
    /// # Safety
    ///
    /// The caller has slot `index` in a round, and has not finished its share or its epilogue.
    #[cold]
    pub unsafe fn request_epilogue(&self, index: u32) {
        self.rounds.request_epilogue(match index {
            0 => self.guarded.command.get(),
            _ => self.rounds.slot(index).command(),
        });
    }

    /// Whether the round under way will have an epilogue. Only its threads may ask.
    #[inline]
    pub fn is_epilogue_requested(&self) -> bool {
        self.rounds.has_any_request()
    }

    #[inline(never)]
    fn run_epilogue(&self, index: u32, command: Command) {
        // SAFETY: that is the calling thread's slot.
        unsafe { self.work().epilogue(index) };
        self.rounds.gather(self.rounds.place(index, command), command, Stage::Epilogue);
    }

    /// Gets threads until there are `size`. `first_processor` is the primary thread's.
    ///
    /// # Errors
    ///
    /// Why there are fewer. A backend that runs teams itself may give fewer with no error.
    ///
    /// # Safety
    ///
    /// The caller has locked the pool, and no round is under way. If there are then two or more
    /// threads, it starts a round before it unlocks the pool or grows it again.
    #[cold]
    pub unsafe fn grow(&self, size: u32, first_processor: u32) -> Result<(), Refusal> {
        debug_assert!(self.guarded.lock.is_locked());
        let (state, guarded) = (self.state(), &self.guarded);
        if let Some(teams) = state.backend().teams() {
            return self.start_backend_team(teams, size);
        }
        // In a process, threads take their stacks and numbers from what the program needs too.
        let shares_limits = cfg!(any(feature = "libc", feature = "std"))
            && matches!(state.kind(), Kind::Linux | Kind::Std);
        let requests = guarded.refusal.get().map_or(0, |(_, requests)| requests.wrapping_add(1));
        if let Some((cause, _)) =
            guarded.refusal.get().filter(|_| shares_limits && !requests.is_power_of_two())
        {
            // Each attempt uses up the limit for a moment, so they get rarer.
            guarded.refusal.set(Some((cause, requests)));
            return Err(cause);
        }
        let (before, stack_size) = (guarded.threads.get(), state.device().stack_size);
        let outcome = (before..size).try_for_each(|index| {
            let processor = first_processor.wrapping_add(index) % state.processors();
            self.start_worker(index, stack_size, processor)?;
            guarded.threads.set(index + 1);
            Ok(())
        });
        guarded.refusal.set(None);
        if let Some(cause) = outcome.err().filter(|_| shares_limits) {
            guarded.refusal.set(Some((cause, requests)));
            self.stop_workers(before.max(guarded.threads.get() / 2 + 1), Ending::Join);
        }
        outcome
    }

    /// Ends the workers and frees their slots. The pool can grow again.
    ///
    /// # Safety
    ///
    /// No thread is using the pool, and it is not locked by the caller.
    #[cold]
    pub unsafe fn shut_down(&self, ending: Ending) {
        let _guard = self.guarded.lock.lock(self.state());
        self.stop_workers(1, ending);
        self.guarded.command.set(Command::NONE);
        // SAFETY: `stop_workers` has seen every worker exit.
        unsafe { self.rounds.free_slots() };
    }

    #[inline(never)]
    fn add_slots(&self, count: u32) -> Result<(), Refusal> {
        self.rounds
            .add_slots(count, NonNull::from(self).cast())
            .then_some(())
            .ok_or(Refusal::Memory)
    }

    /// Makes sure that a slot has a worker.
    fn start_worker(&self, index: u32, stack_size: usize, processor: u32) -> Result<(), Refusal> {
        self.add_slots(index + 1)?;
        let (state, slot) = (self.state(), self.rounds.slot(index));
        if matches!(slot.occupant.get(), Occupant::Worker(_)) {
            return Ok(());
        }
        self.vacate(slot, Ending::Join);
        let argument = ptr::from_ref(slot).cast_mut().cast();
        // SAFETY: the slot and the pool stay until `vacate` has seen the thread exit.
        let thread = unsafe {
            state.backend().thread_create(Self::worker_entry, argument, stack_size, processor)
        }?;
        slot.occupant.set(Occupant::Worker(thread));
        self.guarded.workers.set(self.guarded.workers.get() + 1);
        state.workers.fetch_add(1, Relaxed);
        Ok(())
    }

    /// Ends the workers from slot `first` on, between rounds.
    #[inline(never)]
    fn stop_workers(&self, first: u32, ending: Ending) {
        self.guarded.threads.set(self.guarded.threads.get().min(first));
        let slots = (first..self.rounds.slot_count()).map(|index| self.rounds.slot(index));
        for slot in slots.clone() {
            if matches!(slot.occupant.get(), Occupant::Worker(_)) {
                self.rounds.command_exit(slot);
                self.count_out();
            }
        }
        slots.for_each(|slot| self.vacate(slot, ending));
    }

    fn count_out(&self) {
        self.guarded.workers.set(self.guarded.workers.get() - 1);
        self.state().workers.fetch_sub(1, Relaxed);
    }

    /// Empties a slot whose worker, if it has one, has retired or been told to end.
    #[inline(never)]
    fn vacate(&self, slot: &Slot, ending: Ending) {
        let thread = match slot.occupant.get() {
            Occupant::Nobody => return,
            Occupant::Worker(thread) => Some(thread),
            Occupant::Retired(thread) => thread,
        };
        // Not every backend can join.
        self.rounds.await_exit(slot);
        if let Some(thread) = thread {
            let backend = self.state().backend();
            // SAFETY: `start_worker` made the thread, which has run, and `reset` forgets its name.
            unsafe {
                if ending == Ending::Join || !backend.thread_detach(thread) {
                    backend.thread_join(thread);
                }
            }
        }
        self.rounds.reset(slot);
    }

    fn start_backend_team(&self, teams: &dyn Teams, size: u32) -> Result<(), Refusal> {
        let outcome = self.add_slots(size);
        let size = size.min(self.rounds.slot_count());
        if size > 1 {
            let pool = ptr::from_ref(self).cast_mut().cast();
            // SAFETY: each index has a slot, and the pool stays until the team is ended.
            let (team, started) = unsafe { teams.start_processing(Self::team_entry, pool, size) };
            self.guarded.backend_team.set(Some(team));
            self.guarded.threads.set(started.clamp(1, size));
            if started < 2 {
                self.end_backend_team();
            }
        }
        outcome
    }

    #[cold]
    fn end_backend_team(&self) {
        let slots = (1..self.guarded.threads.replace(1)).map(|index| self.rounds.slot(index));
        slots.clone().for_each(|slot| self.rounds.command_exit(slot));
        if let Some((team, teams)) =
            self.guarded.backend_team.take().zip(self.state().backend().teams())
        {
            // SAFETY: `start_backend_team` started it on this thread, and its name has been taken.
            unsafe { teams.end_processing(team) };
        }
        slots.for_each(|slot| self.rounds.reset(slot));
        self.guarded.command.set(Command::NONE);
    }

    unsafe extern "C" fn worker_entry(slot: *mut c_void) {
        // SAFETY: `start_worker` passed a slot of a pool of this type. Both stay until the report.
        let (slot, pool) = unsafe {
            let slot = &*slot.cast::<Slot>();
            (slot, slot.owner.cast::<Self>().as_ref())
        };
        let backend = pool.state().backend();
        pool.worker_main(slot, W::RETIRES);
        slot.report_exit();
        // SAFETY: `thread_create` started this thread, and nothing here needs dropping.
        unsafe { backend.thread_exit() };
    }

    unsafe extern "C" fn team_entry(pool: *mut c_void, index: u32) {
        // SAFETY: `start_backend_team` passed the pool, which stays until this returns.
        let pool = unsafe { &*pool.cast::<Self>() };
        pool.worker_main(pool.rounds.slot(index), false);
    }

    fn worker_main(&self, own: &Slot, may_retire: bool) {
        let (state, backend) = (self.state(), self.state().backend());
        let pointer = backend.get_tls();
        state.count_awake(own.index, true);
        // SAFETY: this thread was started for the slot.
        unsafe { self.work().enter(own.index) };
        self.worker_loop(own, may_retire);
        state.count_awake(own.index, false);
        // SAFETY: the slot is this thread's until it has reported its exit, and the pointer is what it had
        // before.
        unsafe {
            self.work().leave(own.index);
            backend.set_tls(pointer);
        }
    }

    /// Goes through the states that `rounds` lists, until the worker is told to end or retires.
    fn worker_loop(&self, own: &Slot, may_retire: bool) {
        let (rounds, index) = (&self.rounds, own.index);
        let (mut command, mut may_get_request) = (Command::NONE, false);
        let mut known: Option<Place<'_>> = None;
        let mut pauses = Pauses::default();
        loop {
            // Reading them is slow, and no region waits for it here.
            let float_modes = FloatModes::current();
            let poll = move || {
                let next = own.command();
                (next != command || may_get_request && rounds.has_request(command)).then_some(next)
            };
            let mut spinner = Spinner::of_member(self.state(), command.size(), index);
            // The parent has also to end one round and begin the next.
            hold_off(3);
            let next = loop {
                if let Some(next) = poll() {
                    break next;
                }
                if spinner.spin() {
                    continue;
                }
                let mut ready = move || poll().is_some();
                let time_out = spinner.time_out().filter(|_| !pauses.has_begun());
                if let Some(time) = time_out.and_then(|(now, spin)| pauses.begin(now, spin)) {
                    self.sleep(own, Reason::Waiting, Some(time), &mut ready);
                    spinner.resume();
                } else if !self.sleep_until(own, may_retire, &mut ready) {
                    return;
                }
            };
            if pauses.has_begun() {
                pauses.end(self.state().backend().nanos());
            }
            if next == Command::EXIT {
                return;
            }
            let place = known.filter(|_| next.size() == command.size());
            let place = *known.insert(place.unwrap_or_else(|| rounds.place(index, next)));
            if next != command {
                command = next;
                let message = rounds.accept(place, command, float_modes);
                // SAFETY: this is the slot's thread, and the message came with the command.
                unsafe { self.work().run(index, command.size(), message) };
                if !rounds.has_request(command) && rounds.gather(place, command, Stage::Share) {
                    rounds.report(place, command, Stage::Share);
                    may_get_request = true;
                    continue;
                }
            }
            self.run_epilogue(index, command);
            rounds.report(place, command, Stage::Epilogue);
            may_get_request = false;
        }
    }

    /// Sleeps between rounds unless `ready`. It may wake early.
    #[cold]
    fn sleep(
        &self,
        own: &Slot,
        reason: Reason,
        timeout: Option<Duration>,
        ready: &mut dyn FnMut() -> bool,
    ) {
        self.state().count_awake(own.index, false);
        self.rounds.park(own, reason, timeout, ready);
        self.state().count_awake(own.index, true);
    }

    /// Sleeps between rounds until `ready`. Returns false if the worker has retired instead.
    #[cold]
    fn sleep_until(&self, own: &Slot, may_retire: bool, ready: &mut dyn FnMut() -> bool) -> bool {
        let state = self.state();
        let (mut since, mut reason) = (None, Reason::Waiting);
        loop {
            let is_timed = CAN_PASS_LIMIT
                && may_retire
                && matches!(reason, Reason::Waiting)
                && state.workers.load(Relaxed) > worker_limit(state);
            let now = is_timed.then(|| state.backend().nanos()).flatten();
            if now.is_some_and(|now| now - *since.get_or_insert(now) >= IDLE_TIME.as_nanos() as u64)
            {
                match self.try_to_retire(own) {
                    Some(true) => return false,
                    Some(false) => reason = Reason::Kept,
                    // In a model no time passes, so the next attempt must let the others run.
                    None => spin_loop(),
                }
                since = None;
            } else {
                self.sleep(own, reason, now.and(Some(IDLE_TIME)), ready);
                reason = Reason::Waiting;
            }
            if ready() {
                return true;
            }
        }
    }

    /// Whether the worker has retired, or `None` if the pool is in use.
    fn try_to_retire(&self, own: &Slot) -> Option<bool> {
        let (state, guarded) = (self.state(), &self.guarded);
        let _guard = (0..LOCK_ATTEMPTS).find_map(|_| guarded.lock.try_lock(state))?;
        let Occupant::Worker(thread) = own.occupant.get() else {
            unreachable!("a running worker is its slot's occupant")
        };
        if guarded.is_persistent.get() && own.index < guarded.command.get().size() {
            let others = state.workers.load(Relaxed).saturating_sub(guarded.workers.get());
            // SAFETY: `own` is the calling thread's slot, and the guard is held.
            if others <= worker_limit(state) || !unsafe { self.work().is_replaceable(own.index) } {
                return Some(false);
            }
        }
        // SAFETY: `start_worker` made this thread, and its name is kept only if it is not detached.
        let is_detached = unsafe { state.backend().thread_detach(thread) };
        own.occupant.set(Occupant::Retired(Some(thread).filter(|_| !is_detached)));
        guarded.threads.set(guarded.threads.get().min(own.index));
        guarded.refusal.set(None);
        self.count_out();
        Some(true)
    }

    /// Has workers that the last team kept, and this one leaves out, consider retiring again.
    ///
    /// One that is about to sleep may be missed. It then stays, as it would have a moment earlier.
    #[cold]
    fn wake_kept(&self, left_out: Range<u32>) {
        let state = self.state();
        if state.workers.load(Relaxed) > worker_limit(state) {
            for index in left_out {
                self.rounds.slot(index).parker.unpark_if(state, |why| why == Reason::Kept as u32);
            }
        }
    }
}
