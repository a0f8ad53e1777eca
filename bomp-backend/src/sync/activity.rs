//! Tells a runtime's tool of what only this crate sees. Without feature `events`, nothing of it is compiled in.

use super::once::Once;
use crate::Backend;

/// Something that the calling thread does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// It sleeps in the kernel.
    Sleep,
    /// It allocates or frees.
    Heap,
}

static OBSERVER: Once<fn(Activity, bool)> = Once::new();

/// Has `observer` called from now on, with true as each activity begins and false as it ends.
pub fn observe(backend: &dyn Backend, observer: fn(Activity, bool)) {
    OBSERVER.get_or_init(backend, || observer);
}

#[inline(always)]
pub(crate) fn during<R>(activity: Activity, run: impl FnOnce() -> R) -> R {
    let observer = if cfg!(feature = "events") { OBSERVER.get() } else { None };
    observer.inspect(|observer| observer(activity, true));
    let result = run();
    observer.inspect(|observer| observer(activity, false));
    result
}
