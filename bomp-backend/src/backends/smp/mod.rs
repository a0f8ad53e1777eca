//! The backend for cores with no operating system.
//!
//! The kernel says which core is running, and how to halt and wake one; this module supplies the
//! threads. Each stays on the core that it starts on, which is the one that has the fewest.
//!
//! Threads that share a core switch where they would wait. A port that has a timer adds time slicing,
//! with [`Cores::set_preemptible`], [`Cores::start_slice`] and [`Smp::preempt`]. **Without that, a thread
//! that spins in the program's own code never yields**, so a loop that polls a variable hangs if the
//! thread that would set it is on the same core.

mod backend;
mod cores;
mod scheduler;

pub use backend::Smp;
pub use cores::Cores;
