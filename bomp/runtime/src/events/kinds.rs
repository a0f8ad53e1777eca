//! The kinds of things that events are about.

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
