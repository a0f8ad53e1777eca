//! How a component is named.

use core::fmt;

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
}
