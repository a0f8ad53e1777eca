//! What all the threads on one backend share.

use core::fmt;
use core::time::Duration;

use crate::memory::Arena;
use crate::parking::Parking;
use crate::spin::Patience;
use crate::sync::{AtomicU32, CachePadded, Cell, Relaxed};
use crate::{Backend, Config, DeviceControls, Kind, Lock, TaskControls};

/// A backend with its control variables, its two program-wide locks and its memory.
///
/// What differs by team or thread is in [`Position`](crate::Position) and in the backend's
/// pointer for each thread, so that teams can nest and several threads can start them.
pub struct State {
    backend: &'static dyn Backend,
    processors: u32,
    settings: &'static str,
    pub(crate) patience: Patience,
    /// Workers that are not asleep between regions.
    pub(crate) awake: AtomicU32,
    controls_lock: Lock,
    device: Cell<DeviceControls>,
    task: Cell<TaskControls>,
    pub(crate) arena: Arena,
    parking: Parking,
    critical: CachePadded<Lock>,
    atomic: CachePadded<Lock>,
}

// SAFETY: the cells are used only under `controls_lock`; the arena and the parking lists have
// their own locks; a backend is `Sync`.
unsafe impl Sync for State {}
// SAFETY: nothing in it belongs to one thread.
unsafe impl Send for State {}

impl State {
    /// The state of a backend on which nothing runs yet.
    pub fn new(backend: &'static dyn Backend, config: Config) -> Self {
        Self {
            backend,
            processors: config.processors,
            settings: config.settings,
            patience: Patience::new(config.device.wait_policy),
            awake: AtomicU32::new(0),
            controls_lock: Lock::new(),
            device: Cell::new(config.device),
            task: Cell::new(config.task),
            arena: Arena::new(config.arena),
            parking: Parking::new(),
            critical: CachePadded::new(Lock::new()),
            atomic: CachePadded::new(Lock::new()),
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
        let _guard = self.controls_lock.lock(self);
        self.device.get()
    }

    /// The control variables with which a thread's first task starts.
    pub fn task(&self) -> TaskControls {
        let _guard = self.controls_lock.lock(self);
        self.task.get()
    }

    /// Changes the control variables, as one step. `change` must not read them through `self`.
    pub fn control(&self, change: impl FnOnce(&mut DeviceControls, &mut TaskControls)) {
        let _guard = self.controls_lock.lock(self);
        let (mut device, mut task) = (self.device.get(), self.task.get());
        change(&mut device, &mut task);
        self.patience.set(device.wait_policy);
        self.device.set(device);
        self.task.set(task);
    }

    /// The lock of `critical` constructs that have no name.
    #[inline]
    pub fn critical_lock(&self) -> &Lock {
        &self.critical
    }

    /// The lock of `atomic` updates that the hardware cannot make.
    #[inline]
    pub fn atomic_lock(&self) -> &Lock {
        &self.atomic
    }

    /// Sleeps if `word` holds `expected`, until a wake or the time-out, or for less.
    #[doc(hidden)]
    pub fn wait(&self, word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
        match self.backend.sleep() {
            crate::Sleep::Park(park) => self.parking.wait(park, word, expected, timeout),
            #[cfg(loom)]
            crate::Sleep::Futex(_) => unreachable!("a futex cannot read loom's atomics"),
            #[cfg(not(loom))]
            crate::Sleep::Futex(futex) => {
                // SAFETY: the pointer is to a live atomic, of the layout that `AtomicU32` has.
                let word = unsafe { core::sync::atomic::AtomicU32::from_ptr(word.as_ptr()) };
                futex.wait(word, expected, timeout);
            }
        }
    }

    /// Wakes `count` threads that wait on `word`, which may have been freed.
    #[doc(hidden)]
    pub fn wake(&self, word: *const AtomicU32, count: u32) {
        match self.backend.sleep() {
            crate::Sleep::Park(park) => self.parking.wake(park, word, count),
            crate::Sleep::Futex(futex) => futex.wake(word.cast(), count),
        }
    }

    /// Lets others run for a moment, while the caller polls for something that rings no bell.
    #[doc(hidden)]
    #[cold]
    pub fn nap(&self) {
        self.wait(&AtomicU32::new(0), 0, Some(Duration::from_micros(50)));
    }

    /// Forgets the threads that a `fork` left behind, and the locks that they held.
    ///
    /// # Safety
    ///
    /// The caller is the only thread.
    #[doc(hidden)]
    pub unsafe fn after_fork(&self) {
        self.awake.store(0, Relaxed);
        self.parking.reset();
        for lock in [&self.controls_lock, &self.arena.lock, &self.critical, &self.atomic] {
            lock.reset();
        }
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
