//! Components, and choosing one.

use core::cmp::Reverse;
use core::fmt;

use super::descriptor::{Descriptor, Version};
use super::selection::{SelectError, Selection};

/// A component that gives a module of type `M` when it is opened.
pub struct Component<M> {
    descriptor: Descriptor,
    open: fn() -> Option<M>,
}

impl<M> Component<M> {
    /// `open` declines by returning `None`. Dropping the module closes the component.
    pub const fn new(descriptor: Descriptor, open: fn() -> Option<M>) -> Self {
        Self { descriptor, open }
    }

    /// What it says of itself.
    pub const fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    /// Opens it, unless it declines or was written for another version of the architecture.
    pub fn open(&self) -> Option<M> {
        self.descriptor.mca_version.is_compatible_with(Version::MCA).then(self.open)?
    }
}

impl<M> Clone for Component<M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M> Copy for Component<M> {}

impl<M> fmt::Debug for Component<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.descriptor.fmt(f)
    }
}

/// Opens the allowed components from the highest priority down, and returns the first that does not
/// decline. Of two with one priority, the earlier is tried first.
///
/// # Errors
///
/// If the selection includes a component that is not there, or all decline.
pub fn select<'s, M>(
    components: &[Component<M>],
    selection: Selection<'s>,
) -> Result<(Descriptor, M), SelectError<'s>> {
    let name = |component: &Component<M>| component.descriptor.component.name;
    let is_missing =
        |wanted: &&str| !components.iter().any(|c| name(c).eq_ignore_ascii_case(wanted));
    if let Some(missing) = selection.names().find(is_missing).filter(|_| !selection.excludes) {
        return Err(SelectError::Missing(missing));
    }
    let allowed = components.iter().enumerate().filter(|(_, c)| selection.allows(name(c)));
    let keys = allowed.map(|(index, component)| (Reverse(component.descriptor.priority), index));
    core::iter::successors(keys.clone().min(), |&last| keys.clone().filter(|&key| key > last).min())
        .find_map(|(_, index)| Some((components[index].descriptor, components[index].open()?)))
        .ok_or(SelectError::NoneOpened)
}
