//! Mutual exclusion.

use super::unwind::Finally;
use crate::constructs::locks;
use crate::install::{attached_thread, current, runtime};

/// Runs `body` while no other thread is in a `critical` construct without a name, in Rust or C.
///
/// It never returns if it is called from within one.
pub fn critical<R>(body: impl FnOnce() -> R) -> R {
    let state = runtime().state();
    let thread = if cfg!(feature = "std") { Some(current().thread()) } else { attached_thread() };
    locks::set(thread, state.critical_lock(), || state, || thread);
    // SAFETY: it has just been set, and is unset once, when `body` has ended.
    let _unset = Finally(|| unsafe { locks::unset(thread, state.critical_lock(), || state) });
    body()
}
