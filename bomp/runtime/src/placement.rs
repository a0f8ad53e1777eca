//! Binding the members of a team to places.

use core::ops::Range;

use bomp_backend::{Backend, Bind, TaskControls};

use crate::member::Member;
use crate::sync::Cell;
use crate::topology::{Binding, Partition};

#[derive(Default)]
pub(crate) struct Placement {
    /// None in an initial task, which has all places.
    partition: Cell<Option<Partition>>,
    /// In a base member: where the thread is bound, and what `OMP_DISPLAY_AFFINITY` last showed.
    pub(crate) binding: Binding,
    shown: Cell<Option<(u32, u32, Option<u32>)>>,
}

impl Placement {
    /// Begins afresh, on a worker that has just started.
    pub(crate) fn start(&self, backend: &dyn Backend) {
        self.binding.start(backend);
        self.shown.set(None);
    }

    pub(crate) fn inherit(&self, outer: &Self) {
        self.partition.set(outer.partition.get());
    }
}

/// What a region does beyond the usual when there are places, lists of settings or affinity to show.
/// It is reached through pointers, so that a program which reads no settings does not link it.
#[derive(Clone, Copy)]
pub(crate) struct RegionSettings {
    /// Adapts the controls for a new team, given its `proc_bind` clause, and returns its policy.
    pub(crate) before_fork: fn(&Member, &mut TaskControls, Option<Bind>) -> Bind,
    /// Called by each thread as it enters the region.
    pub(crate) on_entry: fn(&Member),
}

impl RegionSettings {
    pub(crate) const ALL: Self =
        Self { before_fork: Member::plan_team, on_entry: Member::take_place };
}

impl Member {
    fn place_partition(&self) -> Option<Partition> {
        let count = self.runtime().options.places.as_ref()?.count();
        let whole =
            || Partition::whole(self.base.get().placement.binding.place().unwrap_or(0), count);
        Some(self.placement.partition.get().unwrap_or_else(whole))
    }

    /// The place that the thread is bound to. If there are places and it has none, it takes one now.
    pub fn place(&self) -> Option<u32> {
        let base = self.base.get();
        let binding = &base.placement.binding;
        if let Some(places) =
            self.runtime().options.places.as_ref().filter(|_| binding.place().is_none())
        {
            binding.bind_first(self.state.backend(), places.iter());
        }
        binding.place()
    }

    /// The places that the teams which it starts may use.
    pub fn partition(&self) -> Range<u32> {
        self.place_partition().map_or(0..0, Partition::places)
    }

    /// `omp_get_num_procs`: the processors that the thread may use now, or could if it were unbound.
    pub fn processors(&self) -> u32 {
        let mut count = 0;
        if self.runtime().options.places.is_none() {
            self.state.backend().affinity(&mut |_| count += 1);
        }
        if count == 0 { self.state.processors() } else { count }
    }

    fn plan_team(&self, controls: &mut TaskControls, clause: Option<Bind>) -> Bind {
        // The workers find their places from this thread's.
        self.place();
        self.runtime().options.descend(controls, clause, self.position().level.saturating_add(1))
    }

    /// Goes to the thread's place in a region that it is entering.
    #[cold]
    fn take_place(&self) {
        let (base, runtime) = (self.base.get(), self.runtime());
        if let Some(outer) = self.team.outer.get().and_then(|outer| outer.place_partition()) {
            let partition = outer.of_thread(self.team.bind.get(), self.index, self.size());
            self.placement.partition.set(Some(partition));
            let place = partition.place();
            base.placement.binding.bind(self.state.backend(), place, runtime.processors_of(place));
        }
        if runtime.options.display_affinity && self.size() > 1 {
            let now = Some((self.position().level, self.size(), self.place()));
            if base.placement.shown.replace(now) != now {
                self.display_affinity(&[]);
            }
        }
    }
}
