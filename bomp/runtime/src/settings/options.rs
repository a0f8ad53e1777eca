//! Reading the settings.

use bomp_backend::{Bind, DeviceControls, Schedule, State, TaskControls, WaitPolicy};
use ucs_config::{Config, Field, source};

use super::allocator::DefaultAllocator;
use super::llvm::Wishes;
use super::places::{Affinity, Places, machine};
use super::values::{
    Binding, Display, Format, Levels, Number, Offload, RunSchedule, SpinCount, StackSize, Waiting,
    set_state,
};
use crate::console::warn;
use crate::memory::Buffer;

ucs_config::table! {
    struct Settings("") {
        threads: Option<Levels<Number<1>>> = Field::optional("OMP_NUM_THREADS").aliases(&["OMP_NUM_THREADS_ALL"]),
        schedule: Option<RunSchedule> = Field::optional("OMP_SCHEDULE").aliases(&["OMP_SCHEDULE_ALL"]),
        dynamic: Option<bool> = Field::optional("OMP_DYNAMIC").aliases(&["OMP_DYNAMIC_ALL"]),
        nested: Option<bool> = Field::optional("OMP_NESTED"),
        levels: Option<Number<0>> = Field::optional("OMP_MAX_ACTIVE_LEVELS").aliases(&["OMP_MAX_ACTIVE_LEVELS_ALL"]),
        thread_limit: Option<Number<1>> = Field::optional("OMP_THREAD_LIMIT").aliases(&["OMP_THREAD_LIMIT_ALL"]),
        stack: Option<StackSize> = Field::optional("OMP_STACKSIZE").aliases(&["OMP_STACKSIZE_ALL", "GOMP_STACKSIZE"]),
        waiting: Option<Waiting> = Field::optional("OMP_WAIT_POLICY").aliases(&["OMP_WAIT_POLICY_ALL"]),
        spins: Option<SpinCount> = Field::optional("GOMP_SPINCOUNT"),
        binds: Option<Levels<Binding>> = Field::optional("OMP_PROC_BIND").aliases(&["OMP_PROC_BIND_ALL"]),
        places: Option<Places> = Field::optional("OMP_PLACES"),
        affinity: Option<Affinity> = Field::optional("GOMP_CPU_AFFINITY"),
        display_affinity: bool = Field::new("OMP_DISPLAY_AFFINITY", "false"),
        format: Option<Format> = Field::optional("OMP_AFFINITY_FORMAT"),
        display: Display = Field::new("OMP_DISPLAY_ENV", "false"),
        cancellation: bool = Field::new("OMP_CANCELLATION", "false"),
        priority: Number<0> = Field::new("OMP_MAX_TASK_PRIORITY", "0"),
        device: Option<Number<0>> = Field::optional("OMP_DEFAULT_DEVICE"),
        teams: Option<Number<1>> = Field::optional("OMP_NUM_TEAMS").aliases(&["OMP_NUM_TEAMS_ALL"]),
        teams_limit: Option<Number<1>> = Field::optional("OMP_TEAMS_THREAD_LIMIT").aliases(&["OMP_TEAMS_THREAD_LIMIT_ALL"]),
        allocator: DefaultAllocator = Field::new("OMP_ALLOCATOR", "omp_default_mem_alloc"),
        offload: Offload = Field::new("OMP_TARGET_OFFLOAD", "default"),
        require_threads: bool = Field::new("BOMP_REQUIRE_THREADS", "false"),
    }
}

