//! What all teams share, and no team owns.

use core::cell::UnsafeCell;

use bomp_backend::__private::Once;
use bomp_backend::__private::Text;
use bomp_backend::__private::sync::{AtomicBool, AtomicU32, Relaxed};
use bomp_backend::{Lock, Refusal, State};

use crate::console::warn_plainly;
use crate::controls::Controls;
use crate::locks::CriticalMutexes;
use crate::memory::{Allocators, Buffer, Registry, or_abort};
use crate::settings::{self, Options};
use crate::topology::DEFAULT_FORMAT;

/// One installed runtime.
pub struct Runtime {
    pub(crate) state: &'static State,
    pub(crate) options: Options,
    format_lock: Lock,
    format: UnsafeCell<Option<Buffer<u8>>>,
    registry: Registry,
    pub(crate) critical_mutexes: CriticalMutexes,
    /// What shows the calling thread for `OMP_DISPLAY_AFFINITY`, if a front end has a way of its own.
    pub(crate) affinity_display: Once<fn()>,
    // These guard no data.
    has_warned: AtomicBool,
    numbered_threads: AtomicU32,
}

// SAFETY: the format, the registry and the mutexes are used under their locks, and the options never change.
unsafe impl Sync for Runtime {}

impl Runtime {
    pub(crate) fn new(state: &'static State, mut options: Options) -> Self {
        Self {
            state,
            format_lock: Lock::new(),
            format: UnsafeCell::new(options.affinity_format.take()),
            options,
            registry: Registry::new(state),
            critical_mutexes: CriticalMutexes::new(state),
            affinity_display: Once::new(),
            has_warned: AtomicBool::new(false),
            numbered_threads: AtomicU32::new(0),
        }
    }

    /// The backend's state.
    #[inline]
    pub fn state(&self) -> &'static State {
        self.state
    }

    /// OpenMP's allocators.
    #[inline]
    pub fn allocators(&self) -> Allocators {
        Allocators::new(self.state)
    }

    /// The addresses that Fortran's `allocators` construct has handed out.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    /// The number of places.
    pub fn places(&self) -> u32 {
        self.options.places.as_ref().map_or(0, |places| places.count())
    }

    /// The processors of a place, or none if there is no such place.
    pub fn processors_of(&self, place: u32) -> &[u32] {
        self.options.places.as_ref().and_then(|places| places.get(place)).unwrap_or_default()
    }

    /// Whether `target` regions must not run on the host.
    pub fn must_offload(&self) -> bool {
        self.options.must_offload()
    }

    /// Shows the settings with which programs start.
    pub fn display_environment(&self, verbose: bool) {
        let _ = self.affinity_format(|format| {
            settings::display(self.state, &self.options, format, verbose)
        });
    }

    /// Sets the affinity format that is used when none is given.
    pub fn set_affinity_format(&self, format: &[u8]) {
        let mut copy = Buffer::new(self.state);
        or_abort(self.state, || copy.extend(format).ok());
        self.with_format(|format| *format = Some(copy));
    }

    /// Has `OMP_DISPLAY_AFFINITY` call `display` from now on, and in teams of one thread too.
    pub fn display_affinity_by(&self, display: fn()) {
        self.affinity_display.get_or_init(self.state.backend(), || display);
    }

    /// Lends out that format.
    pub fn affinity_format<R>(&self, user: impl FnOnce(&[u8]) -> R) -> R {
        self.with_format(|format| user(format.as_deref().unwrap_or(DEFAULT_FORMAT)))
    }

    fn with_format<R>(&self, user: impl FnOnce(&mut Option<Buffer<u8>>) -> R) -> R {
        let _guard = self.format_lock.lock(self.state);
        // SAFETY: the lock makes this the only reference.
        user(unsafe { &mut *self.format.get() })
    }

    /// The control variables of an initial task.
    pub(crate) fn initial_controls(&self) -> Controls {
        Controls { task: self.state.task(), allocator: self.options.allocator }
    }

    /// A number that no other thread has been given.
    pub(crate) fn new_thread_number(&self) -> u32 {
        self.numbered_threads.fetch_add(1, Relaxed)
    }

    /// Reports that a team is smaller than was asked.
    #[cold]
    pub(crate) fn short_of_threads(&self, wanted: u32, size: u32, cause: Refusal) {
        let backend = self.state.backend();
        let (wanted, size) = (wanted as usize, size as usize);
        let line: [&dyn Text; 6] =
            [&"cannot start a team of ", &wanted, &" threads: ", &cause, &"; using ", &size];
        if self.options.require_threads {
            warn_plainly(backend, &line[..4]);
            backend.abort();
        }
        if !self.has_warned.swap(true, Relaxed) {
            warn_plainly(backend, &line);
        }
    }

    /// Unlocks what the threads that a `fork` left behind had locked.
    ///
    /// # Safety
    ///
    /// The caller is the only thread.
    pub(crate) unsafe fn after_fork(&self) {
        // SAFETY: there is no other thread, and what the locks guard is whole after each store.
        unsafe {
            self.state.after_fork();
            self.format_lock.reset();
            self.registry.lock.reset();
        }
        self.critical_mutexes.after_fork();
    }
}
