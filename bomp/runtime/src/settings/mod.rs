//! The `OMP_*` settings, and what follows from them.

mod allocator;
mod display;
mod places;
mod values;

use bomp_backend::{Bind, DeviceControls, State, TaskControls, WaitPolicy};
use ucs_config::{Config, Field, source};

use crate::buffer::Buffer;
use crate::console::warn;
use crate::member::Member;
use crate::runtime::Runtime;
use allocator::DefaultAllocator;
use places::{Affinity, Places};
use values::{
    Binding, Display, Format, Levels, Number, Offload, RunSchedule, SpinCount, StackSize, Waiting,
};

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
    /// Whether to show the settings, and if so whether verbosely.
    pub(crate) display_environment: Option<bool>,
    pub(crate) display_affinity: bool,
    /// The first affinity format, until the runtime takes it.
    pub(crate) affinity_format: Option<Buffer<u8>>,
    /// There are places only if threads are bound.
    pub(crate) places: Option<Places>,
    /// Set if a region has more to do than the usual: lists to follow, or threads to place. It is
    /// what each thread does on entering, so that a program with no settings does not link that.
    pub(crate) elaborate: Option<fn(&Member)>,
    threads: Option<Levels<Number<1>>>,
    binds: Option<Levels<Binding>>,
    offload: Option<Offload>,
}

impl Options {
    /// Those of a program with no settings.
    pub(crate) fn plain() -> Self {
        Self { allocator: crate::allocator::DEFAULT_ALLOCATOR, ..Self::default() }
    }

    /// How a team is placed, given the control variable and the clause.
    pub(crate) fn policy(&self, control: Bind, clause: Option<Bind>) -> Bind {
        if control == Bind::False { control } else { clause.unwrap_or(control) }
    }

    /// Moves on in the settings that are lists, for the tasks of a region at `level`.
    pub(crate) fn descend(&self, controls: &mut TaskControls, level: u32) {
        if let Some(threads) = self.threads.as_ref().and_then(|list| list.0.get(level as usize)) {
            controls.threads = threads.0;
        }
        if let Some(bind) = self.binds.as_ref().and_then(|list| list.0.get(level as usize)) {
            controls.bind = bind.policy();
        }
    }
}

impl Runtime {
    /// The number of places.
    pub fn places(&self) -> u32 {
        self.options.places.as_ref().map_or(0, Places::count)
    }

    /// The processors of a place, or none if there is no such place.
    pub fn processors_of(&self, place: u32) -> &[u32] {
        self.options.places.as_ref().and_then(|places| places.get(place)).unwrap_or_default()
    }

    /// Whether `target` regions must not run on the host.
    pub fn must_offload(&self) -> bool {
        self.options.offload == Some(Offload::Mandatory)
    }
}

/// Reads the settings, warns of bad ones, and sets the state's control variables.
#[cold]
pub(crate) fn read(state: &'static State) -> Options {
    let backend = state.backend();
    let complain = |error: ucs_config::Error<'_>| warn(backend, format_args!("ignoring {error}"));
    let Ok(config) = Config::<Settings>::new("").map_err(complain) else {
        return Options::plain();
    };
    let mut config = config.ignore_unknown();
    config.load_lenient(source::command_line(state.settings()), complain);
    config.load_by_name(|name, found| backend.setting(name, found), complain);
    let mut settings = config.into_inner();

    let first_bind = settings.binds.as_ref().map(|list| list.0[0].policy());
    let given = settings.places.take().or(settings.affinity.take().map(|list| list.0));
    let places = match first_bind {
        Some(Bind::False) => None,
        Some(_) => given.or_else(Places::of_processors),
        None => given,
    };
    let bind = if places.is_some() { first_bind.unwrap_or(Bind::True) } else { Bind::False };
    state.control(|device, task| {
        settings.apply_to_device(device);
        settings.apply_to_task(task);
        task.bind = bind;
    });
    Options {
        elaborate: (places.is_some() || settings.display_affinity || settings.has_lists())
            .then_some(Member::take_place),
        cancellation: settings.cancellation,
        max_priority: settings.priority.0,
        // SAFETY: settings are read only while the runtime is being installed.
        allocator: unsafe { settings.allocator.install() },
        require_threads: settings.require_threads,
        display_environment: (settings.display != Display::No)
            .then_some(settings.display == Display::Verbose),
        display_affinity: settings.display_affinity,
        affinity_format: settings.format.map(|format| format.0),
        binds: settings.binds.filter(|_| places.is_some()),
        places,
        threads: settings.threads,
        offload: Some(settings.offload),
    }
}

impl Settings {
    fn has_lists(&self) -> bool {
        fn is_long<T>(list: &Option<Levels<T>>) -> bool {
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
