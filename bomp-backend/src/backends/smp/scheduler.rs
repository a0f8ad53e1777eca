//! One core's threads, which take turns.
//!
//! The code that a core starts in is one of them, and also schedules the others: whenever it waits,
//! it resumes each that is ready, and halts the core if none is.

use core::cell::{Cell, UnsafeCell};
use core::ffi::c_void;
use core::ptr::{self, NonNull};
use core::time::Duration;

use corosensei::stack::{MIN_STACK_SIZE, STACK_ALIGNMENT, Stack, StackPointer};
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::Cores;
use crate::Entry;
use crate::sync::atomic::{AtomicU32, Relaxed};
use crate::sync::{Flag, Inbox};

/// The part of a thread's memory below its record.
struct Span {
    top: StackPointer,
    bottom: StackPointer,
}

// SAFETY: the ends are aligned and far enough apart. Guarding the stack is the port's duty.
unsafe impl Stack for Span {
    fn base(&self) -> StackPointer {
        self.top
    }

    fn limit(&self) -> StackPointer {
        self.bottom
    }
}

/// It stands at the top of the thread's stack. Its cells belong to its core.
pub(super) struct Thread {
    pub(super) pointer: Cell<*mut c_void>,
    pub(super) signal: Flag,
    pub(super) core: AtomicU32,
    pub(super) has_ended: Flag,
    pub(super) stack: Option<NonNull<[u8]>>,
    /// When its wait ends without a signal, if ever.
    deadline: Cell<Option<u64>>,
    next: Cell<*mut Thread>,
    yielder: Cell<*const Yielder<(), ()>>,
    coroutine: UnsafeCell<Option<Coroutine<(), (), (), Span>>>,
}

impl Thread {
    const fn new(stack: Option<NonNull<[u8]>>) -> Self {
        Self {
            pointer: Cell::new(ptr::null_mut()),
            signal: Flag::new(),
            core: AtomicU32::new(0),
            has_ended: Flag::new(),
            stack,
            deadline: Cell::new(Some(0)),
            next: Cell::new(ptr::null_mut()),
            yielder: Cell::new(ptr::null()),
            coroutine: UnsafeCell::new(None),
        }
    }

    /// Makes a thread in `stack`, unless that is too small.
    ///
    /// # Safety
    ///
    /// The stack is unused, and it is sound to call the entry on it.
    pub(super) unsafe fn create(
        stack: NonNull<[u8]>,
        entry: Entry,
        argument: *mut c_void,
    ) -> Option<NonNull<Self>> {
        let room =
            stack.len().checked_sub(size_of::<Self>().next_multiple_of(16.max(STACK_ALIGNMENT)));
        let bottom = stack.cast::<u8>();
        // SAFETY: the record is within the stack, and outlives the coroutine that refers to it.
        unsafe {
            let thread = bottom.add(room.filter(|&room| room >= MIN_STACK_SIZE)?).cast::<Self>();
            thread.write(Self::new(Some(stack)));
            bottom.as_ptr().expose_provenance();
            let span = Span { top: thread.addr(), bottom: bottom.addr() };
            *thread.as_ref().coroutine.get() =
                Some(Coroutine::with_stack(span, move |yielder, ()| {
                    thread.as_ref().yielder.set(yielder);
                    entry(argument);
                }));
            Some(thread)
        }
    }

    /// How long it is until the thread can go on, if nothing signals it.
    fn wait_left(&self, port: &impl Cores) -> Option<u64> {
        match self.deadline.get() {
            _ if self.signal.is_set() => Some(0),
            Some(deadline @ 1..) => Some(deadline.saturating_sub(port.nanos().unwrap_or(deadline))),
            other => other,
        }
    }
}

pub(super) struct Core {
    /// The code that the core started in. Its `next` heads the list of the others.
    first: Thread,
    /// Null for the first.
    running: Cell<*const Thread>,
    /// Threads that have been given to this core, and are not yet in its list.
    arrivals: Inbox<Thread>,
    /// Relaxed: it only guides placement.
    load: AtomicU32,
}

impl Core {
    pub(super) const fn new() -> Self {
        Self {
            first: Thread::new(None),
            running: Cell::new(ptr::null()),
            arrivals: Inbox::new(),
            load: AtomicU32::new(0),
        }
    }

    pub(super) fn load(&self) -> u32 {
        self.load.load(Relaxed)
    }

    pub(super) fn is_in_first_code(&self) -> bool {
        self.running.get().is_null()
    }

    #[inline]
    pub(super) fn running(&self) -> &Thread {
        // SAFETY: a thread's record stays while it runs.
        unsafe { self.running.get().as_ref() }.unwrap_or(&self.first)
    }

    /// Gives this core a thread. Any core may.
    ///
    /// # Safety
    ///
    /// The thread is new.
    pub(super) unsafe fn admit(&self, thread: NonNull<Thread>, core: u32) {
        self.load.fetch_add(1, Relaxed);
        // SAFETY: `create` wrote the record, and no core can free it before the push below.
        let record = unsafe { thread.as_ref() };
        record.core.store(core, Relaxed);
        self.arrivals.push(thread, |next| record.next.set(next));
    }

    /// Lets the core's other threads run, until this one has a signal or the deadline has come.
    pub(super) fn suspend(&self, port: &impl Cores, deadline: Option<u64>) {
        let thread = self.running();
        thread.deadline.set(deadline);
        // SAFETY: a coroutine's yielder lasts as long as it runs.
        if let Some(yielder) = unsafe { thread.yielder.get().as_ref() } {
            return yielder.suspend(());
        }
        loop {
            let others = self.give_turns(port);
            match (thread.wait_left(port), others) {
                (Some(0), _) => return,
                (_, Some(0)) => {}
                (own, _) => {
                    port.park(own.into_iter().chain(others).min().map(Duration::from_nanos))
                }
            }
        }
    }

    /// Resumes each thread that is ready. Returns zero if any was, or else the shortest wait.
    fn give_turns(&self, port: &impl Cores) -> Option<u64> {
        let (mut link, mut shortest) = (&self.first.next, None);
        loop {
            if link.get().is_null() {
                link.set(self.arrivals.take_all());
            }
            // SAFETY: a listed thread is not freed until it has been taken off the list.
            let Some(thread) = (unsafe { link.get().as_ref() }) else { return shortest };
            let left = thread.wait_left(port);
            shortest = shortest.into_iter().chain(left).min();
            if left == Some(0) && self.resume(port, thread) {
                link.set(thread.next.get());
                self.load.fetch_sub(1, Relaxed);
                thread.has_ended.set();
            } else {
                link = &thread.next;
            }
        }
    }

    /// Runs a thread until it waits, or ends and returns true.
    fn resume(&self, port: &impl Cores, thread: &Thread) -> bool {
        self.running.set(thread);
        port.switching_to(thread.stack);
        // SAFETY: only this core's first code uses the coroutine.
        let coroutine = unsafe { &mut *thread.coroutine.get() };
        let result = coroutine.as_mut().map(|coroutine| coroutine.resume(()));
        port.switching_to(None);
        self.running.set(ptr::null());
        result != Some(CoroutineResult::Yield(()))
    }
}
