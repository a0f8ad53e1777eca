//! The one place where a tool can learn what the constructs do.
//!
//! Without feature `events`, nothing of it is compiled in. With it and no tool attached, an event costs
//! one load and a branch.

/// Something that a thread begins or ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activity {
    /// A parallel region, on the thread that encounters it.
    Parallel,
    /// A wait in a barrier.
    Barrier,
    /// A worksharing loop or `sections` construct.
    Loop,
    /// A wait for child tasks.
    Taskwait,
    /// A task group.
    Taskgroup,
    /// Holding a lock or a `critical` section.
    Exclusion,
}

/// What a tool is told, on the thread that it concerns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// The thread is about to begin it.
    Begin(Activity),
    /// The thread has ended it.
    End(Activity),
    /// The thread is about to make an explicit task.
    TaskCreate,
}

#[cfg(feature = "events")]
static TOOL: bomp_backend::__private::Once<fn(Event)> = bomp_backend::__private::Once::new();

/// Has `tool` told of all events from now on, unless another was attached first.
#[cfg(feature = "events")]
pub fn attach(backend: &dyn bomp_backend::Backend, tool: fn(Event)) {
    TOOL.get_or_init(backend, || tool);
}

#[inline(always)]
pub(crate) fn raise(event: Event) {
    #[cfg(feature = "events")]
    if let Some(tool) = TOOL.get() {
        tool(event);
    }
    let _ = event;
}

/// Raises the two events of an activity around it.
#[inline(always)]
pub(crate) fn during<R>(activity: Activity, run: impl FnOnce() -> R) -> R {
    raise(Event::Begin(activity));
    let result = run();
    raise(Event::End(activity));
    result
}
