//! One thread's place in one team.
//!
//! A thread's pointer names its *base* member: its seat if it is a worker, or else the only member
//! of its initial team. Starting a region makes it the primary member of another team too, and the
//! base says which is active. So entering a region never has to set the pointer.

use core::ptr::NonNull;

use bomp_backend::__private::Parker;
use bomp_backend::{Position, State};

use crate::barrier::Node;
use crate::placement::Placement;
use crate::reference::Ref;
use crate::runtime::Runtime;
use crate::share::Share;
use crate::sync::{AtomicBool, AtomicU32, CachePadded, Cell};
use crate::task::{Deque, Frame, Stock, plenty};
use crate::team::{Controls, Team};

/// Lives as long as its team. Cells belong to its thread, or to the primary between regions.
#[repr(C)]
pub struct Member {
    /// In a base member: the thread's innermost member.
    pub(crate) active: Cell<Ref<Member>>,
    pub(crate) index: u32,
    pub(crate) size: Cell<u32>,
    /// The task that is running, or if that has no frame yet, its nearest ancestor that has.
    pub(crate) frame: Cell<Ref<Frame>>,
    pub(crate) is_frameless: Cell<bool>,
    /// [`plenty`] for the team's size.
    pub(crate) plenty: Cell<u8>,
    pub(crate) team: Ref<Team>,
    pub(crate) state: &'static State,
    pub(crate) base: Cell<Ref<Member>>,
    /// Barriers passed. All members of a region count alike, and go on counting in the next.
    pub(crate) passed: Cell<u32>,
    /// Tasks on the stack that were run early, for want of room or of other threads.
    pub(crate) inlined: Cell<u32>,
    /// Whose queue to look in first.
    pub(crate) victim: Cell<u32>,
    /// Whether this is an initial task, after which no barrier would run what was deferred.
    pub(crate) is_initial: Cell<bool>,
    /// Whether this is the base of a thread that the runtime did not start.
    pub(crate) is_root: Cell<bool>,
    /// The team for its regions of one thread.
    pub(crate) serial: Cell<Option<Ref<Team>>>,
    /// In a root: the team for its outermost regions, so that `threadprivate` data persists.
    pub(crate) hot: Cell<Option<Ref<Team>>>,
    /// In a base member: the idle teams for its nested regions. Workers inherit affinity, priority
    /// and more from the thread that starts them, so no other thread uses these.
    pub(crate) spares: Cell<Option<Ref<Team>>>,
    pub(crate) share: Share,
    pub(crate) placement: Placement,
    pub(crate) stock: Stock,
    pub(crate) deque: Deque,
    pub(crate) implicit: CachePadded<Frame>,
    pub(crate) node: CachePadded<Node>,
    pub(crate) signals: CachePadded<Signals>,
}

/// What other threads look at only when somebody is about to sleep.
#[derive(Default)]
pub(crate) struct Signals {
    pub(crate) parker: Parker,
    /// Whether the thread is in the body of an explicit task.
    pub(crate) is_running: AtomicBool,
    /// The tag of the barrier before which the thread left a region of the Rust interface.
    pub(crate) left_at: AtomicU32,
}

impl Member {
    /// # Safety
    ///
    /// The member will be stored at `address`, and `team` outlives it.
    pub(crate) unsafe fn new(address: NonNull<Self>, team: Ref<Team>, index: u32) -> Self {
        // SAFETY: the caller's promise. The padding holds the frame at its start.
        let (this, implicit) = unsafe {
            let implicit = address.byte_add(core::mem::offset_of!(Self, implicit));
            (Ref::new(address), Ref::new(implicit.cast()))
        };
        Self {
            active: Cell::new(this),
            index,
            size: Cell::new(1),
            frame: Cell::new(implicit),
            is_frameless: Cell::new(false),
            plenty: Cell::new(plenty(1)),
            team,
            state: team.runtime.state,
            base: Cell::new(this),
            passed: Cell::new(0),
            inlined: Cell::new(0),
            victim: Cell::new(0),
            is_initial: Cell::new(false),
            is_root: Cell::new(false),
            serial: Cell::new(None),
            hot: Cell::new(None),
            spares: Cell::new(None),
            share: Share::new(),
            placement: Placement::default(),
            stock: Stock::default(),
            deque: Deque::default(),
            implicit: CachePadded::new(Frame::implicit(team.runtime.options.cancellation)),
            node: CachePadded::default(),
            signals: CachePadded::default(),
        }
    }

    #[inline(always)]
    pub(crate) fn this(&self) -> Ref<Self> {
        // SAFETY: only the team's records and its threads keep it, and the team frees it last.
        unsafe { Ref::new(self.into()) }
    }

    /// The runtime.
    #[inline]
    pub fn runtime(&self) -> &Runtime {
        &self.team.runtime
    }

    /// The thread's number in the team.
    #[inline]
    pub fn index(&self) -> u32 {
        self.index
    }

    /// The number of threads in the team.
    #[inline]
    pub fn size(&self) -> u32 {
        self.size.get()
    }

    /// Where the thread stands among nested teams.
    #[inline]
    pub fn position(&self) -> Position {
        let mut position = self.team.position.get();
        position.index = self.index;
        position
    }

    /// The position of the thread's ancestor at a nesting level.
    pub fn ancestor(&self, level: u32) -> Option<Position> {
        let mut member = self.this();
        while member.position().level > level {
            member = member.team.outer.get()?;
        }
        Some(member.position()).filter(|position| position.level == level)
    }

    /// A value that is this thread's alone, in every team.
    pub fn thread_identity(&self) -> *const () {
        self.base.get().pointer().as_ptr().cast()
    }

    /// The running task's control variables.
    #[inline]
    pub fn controls(&self) -> Controls {
        self.frame.get().own_controls().unwrap_or_else(|| self.team.controls.get())
    }

    /// Changes the running task's control variables.
    pub fn control(&self, change: impl FnOnce(&mut Controls)) {
        let mut controls = self.controls();
        change(&mut controls);
        let is_own = controls != self.team.controls.get();
        self.own_frame().set_controls(is_own.then_some(controls));
    }
}
