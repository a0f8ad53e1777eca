//! Attaching a tool, and asking whether there is one.

use bomp_backend::__private::Once;
use bomp_backend::__private::sync::{Relaxed, StaticU32};
use bomp_backend::{Backend, State};

use super::event::Event;
use super::kinds::Endpoint;
use super::views::ThreadView;

/// It is given every event, with the calling thread's view if that has one.
pub type Tool = fn(Option<&ThreadView>, &Event<'_>);

bitflags::bitflags! {
    /// What a tool may need that changes how a program runs.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Needs: u32 {
        /// An event for every chunk, so that none is claimed ahead.
        const CHUNKS = 2;
        /// Memory for each task that is fresh from the heap.
        const FRESH_TASKS = 4;
        /// Tasks from LLVM's compilers begin where tools are used to seeing them do so on LLVM's runtime.
        const EAGER_TASKS = 8;
    }
}

/// No runtime is installed.
const UNDECIDED: u32 = 1 << 31;

/// Zero if the installed runtime is not observed. Otherwise it has the tool's [`Needs`] too. Entry points
/// in assembly read it. It guards no data.
pub static IS_OBSERVED: StaticU32 = StaticU32::new(UNDECIDED);
static FINDER: Once<fn(&'static State) -> Option<Tool>> = Once::new();
static TOOL: Once<Tool> = Once::new();

/// Whether the runtime has a tool. Until it is installed, whether it may get one.
#[inline(always)]
pub fn is_observed() -> bool {
    cfg!(feature = "events") && IS_OBSERVED.load(Relaxed) != 0
}

/// Whether the tool has this need.
#[inline(always)]
pub fn needs(need: Needs) -> bool {
    cfg!(feature = "events") && IS_OBSERVED.load(Relaxed) & need.bits() != 0
}

/// Has [`is_observed`] be false, unless a runtime has been installed with a tool or is later.
pub fn expect_no_tool() {
    let _ = IS_OBSERVED.compare_exchange(UNDECIDED, 0, Relaxed, Relaxed);
}

/// For a tool: adds to its needs.
pub fn need(more: Needs) {
    IS_OBSERVED.fetch_or(more.bits(), Relaxed);
}

/// Has each runtime that is installed from now on ask `find` for its tool. `find` must not use the runtime.
pub fn offer(backend: &dyn Backend, find: fn(&'static State) -> Option<Tool>) {
    FINDER.get_or_init(backend, || find);
}

/// To be called as a runtime is installed, before any thread can use it.
#[inline(always)]
pub(crate) fn attach(state: &'static State) {
    if cfg!(feature = "events") {
        let tool = FINDER.get().and_then(|find| find(state));
        IS_OBSERVED.store(tool.is_some().into(), Relaxed);
        tool.inspect(|&tool| _ = TOOL.get_or_init(state.backend(), || tool));
    }
}

/// # Safety
///
/// The runtime is being shut down, and no other thread uses it.
#[inline(always)]
pub(crate) unsafe fn detach() {
    if cfg!(feature = "events") {
        tell(None, &Event::Shutdown);
        IS_OBSERVED.store(UNDECIDED, Relaxed);
        // SAFETY: no other thread raises an event, and this one is in none.
        unsafe { TOOL.clear() };
    }
}

#[inline(never)]
pub(crate) fn tell(thread: Option<&ThreadView>, event: &Event<'_>) {
    TOOL.get().inspect(|tool| tool(thread, event));
}

/// Runs code that prepares memory for other threads, and that may call the C library to do so.
#[inline(always)]
pub(crate) fn internally<R>(run: impl FnOnce() -> R) -> R {
    is_observed().then(|| tell(None, &Event::Internal(Endpoint::Begin)));
    let result = run();
    is_observed().then(|| tell(None, &Event::Internal(Endpoint::End)));
    result
}
