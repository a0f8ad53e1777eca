//! OpenMP's locks, beyond the backend's plain [`Lock`](bomp_backend::Lock).

mod held;
mod nest;

pub(crate) use held::HeldLocks;
pub use nest::{BoxedNestLock, NestLock};
