//! What a tool is told.

use super::kinds::{Construct, Endpoint, Mutex, Outcome, Step, Wait, Work};
use super::views::{RegionView, TaskView};
use crate::dependences::Dependences;

/// It is raised on the thread that it concerns, and is about that thread's running task.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// The thread's use of the runtime.
    Thread(Endpoint),
    /// A region or a league that the task encounters.
    Region(Endpoint, &'a RegionView),
    /// The running task, which is an implicit or an initial one.
    Implicit(Endpoint),
    /// The task has made a child and written its data. No other thread has seen that.
    Create(&'a TaskView, Option<&'a dyn Dependences>),
    /// The running task is an explicit one, whose body is about to run.
    Start,
    /// Its body has ended. No task that waits for it has been told.
    Stop(Outcome),
    /// A task is complete without having run, as it was cancelled.
    Discard(&'a TaskView),
    /// A task's event is fulfilled, on a thread that may have no view. It is `true` if the body has ended.
    Fulfil(&'a TaskView, bool),
    /// A wait.
    Wait(Endpoint, Wait),
    /// A task group, with an address that it alone has.
    Group(Endpoint, usize),
    /// A construct that shares out work, with its iterations and its address in the program.
    Work(Endpoint, Work, u64, usize),
    /// The task takes some of that work: the first iteration's value, and how many there are.
    Chunk(Work, u64, u64),
    /// The block of a `masked` construct.
    Masked(Endpoint),
    /// The combining of a reduction's copies.
    Reduction(Endpoint),
    /// A step with the mutex that has this address.
    Mutex(Mutex, Step, usize),
    /// An iteration of a doacross loop is about to be posted, or has been waited for.
    Iteration {
        /// Whether it is posted.
        is_source: bool,
        /// How many loops the nest has.
        depth: usize,
        /// Its index in each.
        indices: &'a dyn Fn(usize) -> u64,
    },
    /// The task cancels a construct, or finds that another has.
    Cancel {
        /// What is cancelled.
        construct: Construct,
        /// Whether this task did it.
        is_activated: bool,
    },
    /// A `flush` directive.
    Flush,
    /// An `error` directive, whether it is fatal, and its message.
    Error(bool, &'a [u8]),
    /// What the task has done comes before any later `Acquire` of this address. No other event implies it.
    Release(usize),
    /// See `Release`.
    Acquire(usize),
    /// The runtime calls the C library on memory that it orders by itself. The thread may have no view.
    Internal(Endpoint),
    /// The thread sleeps in the kernel.
    Sleep(Endpoint),
    /// The thread, which may have no view, is the only one in the child of a `fork`.
    Forked,
    /// The runtime is being shut down, and its workers have ended. The thread has no view.
    Shutdown,
}
