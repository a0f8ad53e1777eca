//! One setting of a source.

use crate::origin::Origin;

/// One setting as a source has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Entry<'a> {
    pub(crate) name: &'a [u8],
    pub(crate) text: &'a [u8],
    pub(crate) origin: Origin<'a>,
    /// Why it is no setting at all.
    pub(crate) fault: Option<&'static str>,
    pub(crate) role: Role,
}

/// What a source knows of a setting beyond its origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(not(feature = "std"), expect(dead_code, reason = "only a system has the others"))]
pub(crate) enum Role {
    Plain,
    /// It says where files are, so it is no mistake if no table has it.
    SearchPath,
    /// It is from one of Open MPI's tune files, which beat the other files.
    Tune,
    /// It is from Open MPI's override file, which beats every source.
    Override,
}

impl<'a> Entry<'a> {
    /// A setting, for a source of your own.
    pub const fn new(name: &'a [u8], text: &'a [u8], origin: Origin<'a>) -> Self {
        Self { name, text, origin, fault: None, role: Role::Plain }
    }

    /// Where it was written.
    pub const fn origin(&self) -> Origin<'a> {
        self.origin
    }

    /// Its name.
    pub const fn name(&self) -> &'a [u8] {
        self.name
    }

    /// The text of its value, or `None` if the source is malformed here.
    pub const fn text(&self) -> Option<&'a [u8]> {
        if self.fault.is_none() { Some(self.text) } else { None }
    }

    pub(crate) fn malformed(
        name: &'a [u8],
        text: &'a [u8],
        origin: Origin<'a>,
        cause: &'static str,
    ) -> Self {
        Self { name, text, origin, fault: Some(cause), role: Role::Plain }
    }
}

/// Names and values that the program has at hand.
pub fn pairs<'a>(pairs: &[(&'a str, &'a str)]) -> impl Iterator<Item = Entry<'a>> + Clone {
    pairs.iter().map(|(name, text)| Entry::new(name.as_bytes(), text.as_bytes(), Origin::Program))
}
