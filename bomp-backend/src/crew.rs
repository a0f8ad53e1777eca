//! Threads that stay between rounds of work, released and gathered along a tree.
//!
//! Each thread has a seat: one cache line on which its parent gives an *order*, and on which it
//! reports when it and all below it are done. A round is one release and one gather.
//!
//! During a round any thread may *summon* the crew. Every thread of the round then plays
//! [`Work::encore`] once its own share is done, even if it had reported, and reports again. A
//! summons comes before its caller's report, so the leader sees it by the end of the first gather.
//!
//! An order holds the team's size and a 16-bit round number, and a summons repeats the order. It
//! cannot match the last order of a thread that is left out, as that had a larger size. When such a
//! thread is taken back in, the leader picks a round number that differs from its last.
//!
//! Every store that a thread may wait for is an atomic update followed by a look at that thread's
//! [`Bell`], and a thread waits only for its parent, its children or a summons. So none is missed.

mod hiring;

use core::ptr::NonNull;

use crate::bell::Bell;
use crate::roster::Roster;
use crate::spin::Spinner;
use crate::sync::{
    Acquire, AtomicU32, CachePadded, Cell, Relaxed, SeqCst, fence_after_update, update,
};
use crate::tree::Tree;
use crate::{Gang, State, TeamId, ThreadId};

/// Two words that travel to each thread on the same cache line as its order.
pub type Message = [*const (); 2];

/// What a crew does. The methods are called on workers only, except for `encore`.
pub trait Work {
    /// Called when a thread takes seat `index`. The crew restores the thread's pointer afterwards.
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
    /// The caller has seat `index`, and `message` is what the leader started the round with.
    unsafe fn run(&self, index: u32, size: u32, message: Message);

    /// Called on every thread of a round in which the crew was summoned, the leader included.
    ///
    /// # Safety
    ///
    /// The caller has seat `index`.
    unsafe fn encore(&self, index: u32) {
        let _ = index;
    }
}

/// No order, and no summons.
const NONE: u32 = 0;
/// An order with no team, which tells a worker to end.
const LEAVE: u32 = 1;
/// The report of a worker that will not touch its seat again.
const GONE: u32 = u32::MAX;
const ROUND: u32 = 0xffff;
/// Added to the round number in a report made after the encore.
const ENCORED: u32 = ROUND + 1;

#[derive(Debug)]
struct Seat<W> {
    order: AtomicU32,
    report: AtomicU32,
    message: Cell<Message>,
    bell: Bell,
    index: u32,
    crew: NonNull<Crew<W>>,
    thread: Cell<Option<ThreadId>>,
}

/// What only the leader uses.
#[derive(Debug)]
struct Books {
    order: Cell<u32>,
    /// Threads that can be given an order, the leader included.
    hired: Cell<u32>,
    /// The backend's team, if it supplies the threads.
    hosted: Cell<Option<TeamId>>,
}

/// A leader, who is thread 0, and its workers. It must not move while it has any.
pub struct Crew<W> {
    state: NonNull<State>,
    work: NonNull<W>,
    gang: Option<&'static dyn Gang>,
    seats: Roster<CachePadded<Seat<W>>>,
    summons: AtomicU32,
    books: CachePadded<Books>,
}

impl<W> core::fmt::Debug for Crew<W> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Crew").finish_non_exhaustive()
    }
}

