//! Binding the members of a team to places.

use bomp_backend::{Bind, TaskControls};

use super::describe::display_affinity;
use super::places::{partition, place};
use super::team::{Member, Placement};

pub(crate) static PLACEMENT: Placement = Placement { before_fork, on_entry };

fn before_fork(outer: &Member, controls: &mut TaskControls, clause: Option<Bind>) -> Bind {
    // The workers find their places from this thread's.
    place(outer);
    outer.runtime().options.descend(controls, clause, outer.position().level.saturating_add(1))
}

/// Goes to the thread's place in a region that it is entering.
#[cold]
fn on_entry(member: &Member) {
    let (thread, runtime, region) = (member.thread(), member.runtime(), &member.team.region);
    if let Some(outer) = region.outer.get().and_then(partition) {
        let own = outer.of_thread(region.bind.get(), member.index(), member.size());
        member.partition.set(Some(own));
        thread.binding.bind(
            runtime.state.backend(),
            own.place(),
            runtime.processors_of(own.place()),
        );
    }
    if runtime.options.display_affinity {
        let own_way = runtime.affinity_display.get();
        if member.size() == 1 && own_way.is_none() {
            return;
        }
        let now =
            Some((member.position().level as u16, member.size(), region.bind.get(), place(member)));
        if thread.shown.replace(now) != now {
            own_way.map_or_else(|| display_affinity(member, &[]), |display| display());
        }
    }
}
