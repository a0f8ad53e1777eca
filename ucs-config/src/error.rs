//! What can be wrong with a value, and with a setting.

use core::fmt::{self, Write};

use crate::Origin;
use crate::value::Printer;

/// How much of a user's text a message shows, in characters.
const SHOWN: usize = 120;

/// Why a text is not a value of some type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum ValueError {
    /// It is not in the type's syntax.
    Syntax,
    /// The number does not fit.
    Range,
    /// The list has more than this many items.
    TooMany(usize),
    /// The text, or a name in it, has more than this many bytes.
    TooLong(usize),
    /// Another cause, in words.
    Other(&'static str),
}

impl fmt::Display for ValueError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Syntax => f.write_str("not understood"),
            Self::Range => f.write_str("out of range"),
            Self::TooMany(most) => write!(f, "more than {most} items"),
            Self::TooLong(most) => write!(f, "longer than {most} bytes"),
            Self::Other(cause) => f.write_str(cause),
        }
    }
}

impl core::error::Error for ValueError {}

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
    /// So many bytes of the name as it was written, then a table's prefix and a field's name.
    Name(u32, [&'static str; 2]),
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
        let Advice::Name(kept, [prefix, name]) = self.advice else { return None };
        let stem = Escaped(self.name.get(..kept as usize)?);
        Some(Printer(move |out: &mut dyn Write| write!(out, "{stem}{prefix}{name}")))
    }
}

/// A user's bytes, made safe for a terminal.
pub(crate) struct Escaped<'a>(pub(crate) &'a [u8]);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for &byte in self.0.iter().take(SHOWN) {
            match byte {
                b' '..=b'~' => f.write_char(byte.into())?,
                _ => write!(f, "\\x{byte:02x}")?,
            }
        }
        f.write_str(if self.0.len() > SHOWN { "..." } else { "" })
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
            Advice::Name(..) => {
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
