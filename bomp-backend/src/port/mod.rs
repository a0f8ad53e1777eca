//! What a kernel gives: the `Backend` trait, its C table, its configuration and the contract check.

mod backend;
mod check;
mod config;
mod controls;
mod table;
mod text;

pub(crate) use backend::stack_address;
pub use backend::{
    Backend, Entry, Fact, Futex, Gang, Hooks, Kind, Mutexes, Park, Processor, Refusal, Sleep,
    TeamEntry, TeamId, Teams, ThreadId, trap,
};
pub use check::{Violation, check};
pub use config::Config;
pub use controls::{
    Bind, DeviceControls, MAX_TEAM, Position, Schedule, ScheduleKind, TaskControls, WaitPolicy,
};
pub use table::{Table, TableError};
pub use text::Text;
