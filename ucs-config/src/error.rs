//! What can be wrong with a setting.

use core::fmt::{self, Write};

use crate::origin::Origin;
use crate::text::{Escaped, Printer};
use crate::value::ValueError;

/// What is wrong with a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum ErrorKind {
    /// Its text is not a value of the field's type.
    Value(ValueError),
    /// No field has its name.
    Unknown,
    /// The field is deprecated. The value is used, and a strict load does not fail.
    Deprecated,
    /// The source has something that is not a setting, for this reason.
    Malformed(&'static str),
}

/// Writes what a field of a table expects.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Expected(pub(crate) fn(usize, &mut dyn Write) -> fmt::Result, pub(crate) usize);

/// A setting that was not accepted as it stands.
///
/// It displays as one line with the place, the name, the text and what was expected. Control
/// characters are escaped, and a long text is shortened.
#[derive(Clone)]
pub struct Error<'a> {
    pub(crate) kind: ErrorKind,
    pub(crate) name: &'a [u8],
    pub(crate) text: &'a [u8],
    pub(crate) origin: Origin<'a>,
    pub(crate) advice: Advice,
}

/// What would have been right.
#[derive(Clone, Copy)]
pub(crate) enum Advice {
    None,
    Syntax(Expected),
    /// A name `distance` edits away: `kept` bytes of the name as it was written, then a table's
    /// prefix and a field's name.
    Name {
        kept: u32,
        pieces: [&'static str; 2],
        distance: u8,
    },
}

impl<'a> Error<'a> {
    /// What is wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The name, as it was written.
    pub fn name(&self) -> &'a [u8] {
        self.name
    }

    /// The text of the value, or of the whole line if that is malformed.
    pub fn text(&self) -> &'a [u8] {
        self.text
    }

    /// Where it was written.
    pub fn origin(&self) -> Origin<'a> {
        self.origin
    }

    /// The nearest known name, if this one is unknown and one is near.
    pub fn suggestion(&self) -> Option<impl fmt::Display + use<'a>> {
        let Advice::Name { kept, pieces: [prefix, name], .. } = self.advice else { return None };
        let stem = Escaped(self.name.get(..kept as usize)?);
        Some(Printer(move |out: &mut dyn Write| write!(out, "{stem}{prefix}{name}")))
    }
}

impl fmt::Display for Error<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if matches!(self.origin, Origin::File { .. } | Origin::CommandLine | Origin::Default) {
            write!(f, "{}: ", self.origin)?;
        }
        let (name, text) = (Escaped(self.name), Escaped(self.text));
        match self.kind {
            ErrorKind::Value(cause) => write!(f, "{name}=\"{text}\": {cause}"),
            ErrorKind::Unknown => write!(f, "{name} is not a known setting"),
            ErrorKind::Deprecated => write!(f, "{name} is deprecated"),
            ErrorKind::Malformed(cause) => write!(f, "\"{text}\": {cause}"),
        }?;
        match self.advice {
            Advice::None => Ok(()),
            Advice::Syntax(Expected(write, field)) => {
                f.write_str("; expected ")?;
                write(field, f)
            }
            Advice::Name { .. } => {
                self.suggestion().map_or(Ok(()), |name| write!(f, "; did you mean {name}?"))
            }
        }
    }
}

impl fmt::Debug for Error<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Error({self})")
    }
}

impl core::error::Error for Error<'_> {}

#[cfg(feature = "defmt")]
impl defmt::Format for Error<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        let Self { kind, name, text, origin, .. } = self;
        defmt::write!(f, "{}: {=[u8]:a}={=[u8]:a}: {}", origin, name, text, kind);
    }
}