/// The settings that cannot change once the runtime is installed.
#[derive(Default)]
pub(crate) struct Options {
    pub(crate) cancellation: bool,
    pub(crate) max_priority: u32,
    pub(crate) allocator: usize,
    pub(crate) require_threads: bool,
    /// Whether a reduction that the runtime combines has the same order in every run.
    pub(crate) ordered_reductions: bool,
    /// `OMP_SCHEDULE`, and whether it has a modifier.
    pub(crate) schedule: Option<(Schedule, bool)>,
    /// Whether to show the settings, and if so whether verbosely.
    pub(crate) display_environment: Option<bool>,
    pub(crate) display_affinity: bool,
    /// The first affinity format, until the runtime takes it.
    pub(crate) affinity_format: Option<Buffer<u8>>,
    /// There are places only if threads are bound.
    pub(crate) places: Option<Places>,
    /// If there are places: all the processors that the process may use.
    pub(crate) processors: Option<Buffer<u32>>,
    /// Whether a region has more to do than the usual: lists to follow, or threads to place or show.
    pub(crate) affect_regions: bool,
    /// Whether the user left the places to the runtime.
    has_default_places: bool,
    pub(super) threads: Option<Levels<Number<1>>>,
    pub(super) binds: Option<Levels<Binding>>,
    pub(super) offload: Option<Offload>,
}

impl Options {
    /// Those of a program with no settings.
    pub(crate) fn plain() -> Self {
        Self { allocator: crate::memory::DEFAULT_ALLOCATOR, ..Self::default() }
    }

    /// Makes `controls` those of the tasks of a new region at `level`, with that `proc_bind` clause,
    /// and returns how its team is placed.
    pub(crate) fn descend(
        &self,
        controls: &mut TaskControls,
        clause: Option<Bind>,
        level: u32,
    ) -> Bind {
        if controls.bind != Bind::False {
            controls.bind = clause.unwrap_or(controls.bind);
        }
        // The default places are hardware threads, and neighbours among them share a core.
        let is_open = controls.bind == Bind::True && self.has_default_places;
        let policy = if is_open { Bind::Spread } else { controls.bind };
        if let Some(threads) = self.threads.as_ref().and_then(|list| list.0.get(level as usize)) {
            controls.threads = threads.0;
        }
        if let Some(bind) = self.binds.as_ref().and_then(|list| list.0.get(level as usize)) {
            controls.bind = bind.policy();
        }
        policy
    }

    /// Whether `target` regions must not run on the host.
    pub(crate) fn must_offload(&self) -> bool {
        self.offload == Some(Offload::Mandatory)
    }

    /// Reads the settings, warns of bad ones, and sets the state's control variables.
    #[cold]
    pub(crate) fn read(state: &'static State) -> Self {
        set_state(state);
        let backend = state.backend();
        let complain =
            |error: ucs_config::Error<'_>| warn(backend, format_args!("ignoring {error}"));
        let Ok(config) = Config::<Settings>::new("").map_err(complain) else {
            return Self::plain();
        };
        let mut config = config.ignore_unknown();
        config.load_lenient(source::command_line(state.settings()), complain);
        config.load_by_name(|name, found| backend.setting(name, found), complain);
        let mut settings = config.into_inner();

        // Only a system with a C library has programs that were built for those runtimes.
        let mut llvm = if cfg!(feature = "libc") {
            Wishes::read(&|name, found| backend.setting(name, found))
        } else {
            Wishes::default()
        };

        let mut first_bind = settings.binds.as_ref().map(|list| list.0[0].policy());
        let mut name = if settings.places.is_some() { "OMP_PLACES" } else { "GOMP_CPU_AFFINITY" };
        let mut given = settings.places.take().or(settings.affinity.take().map(|list| list.0));
        if let (None, None, Some((places, bind))) = (&given, first_bind, llvm.placement.take()) {
            (name, given, first_bind) = ("KMP_AFFINITY", Some(places), Some(bind));
        }
        settings.display_affinity |= llvm.display_affinity;
        let has_default_places = given.is_none();
        let places = match first_bind {
            Some(Bind::False) => None,
            Some(_) => given.or_else(Places::of_processors),
            None => given,
        };
        if let Some(places) = places.as_ref().filter(|places| places.left_out != 0) {
            let (count, listed) = (places.left_out, places.left_out + places.count());
            warn(
                backend,
                format_args!(
                    "leaving out {count} of the {listed} places in {name}: the process may not use their processors"
                ),
            );
        }
        let bind = if places.is_some() { first_bind.unwrap_or(Bind::True) } else { Bind::False };
        state.control(|device, task| {
            settings.apply_to_device(device);
            settings.apply_to_task(task);
            settings.add_wishes(&llvm, device, task);
            task.bind = bind;
        });
        Self {
            processors: places.as_ref().and_then(|_| {
                let mut ids = Buffer::new(state);
                machine()
                    .ok()?
                    .iter()
                    .try_for_each(|processor| ids.push(processor.id))
                    .ok()
                    .map(|()| ids)
            }),
            affect_regions: places.is_some() || settings.display_affinity || settings.has_lists(),
            has_default_places,
            cancellation: settings.cancellation,
            max_priority: settings.priority.0,
            // SAFETY: settings are read only while the runtime is being installed.
            allocator: unsafe { settings.allocator.install() },
            require_threads: settings.require_threads,
            ordered_reductions: llvm.ordered_reductions,
            schedule: settings.schedule.map(|schedule| (schedule.0, schedule.1)),
            display_environment: (settings.display != Display::No)
                .then_some(settings.display == Display::Verbose)
                .or(llvm.display),
            display_affinity: settings.display_affinity,
            affinity_format: settings.format.map(|format| format.0),
            binds: settings.binds.filter(|_| places.is_some()),
            places,
            threads: settings.threads,
            offload: Some(settings.offload),
        }
    }
}

