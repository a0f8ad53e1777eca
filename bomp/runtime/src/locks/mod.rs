//! OpenMP's locks, beyond the backend's plain [`Lock`](bomp_backend::Lock).

mod critical;
mod held;
mod nest;

pub(crate) use critical::CriticalMutexes;
pub(crate) use held::HeldLocks;
pub use nest::{BoxedNestLock, NestLock};
