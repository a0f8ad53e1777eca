//! What all teams share: the settings, the threads that have called in, and idle teams.

use core::cell::UnsafeCell;
use core::ptr;

use bomp_backend::{Lock, Refusal, State};

use crate::buffer::Buffer;
use crate::console::{fatal, warn};
use crate::member::Member;
use crate::reference::Ref;
use crate::registry::Registry;
use crate::settings::Options;
use crate::sync::{AtomicBool, Cell, Relaxed};
use crate::team::{Controls, Team};

/// How often an allocation that cannot be done without is tried, while other threads free memory.
const ATTEMPTS: u32 = 200;

type Teams = Cell<Option<Ref<Team>>>;

/// One installed runtime.
pub struct Runtime {
    pub(crate) state: &'static State,
    pub(crate) options: Options,
    pub(crate) lock: Lock,
    /// The initial team of each thread that has called in.
    roots: Teams,
    /// Teams with idle workers, for nested regions.
    spares: Teams,
    format: UnsafeCell<Option<Buffer<u8>>>,
    pub(crate) registry: Registry,
    has_warned: AtomicBool,
}

// SAFETY: the cells are used under the lock, and the options never change.
unsafe impl Sync for Runtime {}

impl Runtime {
    pub(crate) fn new(state: &'static State, mut options: Options) -> Self {
        Self {
            state,
            format: UnsafeCell::new(options.affinity_format.take()),
            options,
            lock: Lock::new(),
            roots: Cell::new(None),
            spares: Cell::new(None),
            registry: Registry::default(),
            has_warned: AtomicBool::new(false),
        }
    }

    /// The backend's state.
    #[inline]
    pub fn state(&self) -> &'static State {
        self.state
    }

    /// The control variables of an initial task.
    pub(crate) fn initial_controls(&self) -> Controls {
        Controls { task: self.state.task(), allocator: self.options.allocator }
    }

    /// Repeats an allocation until it succeeds, or ends the program.
    #[inline]
    pub(crate) fn insist<T>(&self, mut attempt: impl FnMut() -> Option<T>) -> T {
        let mut failures = 0;
        loop {
            match attempt() {
                Some(made) => return made,
                None => self.out_of_memory(&mut failures),
            }
        }
    }

    #[cold]
    fn out_of_memory(&self, failures: &mut u32) {
        *failures += 1;
        if *failures == ATTEMPTS {
            fatal(self.state.backend(), format_args!("out of memory"));
        }
        self.state.sleep_briefly();
    }

    /// Reports that a team is smaller than was asked.
    #[cold]
    pub(crate) fn short_of_threads(&self, wanted: u32, size: u32, cause: Refusal) {
        let backend = self.state.backend();
        if self.options.require_threads {
            fatal(backend, format_args!("cannot start a team of {wanted} threads: {cause}"));
        }
        if !self.has_warned.swap(true, Relaxed) {
            warn(
                backend,
                format_args!("cannot start a team of {wanted} threads: {cause}; using {size}"),
            );
        }
    }

    /// Lends out the affinity format, which is `None` until one is set.
    pub(crate) fn with_format<R>(&self, user: impl FnOnce(&mut Option<Buffer<u8>>) -> R) -> R {
        let _guard = self.lock.lock(self.state);
        // SAFETY: the lock makes this the only reference.
        user(unsafe { &mut *self.format.get() })
    }

    /// Gives the calling thread its initial task.
    ///
    /// # Safety
    ///
    /// Its pointer is null, and the runtime will not move.
    #[cold]
    pub(crate) unsafe fn attach(&self) -> Ref<Member> {
        // SAFETY: the caller's promise.
        let team = self.insist(|| unsafe { Team::create(self) });
        let member = team.primary();
        team.become_initial(self.initial_controls());
        member.is_root.set(true);
        self.push(&self.roots, team);
        // SAFETY: the member stays until the thread is detached.
        unsafe { self.state.backend().set_tls(member.pointer().as_ptr().cast()) };
        member
    }

    /// Frees what the calling thread holds.
    ///
    /// # Safety
    ///
    /// `base` is the thread's pointer.
    pub(crate) unsafe fn detach(&self, base: Ref<Member>) {
        // A thread that ends inside a region leaves a team that still refers to it.
        if !base.is_root.get() || base.active.get() != base || base.in_explicit_task() {
            return;
        }
        let was_last = {
            let _guard = self.lock.lock(self.state);
            let mut link = &self.roots;
            while let Some(team) = link.get().filter(|&team| team != base.team) {
                // SAFETY: a listed team is not freed while the lock is held.
                link = unsafe { &team.pointer().as_ref().next };
            }
            link.set(base.team.next.get());
            self.roots.get().is_none()
        };
        // SAFETY: the thread is outside all regions, and forgets its member.
        unsafe {
            self.state.backend().set_tls(ptr::null_mut());
            Team::destroy(base.team);
        }
        // Idle workers would keep the process alive.
        if was_last {
            self.release_spares();
        }
    }

    fn push(&self, list: &Teams, team: Ref<Team>) {
        let _guard = self.lock.lock(self.state);
        team.next.set(list.replace(Some(team)));
    }

    fn pop(&self, list: &Teams) -> Option<Ref<Team>> {
        let _guard = self.lock.lock(self.state);
        let team = list.get()?;
        list.set(team.next.get());
        Some(team)
    }

    pub(crate) fn take_spare(&self) -> Option<Ref<Team>> {
        self.pop(&self.spares)
    }

    pub(crate) fn keep_spare(&self, team: Ref<Team>) {
        self.push(&self.spares, team);
    }

    pub(crate) fn release_spares(&self) {
        while let Some(team) = self.take_spare() {
            // SAFETY: a spare is idle, and is now this thread's alone.
            unsafe { Team::destroy(team) };
        }
    }

    /// Ends all workers and frees all teams.
    ///
    /// # Safety
    ///
    /// No region is under way, and no thread will use its pointer again.
    pub(crate) unsafe fn clear(&self) {
        while let Some(team) = self.pop(&self.roots) {
            // SAFETY: the caller's promise.
            unsafe { Team::destroy(team) };
        }
        self.release_spares();
        self.clear_registry();
    }

    /// Abandons the teams whose threads a `fork` left behind. Any of them may have been in the
    /// middle of a change, so their memory is not freed.
    ///
    /// # Safety
    ///
    /// The caller is the only thread, and `base` is its pointer.
    pub(crate) unsafe fn after_fork(&mut self, base: Option<Ref<Member>>) {
        // SAFETY: the caller's promise.
        unsafe { self.state.after_fork() };
        self.lock = Lock::new();
        self.spares.set(None);
        self.roots.set(None);
        if let Some(base) = base {
            base.hot.set(None);
            if base.is_root.get() {
                self.push(&self.roots, base.team);
            }
        }
    }
}
