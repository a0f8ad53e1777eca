//! The machine's counters as components, so that a user can choose among them.
//!
//! ```
//! # #[cfg(feature = "std")] {
//! use timer::Counter;
//! use timer::mca::{COMPONENTS, Selection, select};
//!
//! let (_, clock) = select(COMPONENTS, Selection::parse("^tsc,cntvct,time,timebase")?)?;
//! assert_eq!(clock.counter().name(), "monotonic");
//! # }
//! # Ok::<(), timer::mca::SelectError<'static>>(())
//! ```

use ucs_config::mca::{Component, Descriptor, Named};
pub use ucs_config::mca::{SelectError, Selection, select};

use crate::Clock;
use crate::counter::detected::{NATIVE, SYSTEM};

/// A descriptor for a timer component of your own.
pub const fn descriptor(component: Named) -> Descriptor {
    Descriptor::new(Named::new("keel", 0, 1, 0), Named::new("timer", 2, 0, 0), component)
}

/// The processor's counter, of priority 50, and the system's, of priority 10.
///
/// They are named `tsc`, `cntvct`, `time` or `timebase`, and `monotonic` or `aix`. Only the system's
/// is ready for checkpoints, as a process may be restarted on a processor with another rate.
pub static COMPONENTS: &[Component<Clock>] = &[
    Component::new(descriptor(Named::new(NATIVE, 1, 0, 0)).priority(50), || {
        Clock::of_processor().ok()
    }),
    Component::new(descriptor(Named::new(SYSTEM, 1, 0, 0)).priority(10).checkpoint_ready(), || {
        Clock::of_system().ok()
    }),
];
