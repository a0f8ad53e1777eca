//! Which components a user allows.

use core::fmt;

use crate::text::Escaped;

/// The components that a user allows: `a,b`, or `^a,b` for all but those, or nothing for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Selection<'a> {
    names: &'a str,
    pub(super) excludes: bool,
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

    pub(super) fn names(self) -> impl Iterator<Item = &'a str> {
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
    /// The list is not valid UTF-8.
    NotText,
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
            Self::NotText => f.write_str("a list of components is not valid UTF-8"),
            Self::NoneOpened => f.write_str("no component that is allowed can be used here"),
        }
    }
}

impl core::error::Error for SelectError<'_> {}