impl<W: Work> Crew<W> {
    /// A crew with no workers.
    ///
    /// # Safety
    ///
    /// `state` outlives it. From the first `hire` until `dismiss`, `work` is valid and can be used
    /// from all its threads.
    pub unsafe fn new(state: &State, work: NonNull<W>) -> Self {
        Self {
            state: state.into(),
            work,
            gang: state.backend().gang(),
            seats: Roster::default(),
            summons: AtomicU32::new(NONE),
            books: CachePadded::new(Books {
                order: Cell::new(NONE),
                hired: Cell::new(1),
                hosted: Cell::new(None),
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
    fn seat(&self, index: u32) -> &Seat<W> {
        // SAFETY: indices come from the tree of a round, whose seats `hire` made.
        unsafe { self.seats.get(index) }
    }

    #[inline]
    fn tree(&self, order: u32) -> Tree {
        Tree::new(order >> 16, self.state().processors())
    }

    /// Starts a round on `size` threads. The leader then does its own share, and calls `finish`.
    ///
    /// # Safety
    ///
    /// The caller leads the crew, no round is under way, and `size` is from 2 to what `hire` gave.
    #[inline]
    pub unsafe fn start(&self, size: u32, message: Message) {
        let last = self.books.order.get();
        let mut round = last.wrapping_add(1) & ROUND;
        if size > last >> 16 {
            round = self.unused_round(round, (last >> 16).max(1)..size);
        }
        let order = size << 16 | round;
        self.books.order.set(order);
        self.release(0, order, message);
    }

    /// The first round number from `round` on that none of these seats had last.
    #[cold]
    fn unused_round(&self, mut round: u32, seats: core::ops::Range<u32>) -> u32 {
        while seats.clone().any(|index| self.seat(index).order.load(Relaxed) & ROUND == round) {
            round = (round + 1) & ROUND;
        }
        round
    }

    #[inline]
    fn release(&self, index: u32, order: u32, message: Message) {
        let children = self.tree(order).children(index);
        for child in children.clone().map(|child| self.seat(child)) {
            update(&child.message, message);
            // Pairs with the Acquire load in `serve`.
            child.order.swap(order, SeqCst);
        }
        fence_after_update();
        for child in children {
            self.seat(child).bell.ring(self.state());
        }
        if let Some(gang) = self.gang {
            gang.synchronize(index, order >> 16);
        }
    }

    /// Waits for the end of the round.
    ///
    /// # Safety
    ///
    /// The caller started it.
    #[inline]
    pub unsafe fn finish(&self) {
        let order = self.books.order.get();
        let me = self.seat(0);
        if !self.gather(me, order, 0) || self.summoned(order) {
            self.encore(me, order);
            // Relaxed: the next order carries it to the workers.
            self.summons.store(NONE, Relaxed);
        }
        if self.books.hosted.get().is_some() {
            // SAFETY: the round is over.
            unsafe { self.send_away() };
        }
    }

    /// Has every thread of this round play the encore.
    ///
    /// # Safety
    ///
    /// The caller has seat `index` in a round, and has not finished its share or its encore.
    #[cold]
    pub unsafe fn summon(&self, index: u32) {
        let order = match index {
            0 => self.books.order.get(),
            _ => self.seat(index).order.load(Relaxed),
        };
        // Pairs with the Acquire load in `summoned`.
        if self.summons.swap(order, SeqCst) != order {
            fence_after_update();
            for index in 0..order >> 16 {
                self.seat(index).bell.ring(self.state());
            }
        }
    }

    /// Whether the round under way has been summoned. Only its threads may ask.
    #[inline]
    pub fn is_summoned(&self) -> bool {
        self.summons.load(Relaxed) != NONE
    }

    #[inline]
    fn summoned(&self, order: u32) -> bool {
        self.summons.load(Acquire) == order
    }

    /// Waits for the children's reports. Before the encore, returns false at a summons instead.
    #[inline]
    fn gather(&self, me: &Seat<W>, order: u32, stage: u32) -> bool {
        let interrupted = || stage != ENCORED && self.summoned(order);
        self.tree(order).children(me.index).all(|child| {
            let report = &self.seat(child).report;
            // Pairs with the swap in `report`.
            let reported = || report.load(Acquire) == order & ROUND | stage;
            self.wait(me, order, false, || reported() || interrupted());
            reported()
        })
    }

    #[inline]
    fn report(&self, me: &Seat<W>, order: u32, stage: u32) {
        // Seats stay until every worker has gone, so the parent's is there even after the report.
        let parent = self.seat(self.tree(order).parent(me.index));
        me.report.swap(order & ROUND | stage, SeqCst);
        fence_after_update();
        parent.bell.ring(self.state());
    }

    #[inline(never)]
    fn encore(&self, me: &Seat<W>, order: u32) {
        // SAFETY: the caller has this seat.
        unsafe { self.work().encore(me.index) };
        self.gather(me, order, ENCORED);
    }

    #[inline]
    fn wait(&self, me: &Seat<W>, order: u32, idle: bool, mut ready: impl FnMut() -> bool) {
        let state = self.state();
        let mut spinner = Spinner::new(state, order >> 16);
        while !ready() {
            if !spinner.spin() {
                state.awake.fetch_sub(idle.into(), Relaxed);
                me.bell.sleep(state, 1, None, &mut ready);
                state.awake.fetch_add(idle.into(), Relaxed);
            }
        }
    }

    /// A worker's life, from its first order until it is told to leave.
    fn serve(&self, me: &Seat<W>) {
        let (mut order, mut encored) = (NONE, true);
        loop {
            let mut next = order;
            self.wait(me, order, true, || {
                next = me.order.load(Acquire);
                next != order || (!encored && self.summoned(order))
            });
            if next == LEAVE {
                return;
            }
            if next != order {
                order = next;
                let message = me.message.get();
                self.release(me.index, order, message);
                // SAFETY: this is the seat's thread, and the message came with the order.
                unsafe { self.work().run(me.index, order >> 16, message) };
                if !self.summoned(order) && self.gather(me, order, 0) {
                    self.report(me, order, 0);
                    encored = false;
                    continue;
                }
            }
            self.encore(me, order);
            self.report(me, order, ENCORED);
            encored = true;
        }
    }
}
