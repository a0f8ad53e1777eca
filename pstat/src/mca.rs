//! Modules as components, so that a user can choose among them with `ucs_config::mca::select`.

pub use ucs_config::mca::{Component, SelectError, Selection, select};
use ucs_config::mca::{Descriptor, Named};

use crate::Module;

/// What a component of this framework opens. It lasts for good, so it can be the active module.
pub type Opened = &'static (dyn Module + Sync);

/// A descriptor for a component of your own.
pub const fn descriptor(component: Named) -> Descriptor {
    Descriptor::new(Named::new("keel", 0, 1, 0), Named::new("pstat", 2, 0, 0), component)
}

/// The component `linux`, of priority 20. It declines if `/proc` is not mounted.
#[cfg(all(feature = "libc", target_os = "linux"))]
pub const LINUX: Component<Opened> =
    Component::new(descriptor(Named::new("linux", 1, 0, 0)).priority(20), || {
        static MODULE: crate::linux::Linux = crate::linux::Linux::new();
        MODULE.node().ok().and(Some(&MODULE))
    });
