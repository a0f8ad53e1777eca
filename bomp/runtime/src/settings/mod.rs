//! The `OMP_*` settings, and what follows from them.

mod allocator;
mod display;
mod options;
mod places;
mod values;

pub(crate) use display::display;
pub(crate) use options::Options;
