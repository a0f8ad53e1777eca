use core::fmt;

/// Why a query has no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// There is no such process, or no longer. A zombie is not gone until it is reaped.
    Gone,
    /// The process exists, but the caller may not see what it asked for.
    NotPermitted,
    /// The system's answer is not in the format it documents.
    Malformed(Malformed),
    /// The system has no such statistics: `/proc` is not mounted, for instance.
    Unsupported,
    /// Any other failure of the operating system, with its error number.
    Os(i32),
}

impl Error {
    /// In a list, it is no failure that an entry has ended or is hidden.
    pub(crate) fn unless_unseen(self) -> Result<(), Self> {
        if matches!(self, Self::Gone | Self::NotPermitted) { Ok(()) } else { Err(self) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gone => f.write_str("no such process"),
            Self::NotPermitted => f.write_str("not permitted"),
            Self::Malformed(cause) => cause.fmt(f),
            Self::Unsupported => f.write_str("this system does not provide the statistics"),
            Self::Os(number) => write!(f, "operating system error {number}"),
        }
    }
}

impl core::error::Error for Error {}

impl From<Malformed> for Error {
    fn from(cause: Malformed) -> Self {
        Self::Malformed(cause)
    }
}

/// A field that is missing, is not a number, or does not fit its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Malformed {
    file: &'static str,
    field: &'static str,
}

impl Malformed {
    /// Blames `field` of `file`.
    pub const fn new(file: &'static str, field: &'static str) -> Self {
        Self { file, field }
    }

    /// The file's name, such as `stat`.
    pub const fn file(&self) -> &'static str {
        self.file
    }

    /// The field's name, such as `utime`.
    pub const fn field(&self) -> &'static str {
        self.field
    }
}

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "malformed `{}` in `{}`", self.field, self.file)
    }
}

impl core::error::Error for Malformed {}
