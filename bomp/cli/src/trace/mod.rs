//! Timelines: from what the runtime records to a file that Perfetto opens, and from that to a report.

mod analysis;
mod chart;
pub(crate) mod convert;
mod dependences;
mod file;
mod names;
pub(crate) mod record;
mod recording;
pub(crate) mod report;
mod slices;
mod symbols;
mod time;
