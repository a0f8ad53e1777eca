//! What a tool is told.

use super::views::{RegionView, TaskView};
use crate::dependences::Dependences;

/// Which end of something an event is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endpoint {
    /// The thread is about to do it.
    Begin,
    /// It has.
    End,
}

/// What a task waits for. But for the last, the thread may run other tasks meanwhile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// A `barrier` directive.
    ExplicitBarrier,
    /// The barrier at the end of a worksharing construct.
    WorkshareBarrier,
    /// The barrier at the end of a region.
    ClosingBarrier,
    /// A barrier whose cause the compiler does not say.
    OtherBarrier,
    /// The other threads' parts of a reduction.
    Reduction,
    /// Its children.
    Taskwait,
    /// The tasks of its group.
    Taskgroup,
    /// The predecessors of an undeferred child.
    Dependences,
    /// An earlier iteration of a doacross loop.
    Iteration,
}

/// A construct that shares out work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are the specification's")]
pub enum Work {
    StaticLoop,
    DynamicLoop,
    GuidedLoop,
    Sections,
    SingleExecutor,
    SingleOther,
    Distribute,
    Taskloop,
}

/// A way of excluding other threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are the specification's")]
pub enum Mutex {
    Lock,
    TestLock,
    NestLock,
    TestNestLock,
    Critical,
    Atomic,
    Ordered,
}

/// What happens to a mutex.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// It has been initialised, with this hint.
    Init(u32),
    /// It is about to be destroyed.
    Destroy,
    /// The task is about to try for it.
    Request,
    /// The task may have to wait for it.
    Blocked,
    /// The task now holds it.
    Acquired,
    /// The task has set a nest lock that it held, or unset one that it still holds.
    Nested(Endpoint),
    /// The task is about to release it.
    Release,
}

/// How the body of an explicit task has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The task is complete.
    Complete,
    /// It is complete, and its group has been cancelled.
    Cancelled,
    /// Its event is still to come.
    Detached,
}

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

/// What can be cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Construct {
    /// The innermost parallel region.
    Region,
    /// The loop or `sections` construct that the thread is in.
    Loop,
    /// The innermost task group.
    Group,
}
