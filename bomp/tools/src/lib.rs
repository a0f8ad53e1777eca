#![doc = include_str!("../README.md")]
#![no_std]

#[macro_use]
mod weak;

// Each module uses only those after it in this order: ompt, sanitizer, timeline, setting, weak.
mod ompt;
mod sanitizer;
mod setting;
mod timeline;

use bomp::__private::events::{Endpoint, Event, ThreadView, Tool};
use bomp::backend::{Backend, State};
pub use timeline::{Drain, flush, format};

/// Has every runtime that is installed from now on look for tools. With `drain`, it records a timeline.
///
/// A runtime that finds none runs at its usual speed.
pub fn enable(backend: &dyn Backend, drain: Option<Drain>) {
    timeline::set_drain(drain);
    __private::offer(backend);
}

/// To be called as the program ends, unless it calls [`bomp::shutdown`]. It finalises an OMPT tool, and
/// drains what is left of the timeline.
pub fn finish() {
    ompt::finalize();
    flush();
}

/// What `bomp-omp` needs. It may change in any release, so that crate pins this one exactly.
#[doc(hidden)]
pub mod __private {
    pub use crate::ompt::{control, finalize, is_wanted as has_ompt_tool};

    /// As [`enable`](crate::enable), but it leaves the drain as it is.
    pub fn offer(backend: &dyn bomp::backend::Backend) {
        bomp::__private::events::offer(backend, crate::find);
    }

    /// Whether a runtime on this backend would find a tool. It allocates nothing.
    pub fn is_wanted(backend: &dyn bomp::backend::Backend) -> bool {
        crate::timeline::is_wanted(backend)
            || crate::sanitizer::is_linked()
            || crate::ompt::is_wanted(backend)
    }
}

fn find(state: &'static State) -> Option<Tool> {
    timeline::prepare(state);
    __private::is_wanted(state.backend()).then_some(dispatch)
}

fn dispatch(thread: Option<&ThreadView>, event: &Event<'_>) {
    if let Event::Thread(Endpoint::Begin) = event {
        ompt::start();
    }
    timeline::handle(thread, event);
    let has_tool = ompt::handle(thread, event);
    if sanitizer::is_linked() {
        // A tool may be a race detector itself, and both would keep their records in the same words.
        sanitizer::handle(thread, event, !has_tool);
    }
}
