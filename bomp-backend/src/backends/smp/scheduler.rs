//! One core's threads, which take turns.
//!
//! The code that a core starts in is one of them, and also schedules the others: whenever it waits,
//! it resumes each that is ready, and halts the core if none is.
//!
//! A thread can be preempted only in its own code. All that uses a core's cells, but for reading which
//! thread runs, is between `set_preemptible(false)` and [`Core::leave`].

use core::cell::{Cell, UnsafeCell};
use core::ffi::c_void;
use core::ptr::{self, NonNull};
use core::time::Duration;

use corosensei::stack::{MIN_STACK_SIZE, STACK_ALIGNMENT, Stack, StackPointer};
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::Cores;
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
    /// The stack is unused, and it is sound to call `body` on any core.
    pub(super) unsafe fn create(
        stack: NonNull<[u8]>,
        body: impl FnOnce() + 'static,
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
                    body();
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
    /// Whether the first code only schedules.
    is_serving: Cell<bool>,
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
            is_serving: Cell::new(false),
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

    /// Whether more than one thread may want the core. One that another core is adding comes with an interrupt.
    pub(super) fn is_shared(&self) -> bool {
        self.load() + u32::from(!self.is_serving.get()) > 1
    }

    /// Begins a slice for the running thread, if it needs one.
    pub(super) fn start_slice(&self, port: &impl Cores) {
        if self.is_shared() {
            port.start_slice();
        }
    }

    /// Goes back to the running thread's own code.
    pub(super) fn leave(&self, port: &impl Cores) {
        self.start_slice(port);
        port.set_preemptible(true);
    }

    /// For the first code: runs the others for good.
    pub(super) fn serve(&self, port: &impl Cores) -> ! {
        port.set_preemptible(false);
        self.is_serving.set(true);
        loop {
            self.suspend(port, None);
            self.first.signal.take();
        }
    }

    /// As [`suspend`](Self::suspend), from a thread's own code.
    pub(super) fn wait(&self, port: &impl Cores, deadline: Option<u64>) {
        port.set_preemptible(false);
        self.suspend(port, deadline);
        self.leave(port);
    }

    /// Lets the core's other threads run, until this one has a signal or the deadline has come.
    #[inline(never)]
    pub(super) fn suspend(&self, port: &impl Cores, deadline: Option<u64>) {
        #[cfg(all(target_arch = "arm", target_abi = "eabihf"))]
        // SAFETY: it does nothing, but has this function save these registers. The switch of stacks names
        // them in a way that counts only where there is NEON, which a Cortex-M lacks.
        unsafe {
            core::arch::asm!("", out("d8") _, out("d9") _, out("d10") _, out("d11") _, out("d12") _, out("d13") _, out("d14") _, out("d15") _);
        }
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
