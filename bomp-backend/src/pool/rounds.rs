//! The protocol by which a pool's threads start and end a round of work.
//!
//! Thread 0 is the primary thread, and the others are workers. They form a tree of [`Node`]s. Each has a
//! [`Slot`]: one cache line, on which its parent gives it a *command*, and on which it *reports* when
//! it and all below it are done. A round is one release down the tree and one gather up it.
//!
//! During a round any thread may request an *epilogue*. Every thread of the round then runs it once
//! its own share is done, even if it had reported, and reports a second time. The OpenMP runtime uses
//! this for the closing barrier, which only regions that have tasks need.
//!
//! # A worker's states
//!
//! | State | It waits for | And then |
//! |---|---|---|
//! | idle | a new command | passes it to its children, and runs its share |
//! | gathering | its children's first reports, or a request | reports; or at a request runs the epilogue |
//! | reported | a new command, or a request | as when idle; or runs the epilogue |
//! | gathering again | its children's second reports | reports again, and is idle |
//!
//! # Invariants
//!
//! 1. A thread's request comes before its report. So the primary thread has seen any request by the
//!    end of the first gather, and a round with one does not end until all have run the epilogue.
//! 2. A command holds the team's size and a 16-bit round number, and differs from the last one in the
//!    same slot. A worker that was in the last round had the number before. For one that was left
//!    out, `next_command` skips the number that it had last. So a stale report never counts either.
//! 3. A request repeats the command. It cannot match the last command of a worker that is left out,
//!    as that had a larger size.
//! 4. A slot's message is written by the parent between the worker's last report and its next
//!    command, and read by the worker between that command and its report.
//!
//! # Why no wake-up is lost
//!
//! A thread waits only for its command, its children's reports or a request, and sleeps only on its
//! own [`Parker`]. Each of those three stores is followed by a sequentially consistent fence and then
//! a look at the parker of every thread that can wait for it, which is what a parker requires. For a
//! request, a worker that is woken does the looking below itself. If its command has yet to come, so have
//! those below it, and that will wake them.
//!
//! A [wide](Node::is_wide) team has all its commands from the primary thread, in order. Its workers pass on
//! every wake-up in that way, to workers with higher numbers.

use core::ops::Range;
use core::ptr::{self, NonNull};
use core::time::Duration;

use super::float_modes::FloatModes;
use super::{Node, StableVec};
use crate::sync::atomic::{
    Acquire, AtomicU32, CachePadded, Cell, Relaxed, Release, SeqCst, fence_after_update, update,
};
use crate::sync::{Parker, Spinner};
use crate::{Gang, MAX_TEAM, State, ThreadId};

/// Two words that travel to each thread on the same cache line as its command.
pub type Message = [*const (); 2];

/// A team's size in the high half and a round number in the low half, or one of two special values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Command(u32);

impl Command {
    /// What a slot holds before its first command.
    pub(super) const NONE: Self = Self(0);
    /// Tells a worker to end.
    pub(super) const EXIT: Self = Self(1);
    const ROUND: u32 = 0xffff;

    #[inline]
    pub(super) fn size(self) -> u32 {
        self.0 >> 16
    }

    #[inline]
    fn report(self, stage: Stage) -> u32 {
        self.0 & Self::ROUND | stage as u32
    }
}

/// Which of a round's two reports.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Share = 1 << 16,
    Epilogue = 2 << 16,
}

/// The report of a worker that has made none.
const SILENT: u32 = 0;
/// The report of a worker that will not touch the pool again.
const EXITED: u32 = u32::MAX;

/// Why a thread sleeps on its parker.
#[derive(Clone, Copy)]
pub(super) enum Reason {
    /// It will notice by itself if it is no longer needed.
    Waiting = 1,
    /// It is idle, and has found that its team needs it.
    Kept = 2,
}

/// Who is in a slot. It changes only under the pool's lock.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Occupant {
    /// No thread, or one that the pool did not start.
    Nobody,
    Worker(ThreadId),
    /// A worker that has retired, with its name if it has yet to be joined.
    Retired(Option<ThreadId>),
}

#[derive(Debug)]
#[repr(C)]
pub(super) struct Slot {
    command: AtomicU32,
    report: AtomicU32,
    message: Cell<Message>,
    float_modes: Cell<FloatModes>,
    pub(super) parker: Parker,
    pub(super) index: u32,
    /// The pool, for a new thread to find.
    pub(super) owner: NonNull<()>,
    pub(super) occupant: Cell<Occupant>,
}

impl Slot {
    /// The latest command.
    #[inline]
    pub(super) fn command(&self) -> Command {
        // Pairs with the swaps in `release` and `command_exit`.
        Command(self.command.load(Acquire))
    }

    /// The worker's last use of the pool.
    pub(super) fn report_exit(&self) {
        // Pairs with the load in `await_exit`.
        self.report.store(EXITED, Release);
    }
}

