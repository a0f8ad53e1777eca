//! The one source of what tools learn: timelines, OMPT and race detectors.
//!
//! Whether a runtime is *observed* is settled as it is installed. Without feature `events` it never is, and
//! nothing of this is compiled in. With it and no tool, a construct pays one load and a branch.

mod event;
mod kinds;
mod raise;
mod switch;
mod views;

pub use event::Event;
pub use kinds::{Construct, Endpoint, Mutex, Outcome, Step, Wait, Work};
pub use switch::{IS_OBSERVED, Needs, Tool, expect_no_tool, is_observed, need, needs, offer};
pub(crate) use switch::{attach, detach, internally, tell};
pub(crate) use views::Optional;
pub use views::{Caller, RegionKind, RegionView, TaskView, ThreadView, Traits};
