//! Teams and their regions: how the barrier, tasking and worksharing are put together.

mod cancellation;
mod describe;
mod fork;
mod gather;
mod initial;
mod league;
pub(crate) mod league_views;
mod observe;
mod placement;
mod places;
mod reuse;
mod synchronise;
mod team;

pub use describe::{capture_affinity, display_affinity};
pub use fork::Region;
pub(crate) use fork::{are_workers_done, begin_loop, begin_sections, fork, join};
pub(crate) use gather::gather;
pub use initial::end_threads;
pub(crate) use initial::{InitialThreads, end_initial_task, run_initial};
pub use league::League;
pub(crate) use placement::PLACEMENT;
pub(crate) use places::{partition, place};
pub(crate) use reuse::end_idle_teams;
pub(crate) use synchronise::{barrier, cancel_region};
pub use team::{FirstLoop, Member, ThreadRecord};
