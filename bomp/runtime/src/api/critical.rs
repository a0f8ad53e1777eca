//! Mutual exclusion.

use super::unwind::Finally;
use crate::constructs::locks;
use crate::install::{attached_thread, current, runtime};

/// Runs `body` while no other thread is in a `critical` construct without a name, in Rust or C.
///
/// It never returns if it is called from within one.
pub fn critical<R>(body: impl FnOnce() -> R) -> R {
    let (runtime, lock) = (runtime(), runtime().state().critical_lock());
    let thread = if cfg!(feature = "std") { Some(current().thread()) } else { attached_thread() };
    locks::enter_critical(thread, lock, runtime);
    // SAFETY: it has just been entered, and is left once, when `body` has ended.
    let _unset = Finally(|| unsafe { locks::leave_critical(thread, lock, runtime) });
    body()
}