/// A thread's place in the tree of a round. A worker keeps it for as long as its teams have one size.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub(super) own: &'a Slot,
    parent: &'a Slot,
    node: Node,
}

/// The slots of one pool, and its request for an epilogue.
pub(super) struct Rounds {
    state: NonNull<State>,
    gang: Option<&'static dyn Gang>,
    slots: StableVec<CachePadded<Slot>>,
    /// `NONE`, or the command of the round under way.
    request: AtomicU32,
}

impl Rounds {
    /// # Safety
    ///
    /// `state` outlives the result. Slots are added and removed only between rounds, by one thread
    /// at a time. Every command given to a method has a size of at most the number of slots.
    pub(super) unsafe fn new(state: &State) -> Self {
        Self {
            state: state.into(),
            gang: state.backend().gang(),
            slots: StableVec::default(),
            request: AtomicU32::new(Command::NONE.0),
        }
    }

    #[inline]
    pub(super) fn state(&self) -> &State {
        // SAFETY: `new` requires a state that outlives `self`.
        unsafe { self.state.as_ref() }
    }

    #[inline]
    pub(super) fn slot(&self, index: u32) -> &Slot {
        // SAFETY: indices are below the count or the size of a command, which `new` bounds by it.
        unsafe { self.slots.get(index) }
    }

    pub(super) fn slot_count(&self) -> u32 {
        self.slots.count()
    }

    /// Makes slots until there are `count`, and says whether there was memory for them.
    pub(super) fn add_slots(&self, count: u32, owner: NonNull<()>) -> bool {
        (self.slot_count()..count).all(|index| {
            let slot = Slot {
                command: AtomicU32::new(Command::NONE.0),
                report: AtomicU32::new(SILENT),
                message: Cell::new([ptr::null(); 2]),
                float_modes: Cell::new(FloatModes::default()),
                parker: Parker::default(),
                index,
                owner,
                occupant: Cell::new(Occupant::Nobody),
            };
            self.slots.push(self.state(), |_| CachePadded::new(slot)).is_some()
        })
    }

    /// # Safety
    ///
    /// Every worker has exited.
    pub(super) unsafe fn free_slots(&self) {
        // SAFETY: only workers keep references to slots, and `add_slots` used the same state.
        unsafe { self.slots.clear(self.state()) };
    }

    /// The places of a thread's parent and of the thread in a round.
    #[inline]
    fn find(&self, index: u32, command: Command) -> (Node, Node) {
        Node::root(command.size(), self.state().processors()).find(index)
    }

