//! OpenMP's constructs and routines, as plain functions. Every front end calls these.
//!
//! Each takes the calling thread's active [`Member`](crate::region::Member). They know no compiler's
//! structures, and they raise a tool's events, but for those of a thread's or a task's own life.

pub mod cancel;
pub mod locks;
pub mod loops;
pub mod observe;
pub mod parallel;
pub mod reduction;
pub mod routines;
pub mod task;
pub mod teams;
pub(crate) mod warm_up;
