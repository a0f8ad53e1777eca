use core::fmt;

use crate::ErrorClass;

/// `?` for a `const fn`.
macro_rules! attempt {
    ($result:expr) => {
        match $result {
            Ok(value) => value,
            Err(error) => return Err(error),
        }
    };
}

/// A value that a status cannot hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// The count has more than 63 bits, or more than a `size_t` in Open MPI's layout.
    CountTooLarge,
    /// This rank or tag does not fit an `int`.
    NumberTooLarge(u32),
    /// This source or tag means nothing in its own library, but would in the other.
    FalseSentinel(i32),
    /// This error code is of no class that MPI defines.
    UnknownCode(i32),
    /// The library has no code for this class.
    NoSuchClass(ErrorClass),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CountTooLarge => f.write_str("the count is too large for the status"),
            Self::NumberTooLarge(number) => {
                write!(f, "the rank or tag {number} does not fit an int")
            }
            Self::FalseSentinel(raw) => {
                write!(f, "the source or tag {raw} would become a special value")
            }
            Self::UnknownCode(code) => write!(f, "the error code {code} is of no known class"),
            Self::NoSuchClass(class) => write!(f, "the library has no error class {class:?}"),
        }
    }
}

impl core::error::Error for Error {}
