//! Worksharing: loops, `sections` and `single`.
//!
//! Every member works out a construct's [`plan`] for itself. All that the members share is one of the
//! [`slots`], which is zero when the first of them comes to it, so none has to set a construct up for
//! the rest. A construct that needs more hangs [`shared_memory`] on its slot.

mod doacross;
mod dynamic;
mod lanes;
mod loops;
mod ordered;
mod plan;
mod posts;
mod shared_memory;
mod single;
mod slots;
mod state;

pub(crate) use lanes::{Lanes, divide};
pub use plan::{Chunk, Loop, Order, Space};
pub use posts::Posts;
pub use shared_memory::SharedMemory;
pub(crate) use slots::FirstSlots;
pub(crate) use state::{TeamWorksharing, Worksharing};
