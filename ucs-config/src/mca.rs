//! Components in the manner of Open MPI's Modular Component Architecture: how they are named, and
//! how one is chosen.
//!
//! ```
//! use ucs_config::mca::{Component, Descriptor, Named, Selection, select};
//!
//! const TIMER: Descriptor = Descriptor::new(
//!     Named::new("opal", 4, 1, 0),
//!     Named::new("timer", 2, 0, 0),
//!     Named::new("", 0, 0, 0),
//! );
//! let components = [
//!     Component::new(TIMER.component(Named::new("tsc", 1, 0, 0)).priority(90), || None),
//!     Component::new(TIMER.component(Named::new("hpet", 1, 0, 0)).priority(50), || Some(14)),
//!     Component::new(TIMER.component(Named::new("pit", 1, 0, 0)).priority(10), || Some(1)),
//! ];
//!
//! // The best one declines, so the next is taken.
//! let (chosen, megahertz) = select(&components, Selection::ALL)?;
//! assert_eq!((chosen.component.name, megahertz), ("hpet", 14));
//! assert_eq!(select(&components, Selection::parse("^hpet")?)?.1, 1);
//! assert!(select(&components, Selection::parse("rtc")?).is_err());
//! # Ok::<(), ucs_config::mca::SelectError<'static>>(())
//! ```

use core::cmp::Reverse;
use core::fmt;

use crate::error::Escaped;
use crate::{Config, Error, Table};

/// A version number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Version {
    /// The first part.
    pub major: u16,
    /// The second.
    pub minor: u16,
    /// The third.
    pub release: u16,
}

impl Version {
    /// The version of the architecture that this crate has.
    pub const MCA: Self = Self { major: 2, minor: 1, release: 0 };

    /// Whether the first two parts are the same.
    pub const fn is_compatible_with(self, other: Self) -> bool {
        self.major == other.major && self.minor == other.minor
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.release)
    }
}

/// A project, a framework or a component.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Named {
    /// Its name.
    pub name: &'static str,
    /// Its version.
    pub version: Version,
}

impl Named {
    /// Gathers a name and a version.
    pub const fn new(name: &'static str, major: u16, minor: u16, release: u16) -> Self {
        Self { name, version: Version { major, minor, release } }
    }
}

/// What a component says of itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Descriptor {
    /// The version of the architecture that it was written for.
    pub mca_version: Version,
    /// The project that its framework belongs to.
    pub project: Named,
    /// The interface that it implements.
    pub framework: Named,
    /// The component itself.
    pub component: Named,
    /// Whether a process that uses it can be checkpointed.
    pub is_checkpoint_ready: bool,
    /// Higher is preferred.
    pub priority: i32,
}

impl Descriptor {
    /// A component for [`Version::MCA`], of priority zero, that is not ready for checkpoints.
    pub const fn new(project: Named, framework: Named, component: Named) -> Self {
        let mca_version = Version::MCA;
        Self { mca_version, project, framework, component, is_checkpoint_ready: false, priority: 0 }
    }

    /// Another component of the same framework.
    #[must_use]
    pub const fn component(self, component: Named) -> Self {
        Self { component, ..self }
    }

    /// The same, with this priority.
    #[must_use]
    pub const fn priority(self, priority: i32) -> Self {
        Self { priority, ..self }
    }

    /// The same, ready for checkpoints.
    #[must_use]
    pub const fn checkpoint_ready(self) -> Self {
        Self { is_checkpoint_ready: true, ..self }
    }

    /// The component's parameters. After `prefix`, such as `OMPI_MCA_`, each answers to
    /// `framework_component_name`, and to `project_framework_component_name`, which wins.
    ///
    /// # Errors
    ///
    /// As for [`Config::new`].
    pub fn parameters<'a, T: Table>(
        &self,
        prefix: &'a str,
    ) -> Result<Config<'a, T>, Error<'static>> {
        let (framework, component) = (self.framework.name, self.component.name);
        Config::with_stems(
            ["", prefix, "", framework, "_", component, "_"],
            Some([prefix, self.project.name, "_", framework, "_", component, "_"]),
        )
    }
}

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

/// The components that a user allows: `a,b`, or `^a,b` for all but those, or nothing for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Selection<'a> {
    names: &'a str,
    excludes: bool,
}

impl<'a> Selection<'a> {
    /// Every component.
    pub const ALL: Self = Self { names: "", excludes: true };

    /// Reads a list. Letter case and spaces do not matter.
    ///
    /// # Errors
    ///
    /// If it both includes and excludes.
    pub fn parse(text: &'a str) -> Result<Self, SelectError<'a>> {
        let mut selection = Self { names: text, excludes: text.trim_start().starts_with('^') };
        if !selection.excludes && text.contains('^') {
            return Err(SelectError::Mixed);
        }
        selection.excludes |= selection.names().next().is_none();
        Ok(selection)
    }

    fn names(self) -> impl Iterator<Item = &'a str> {
        let names = self.names.split(',').map(|name| name.trim().trim_start_matches('^').trim());
        names.filter(|name| !name.is_empty())
    }

    /// Whether it allows the component with this name.
    pub fn allows(self, name: &str) -> bool {
        self.names().any(|listed| listed.eq_ignore_ascii_case(name)) != self.excludes
    }
}

/// Why no component was chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum SelectError<'a> {
    /// The list has a `^` that is not at its start.
    Mixed,
    /// The list includes this name, which no component has.
    Missing(&'a str),
    /// Every component that is allowed declined.
    NoneOpened,
}

impl fmt::Display for SelectError<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mixed => f.write_str("a list of components cannot both include and exclude"),
            Self::Missing(name) => {
                write!(f, "there is no component \"{}\"", Escaped(name.as_bytes()))
            }
            Self::NoneOpened => f.write_str("no component that is allowed can be used here"),
        }
    }
}

impl core::error::Error for SelectError<'_> {}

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
