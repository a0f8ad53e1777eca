//! What can be wrong with a value.

use core::fmt;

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