    /// Slots stay until every worker has exited, so the result does too.
    #[inline]
    pub(super) fn place(&self, index: u32, command: Command) -> Place<'_> {
        let (parent, node) = self.find(index, command);
        Place { own: self.slot(index), parent: self.slot(parent.index()), node }
    }

    #[inline]
    fn children(&self, place: Place<'_>) -> impl Iterator<Item = &Slot> + Clone {
        place.node.children().map(|child| self.slot(child))
    }

    /// Puts a thread to sleep unless `ready`. It may wake early.
    #[cold]
    pub(super) fn park(
        &self,
        own: &Slot,
        reason: Reason,
        timeout: Option<Duration>,
        ready: &mut dyn FnMut() -> bool,
    ) {
        let relays = own.parker.park(self.state(), own.index, reason as u32, timeout, ready);
        let command = own.command();
        if relays && own.index < command.size() {
            self.wake_below(own.index, command);
        }
    }

    fn wake_below(&self, index: u32, command: Command) {
        let (parent, node) = self.find(index, command);
        if parent.is_wide() {
            return self.wake_in_pairs(index, command.size());
        }
        node.wake_below(self.state(), &|index| &self.slot(index).parker);
    }

    /// Wakes the sleepers of a wide team along a binary tree. If the primary thread woke them all, it would use
    /// several times their processor time, and a fair scheduler would make it wait for other processes.
    #[inline(never)]
    fn wake_in_pairs(&self, index: u32, size: u32) {
        for child in 2 * index + 1..size.min(2 * index + 3) {
            if !self.slot(child).parker.unpark_to_relay(self.state()) {
                self.wake_in_pairs(child, size);
            }
        }
    }

    /// The command for a round of `size` threads that follows `last`.
    #[inline]
    pub(super) fn next_command(&self, last: Command, size: u32) -> Command {
        debug_assert!((2..=MAX_TEAM.min(self.slot_count())).contains(&size));
        let mut round = last.0.wrapping_add(1) & Command::ROUND;
        if size > last.size() {
            round = self.unused_round(round, last.size().max(1)..size);
        }
        Command(size << 16 | round)
    }

    /// The first round number from `round` on that none of these slots had last. They are too few to
    /// push it round to the number before.
    #[cold]
    fn unused_round(&self, mut round: u32, slots: Range<u32>) -> u32 {
        let last = |index| self.slot(index).command.load(Relaxed) & Command::ROUND;
        while slots.clone().any(|index| last(index) == round) {
            round = (round + 1) & Command::ROUND;
        }
        round
    }

    /// Starts a round, on the primary thread.
    #[inline]
    pub(super) fn start(&self, command: Command, message: Message) {
        debug_assert!(!self.has_any_request(), "a request outlasted its round");
        self.release(self.place(0, command), command, message, FloatModes::current());
    }

    /// Passes on the command that a worker has been given, and returns its message. `present` are the
    /// worker's own modes.
    #[inline]
    pub(super) fn accept(
        &self,
        place: Place<'_>,
        command: Command,
        present: FloatModes,
    ) -> Message {
        let own = place.own;
        debug_assert!((1..command.size()).contains(&own.index));
        let (message, float_modes) = (own.message.get(), own.float_modes.get());
        self.release(place, command, message, float_modes);
        float_modes.replace(present);
        message
    }

    #[inline]
    fn release(
        &self,
        place: Place<'_>,
        command: Command,
        message: Message,
        float_modes: FloatModes,
    ) {
        let children = self.children(place);
        for child in children.clone() {
            update(&child.message, message);
            update(&child.float_modes, float_modes);
            // Pairs with the load in `Slot::command`.
            let last = child.command.swap(command.0, SeqCst);
            debug_assert_ne!(last, command.0, "a worker cannot tell this command from its last");
        }
        fence_after_update();
        if place.node.is_wide() {
            self.wake_in_pairs(0, command.size());
        } else {
            children.for_each(|child| _ = child.parker.unpark(self.state()));
        }
        if let Some(gang) = self.gang {
            gang.synchronize(place.node.index(), command.size());
        }
    }

    /// Has every thread of the round run the epilogue.
    pub(super) fn request_epilogue(&self, command: Command) {
        // Pairs with the load in `has_request`.
        let before = self.request.swap(command.0, SeqCst);
        debug_assert!(before == Command::NONE.0 || before == command.0);
        if before != command.0 {
            fence_after_update();
            self.slot(0).parker.unpark(self.state());
            self.wake_below(0, command);
        }
    }

    #[inline]
    pub(super) fn has_request(&self, command: Command) -> bool {
        self.request.load(Acquire) == command.0
    }

    #[inline]
    pub(super) fn has_any_request(&self) -> bool {
        self.request.load(Relaxed) != Command::NONE.0
    }

    /// Forgets the request, after the second gather.
    pub(super) fn clear_request(&self) {
        // Relaxed: the next command carries it to the workers.
        self.request.store(Command::NONE.0, Relaxed);
    }

    #[inline]
    fn has_reported(&self, child: &Slot, command: Command, stage: Stage) -> bool {
        // Pairs with the swap in `report`.
        child.report.load(Acquire) == command.report(stage)
    }

    /// Whether every worker has made its first report, with no request.
    pub(super) fn is_complete(&self, command: Command) -> bool {
        self.children(self.place(0, command))
            .all(|child| self.has_reported(child, command, Stage::Share))
            && !self.has_any_request()
    }

    /// Waits for the children's reports. A first gather returns false at a request instead.
    #[inline]
    pub(super) fn gather(&self, place: Place<'_>, command: Command, stage: Stage) -> bool {
        let own = place.own;
        self.children(place).all(|child| {
            let reported = move || self.has_reported(child, command, stage);
            let is_requested = move || stage == Stage::Share && self.has_request(command);
            let mut spinner = Spinner::of_member(self.state(), command.size(), own.index);
            while !reported() {
                if is_requested() {
                    return false;
                }
                if !spinner.spin() {
                    let mut ready = move || reported() || is_requested();
                    self.park(own, Reason::Waiting, None, &mut ready);
                }
            }
            true
        })
    }

    #[inline]
    pub(super) fn report(
        &self,
        Place { own, parent, .. }: Place<'_>,
        command: Command,
        stage: Stage,
    ) {
        // Pairs with the load in `has_reported`.
        own.report.swap(command.report(stage), SeqCst);
        fence_after_update();
        parent.parker.unpark(self.state());
    }

    /// Tells an idle worker to end.
    pub(super) fn command_exit(&self, slot: &Slot) {
        // Pairs with the load in `Slot::command`, for the sake of the thread's destructors.
        slot.command.swap(Command::EXIT.0, SeqCst);
        fence_after_update();
        slot.parker.unpark(self.state());
    }

    /// Waits for [`Slot::report_exit`]. It polls, as a worker can unpark nobody after that.
    pub(super) fn await_exit(&self, slot: &Slot) {
        let mut spinner = Spinner::new(self.state(), u32::MAX);
        while slot.report.load(Acquire) != EXITED {
            if !spinner.spin() {
                self.state().sleep_briefly();
            }
        }
    }

    /// Makes a slot whose worker has exited ready for another.
    pub(super) fn reset(&self, slot: &Slot) {
        // Relaxed: starting the next thread carries these to it.
        slot.command.store(Command::NONE.0, Relaxed);
        slot.report.store(SILENT, Relaxed);
        slot.occupant.set(Occupant::Nobody);
    }
}
