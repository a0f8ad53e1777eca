//! What all the threads on one backend share.

use core::alloc::Layout;
use core::fmt;
use core::ops::Deref;
use core::ptr::NonNull;

use crate::memory::Memory;
use crate::sync::atomic::{CachePadded, Cell};
use crate::sync::{Activity, GlobalLock, during};
use crate::{Backend, Config, DeviceControls, Kind, Lock, TaskControls, WaitContext};

/// A backend with its control variables, its two program-wide locks and its memory.
///
/// What differs by team or thread is in [`Position`](crate::Position) and in the backend's
/// pointer for each thread, so that teams can nest and several threads can start them.
pub struct State {
    context: WaitContext,
    settings: &'static str,
    controls_lock: GlobalLock,
    device: Cell<DeviceControls>,
    task: Cell<TaskControls>,
    memory: Memory,
    critical: CachePadded<Lock>,
    atomic: CachePadded<GlobalLock>,
}

// SAFETY: the cells are used only under `controls_lock`, and the arena only under its own lock.
unsafe impl Sync for State {}
// SAFETY: nothing in it belongs to one thread.
unsafe impl Send for State {}

impl State {
    /// The state of a backend on which nothing runs yet.
    pub fn new(backend: &'static dyn Backend, config: Config) -> Self {
        Self {
            context: WaitContext::new(backend, config.processors, config.device.wait_policy),
            settings: config.settings,
            controls_lock: GlobalLock::new(backend),
            device: Cell::new(config.device),
            task: Cell::new(config.task),
            memory: Memory::new(backend, config.arena),
            critical: CachePadded::new(Lock::new()),
            atomic: CachePadded::new(GlobalLock::new(backend)),
        }
    }

    /// The backend.
    #[inline]
    pub fn backend(&self) -> &'static dyn Backend {
        self.backend
    }

    /// Which backend it is.
    pub fn kind(&self) -> Kind {
        self.backend.kind()
    }

    /// How many processors there are.
    #[inline]
    pub fn processors(&self) -> u32 {
        self.processors
    }

    /// The line given to [`Config::settings`].
    pub fn settings(&self) -> &'static str {
        self.settings
    }

    /// The machine's control variables.
    pub fn device(&self) -> DeviceControls {
        self.exclusively(|| self.device.get())
    }

    /// The control variables with which a thread's first task starts.
    pub fn task(&self) -> TaskControls {
        self.exclusively(|| self.task.get())
    }

    /// Changes the control variables, as one step. `change` must not read them through `self`.
    pub fn control(&self, change: impl FnOnce(&mut DeviceControls, &mut TaskControls)) {
        self.exclusively(|| {
            let (mut device, mut task) = (self.device.get(), self.task.get());
            change(&mut device, &mut task);
            self.context.spin_limit.set(device.wait_policy);
            self.device.set(device);
            self.task.set(task);
        });
    }

    /// Runs `user` under the lock of the control variables, which it must not read. It may allocate.
    #[doc(hidden)]
    #[inline]
    pub fn exclusively<R>(&self, user: impl FnOnce() -> R) -> R {
        self.controls_lock.with(self, user)
    }

    /// The lock of `critical` constructs that have no name.
    #[inline]
    pub fn critical_lock(&self) -> &Lock {
        &self.critical
    }

    /// The lock of `atomic` updates that the hardware cannot make.
    #[inline]
    pub fn atomic_lock(&self) -> &Lock {
        &self.atomic.lock
    }

    /// Takes [`atomic_lock`](Self::atomic_lock), and meanwhile lends its holder the caller's priority.
    #[doc(hidden)]
    #[inline]
    pub fn begin_atomic(&self) {
        self.atomic.acquire(self);
    }

    /// # Safety
    ///
    /// The calling thread has called [`begin_atomic`](Self::begin_atomic), and its update is done.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn end_atomic(&self) {
        // SAFETY: `begin_atomic` acquired it on this thread.
        unsafe { self.atomic.release(self) };
    }

    /// Whether there is a heap or an arena.
    #[doc(hidden)]
    pub fn has_memory(&self) -> bool {
        self.memory.exists(self)
    }

    /// Allocates from the backend's heap, or from the arena if it has none. Returns `None` if
    /// there is no room, or if the size is zero.
    #[inline(never)]
    pub fn alloc(&self, layout: Layout) -> Option<NonNull<u8>> {
        during(Activity::Heap, || self.memory.alloc(self, layout))
    }

    /// Gives memory back.
    ///
    /// # Safety
    ///
    /// `memory` came from this state's [`alloc`](Self::alloc) with this layout, and is not used again.
    #[inline(never)]
    pub unsafe fn free(&self, memory: NonNull<u8>, layout: Layout) {
        // SAFETY: `alloc` took the block from `self.memory`, with this same context.
        during(Activity::Heap, || unsafe { self.memory.free(self, memory, layout) });
    }

    /// Allocates a value that `make` builds, given the address that it will have.
    #[doc(hidden)]
    #[inline]
    pub fn boxed<T>(&self, make: impl FnOnce(NonNull<T>) -> T) -> Option<NonNull<T>> {
        let memory = self.alloc(Layout::new::<T>())?.cast();
        // SAFETY: the memory is fresh, and laid out for a `T`.
        unsafe { memory.write(make(memory)) };
        Some(memory)
    }

    /// Drops and frees a value.
    ///
    /// # Safety
    ///
    /// `value` came from this state's [`boxed`](Self::boxed), and is not used again.
    #[doc(hidden)]
    pub unsafe fn unbox<T>(&self, value: NonNull<T>) {
        // SAFETY: `boxed` wrote a `T` into a block of this layout, and nothing else refers to it.
        unsafe {
            value.drop_in_place();
            self.free(value.cast(), Layout::new::<T>());
        }
    }

    /// Forgets the threads that a `fork` left behind, and the locks that they held.
    ///
    /// # Safety
    ///
    /// The caller is the only thread, and no other was allocating from the arena.
    #[doc(hidden)]
    pub unsafe fn after_fork(&self) {
        self.context.reset();
        // SAFETY: there is no other thread, and none was left in the middle of using the arena.
        unsafe {
            self.critical.reset();
            for lock in [&self.controls_lock, &self.memory.lock, &self.atomic] {
                lock.reset(self);
            }
        }
    }
}

impl Drop for State {
    fn drop(&mut self) {
        for lock in [&mut self.controls_lock, &mut self.memory.lock, &mut self.atomic] {
            lock.destroy(&self.context);
        }
    }
}

impl Deref for State {
    type Target = WaitContext;

    #[inline]
    fn deref(&self) -> &WaitContext {
        &self.context
    }
}

impl fmt::Debug for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("State")
            .field("kind", &self.kind())
            .field("processors", &self.processors)
            .field("device", &self.device())
            .field("task", &self.task())
            .finish_non_exhaustive()
    }
}
