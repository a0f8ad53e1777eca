//! Strings and paths. Each takes any text, with its spaces.

use core::fmt::{self, Write};

use super::error::ValueError;
use super::mca::with_home;
use super::traits::Value;

/// The name of a device, a transport or the like.
pub type Name = heapless::String<64>;

/// Any text of up to `N` bytes, with its spaces.
impl<const N: usize> Value for heapless::String<N> {
    const IS_TEXT: bool = true;

    fn parse(text: &str) -> Result<Self, ValueError> {
        Self::try_from(text).map_err(|_| ValueError::TooLong(N))
    }

    fn parse_mca(text: &str, home: Option<&str>) -> Result<Self, ValueError> {
        let mut string = Self::new();
        let pushed = with_home(text, home).try_for_each(|piece| string.push_str(piece));
        pushed.map(|()| string).map_err(|_| ValueError::TooLong(N))
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        out.write_str(self)
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        out.write_str("string")
    }
}

macro_rules! allocated {
    ($($feature:literal: $type:ty, $syntax:literal, $display:expr;)*) => {$(
        /// Any text, with its spaces.
        #[cfg(feature = $feature)]
        impl Value for $type {
            const IS_TEXT: bool = true;

            fn parse(text: &str) -> Result<Self, ValueError> {
                Ok(text.into())
            }

            fn parse_mca(text: &str, home: Option<&str>) -> Result<Self, ValueError> {
                Ok(with_home(text, home).collect::<alloc::string::String>().into())
            }

            fn print(&self, out: &mut dyn Write) -> fmt::Result {
                write!(out, "{}", $display(self))
            }

            fn syntax(out: &mut dyn Write) -> fmt::Result {
                out.write_str($syntax)
            }
        }
    )*};
}

allocated! {
    "alloc": alloc::string::String, "string", core::convert::identity;
    "std": std::ffi::OsString, "string", std::ffi::OsStr::display;
    "std": std::path::PathBuf, "path", std::path::Path::display;
}
