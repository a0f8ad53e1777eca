//! Memory: OpenMP's allocators, and the runtime's own containers.

mod allocator;
mod buffer;
mod map;
mod registry;
mod retry;

pub(crate) use allocator::Allocator;
pub use allocator::{AllocatorTrait, Allocators, DEFAULT_ALLOCATOR, PinnedHeap};
pub(crate) use buffer::{Buffer, Full};
pub(crate) use map::{Map, NodeAllocator};
pub use registry::Registry;
pub use retry::or_abort;
