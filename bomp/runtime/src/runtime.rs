//! What all teams share: the settings and the threads that have called in.

use core::cell::UnsafeCell;
use core::ptr;

use bomp_backend::__private::Ending;
use bomp_backend::{Lock, Refusal, State};

use crate::buffer::Buffer;
use crate::console::{fatal, warn};
use crate::member::Member;
use crate::placement::RegionSettings;
use crate::reference::Ref;
use crate::registry::Registry;
use crate::settings::{self, Options};
use crate::sync::{AtomicBool, Cell, Relaxed};
use crate::team::{Controls, Team};

/// How often an allocation that cannot be done without is tried, while other threads free memory.
const ATTEMPTS: u32 = 200;

type Teams = Cell<Option<Ref<Team>>>;

/// One installed runtime.
pub struct Runtime {
    pub(crate) state: &'static State,
    pub(crate) options: Options,
    pub(crate) region_settings: Option<RegionSettings>,
    lock: Lock,
    /// The initial team of each thread that has called in.
    roots: Teams,
    /// Those whose threads a `fork` left behind. They are listed so that leak checkers find them.
    orphans: Teams,
    format: UnsafeCell<Option<Buffer<u8>>>,
    registry: Registry,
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
            region_settings: None,
            lock: Lock::new(),
            roots: Cell::new(None),
            orphans: Cell::new(None),
            registry: Registry::default(),
            has_warned: AtomicBool::new(false),
        }
    }

    /// The backend's state.
    #[inline]
    pub fn state(&self) -> &'static State {
        self.state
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

    /// Records an address that Fortran's `allocators` construct has handed out.
    pub fn register_allocation(&self, address: usize) {
        self.insist(|| self.registry.insert(self.state, address));
    }

    /// Forgets such an address, and says whether it was recorded.
    pub fn unregister_allocation(&self, address: usize) -> bool {
        self.registry.remove(self.state, address)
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

    /// Ends the calling thread's initial task, unless it is inside a region or a task, and says
    /// whether it did. This is the one thing done both as a thread ends and as the process exits.
    pub(crate) fn end_initial_task(&self, base: Ref<Member>) -> bool {
        let is_outside =
            base.is_root.get() && base.active.get() == base && !base.in_explicit_task();
        if is_outside {
            base.finish_tasks();
        }
        is_outside
    }

    /// Frees what the calling thread holds, unless it is inside a region, whose team refers to that.
    ///
    /// # Safety
    ///
    /// `base` is the thread's pointer.
    pub(crate) unsafe fn detach(&self, base: Ref<Member>) {
        if !self.end_initial_task(base) {
            return;
        }
        {
            let _guard = self.lock.lock(self.state);
            let mut link = &self.roots;
            while let Some(team) = link.get().filter(|&team| team != base.team) {
                // SAFETY: a listed team is not freed while the lock is held.
                link = unsafe { &team.pointer().as_ref().next };
            }
            link.set(base.team.next.get());
        }
        // SAFETY: the thread is outside all regions, and forgets its member.
        unsafe {
            self.state.backend().set_tls(ptr::null_mut());
            Team::destroy(base.team, Ending::Detach);
        }
    }

    #[inline(never)]
    fn push(&self, list: &Teams, team: Ref<Team>) {
        let _guard = self.lock.lock(self.state);
        team.next.set(list.replace(Some(team)));
    }

    #[inline(never)]
    fn pop(&self, list: &Teams) -> Option<Ref<Team>> {
        let _guard = self.lock.lock(self.state);
        let team = list.get()?;
        list.set(team.next.get());
        Some(team)
    }

    /// Ends all workers and frees all teams.
    ///
    /// # Safety
    ///
    /// No region is under way, and no thread will use its pointer again.
    pub(crate) unsafe fn clear(&self) {
        while let Some(team) = self.pop(&self.roots) {
            // SAFETY: no region is under way, and the team has left the only list that held it.
            unsafe { Team::destroy(team, Ending::Join) };
        }
        self.registry.clear(self.state);
    }

    /// Abandons the teams whose threads a `fork` left behind. Any of them may have been in the
    /// middle of a change, so their memory is not freed.
    ///
    /// # Safety
    ///
    /// The caller is the only thread, and `base` is its pointer.
    pub(crate) unsafe fn after_fork(&self, base: Option<Ref<Member>>) {
        // SAFETY: there is no other thread. Each list and the registry change by single stores.
        unsafe {
            self.state.after_fork();
            self.lock.reset();
            self.registry.lock.reset();
        }
        let own = base.filter(|base| base.is_root.get()).map(|base| base.team);
        while let Some(team) = self.pop(&self.roots) {
            if Some(team) != own {
                self.push(&self.orphans, team);
            }
        }
        own.inspect(|&team| self.push(&self.roots, team));
        let Some(base) = base else { return };
        while let Some(team) = base.take_idle_team() {
            self.push(&self.orphans, team);
        }
        // The child may start another program, which would take one place for the whole machine.
        if let Some(processors) = &self.options.processors {
            base.placement.binding.unbind(self.state.backend(), processors);
        }
    }
}