impl Settings {
    /// A standard setting comes before LLVM's, but a stack is the largest that any asks for.
    fn add_wishes(&self, llvm: &Wishes, device: &mut DeviceControls, task: &mut TaskControls) {
        device.stack_size = device.stack_size.max(llvm.stack.unwrap_or(0));
        let is_open = self.spins.is_none() && self.waiting.is_none();
        device.wait_policy = llvm.wait_policy.filter(|_| is_open).unwrap_or(device.wait_policy);
        task.thread_limit = task.thread_limit.min(llvm.thread_limit.unwrap_or(u32::MAX));
    }

    fn has_lists(&self) -> bool {
        fn is_long<T: Copy>(list: &Option<Levels<T>>) -> bool {
            list.as_ref().is_some_and(|list| list.0.len() > 1)
        }
        is_long(&self.threads) || is_long(&self.binds)
    }

    fn apply_to_device(&self, device: &mut DeviceControls) {
        device.stack_size = self.stack.map_or(device.stack_size, |size| size.0);
        device.wait_policy = match (self.spins, self.waiting) {
            (Some(spins), _) => WaitPolicy::Spins(spins.0),
            (None, Some(Waiting::Active)) => WaitPolicy::Active,
            (None, Some(Waiting::Passive)) => WaitPolicy::Passive,
            (None, None) => device.wait_policy,
        };
        device.cancellation = self.cancellation;
        device.max_task_priority = self.priority.0;
        device.teams = self.teams.map_or(0, |teams| teams.0);
        device.teams_thread_limit = self.teams_limit.map_or(0, |limit| limit.0);
    }

    fn apply_to_task(&self, task: &mut TaskControls) {
        task.threads = self.threads.as_ref().map_or(task.threads, |list| list.0[0].0);
        task.schedule = self.schedule.map_or(task.schedule, |schedule| schedule.0);
        task.dynamic = self.dynamic.unwrap_or(false);
        task.thread_limit = self.thread_limit.map_or(task.thread_limit, |limit| limit.0);
        // With no device to offload to, `mandatory` makes it `omp_invalid_device`.
        let device = if self.offload == Offload::Mandatory { -4 } else { 0 };
        task.default_device = self.device.map_or(device, |device| device.0 as i32);
        task.max_active_levels = match self.levels {
            Some(levels) => levels.0.try_into().unwrap_or(u8::MAX),
            None if self.nested.unwrap_or(self.has_lists()) => u8::MAX,
            None => 1,
        };
    }
}
