//! What makes a type a value.

use core::fmt::{self, Write};

use super::error::ValueError;
use super::mca;
use super::scan::is_any;
use crate::text::Printer;

/// A type that can be read from a setting's text, and written back.
///
/// ```
/// use core::fmt;
/// use ucs_config::{Value, ValueError};
///
/// #[derive(Debug, PartialEq)]
/// struct Percent(u32);
///
/// impl Value for Percent {
///     fn parse(text: &str) -> Result<Self, ValueError> {
///         let number = u32::parse(text.trim().trim_end_matches('%'))?;
///         if number <= 100 { Ok(Self(number)) } else { Err(ValueError::Range) }
///     }
///
///     fn print(&self, out: &mut dyn fmt::Write) -> fmt::Result {
///         write!(out, "{}%", self.0)
///     }
///
///     fn syntax(out: &mut dyn fmt::Write) -> fmt::Result {
///         out.write_str("0% to 100%")
///     }
/// }
///
/// assert_eq!(Percent::parse(" 40% ")?.display().to_string(), "40%");
/// # Ok::<(), ValueError>(())
/// ```
pub trait Value: Sized {
    /// Reads all of `text`. The crate's types, but for strings, ignore spaces around it.
    ///
    /// # Errors
    ///
    /// If it is not a value of the type.
    fn parse(text: &str) -> Result<Self, ValueError>;

    /// Writes a text that [`parse`](Self::parse) reads as the same value.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    fn print(&self, out: &mut dyn Write) -> fmt::Result;

    /// Says in a few words what [`parse`](Self::parse) accepts.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    fn syntax(out: &mut dyn Write) -> fmt::Result;

    /// What [`print`](Self::print) writes, for use with `format!`.
    fn display(&self) -> impl fmt::Display {
        Printer(|out: &mut dyn Write| self.print(out))
    }

    /// Reads `text` as an Open MPI parameter. `home` is what `~` stands for.
    ///
    /// Unless a type says otherwise, that is [`parse`](Self::parse), with `enabled` and `t` as
    /// other words for `true`, and `disabled` and `f` for `false`.
    ///
    /// # Errors
    ///
    /// If it is not a value of the type.
    fn parse_mca(text: &str, home: Option<&str>) -> Result<Self, ValueError> {
        let _ = home;
        Self::parse(text).or_else(|error| match mca::switch(text) {
            Some(is_on) => Self::parse(if is_on { "true" } else { "false" }).or(Err(error)),
            None => Err(error),
        })
    }

    /// Whether it takes any text, so that a list must take off the spaces of every kind for it.
    #[doc(hidden)]
    const IS_TEXT: bool = false;

    /// Reads the text of a field that has no default, which cannot be set back to nothing.
    #[doc(hidden)]
    fn parse_given(text: &str) -> Result<Self, ValueError> {
        Self::parse(text)
    }

    /// The value of a field that has no default and has not been set.
    #[doc(hidden)]
    fn unset() -> Option<Self> {
        None
    }
}

/// A value or none. `None` prints as nothing, and is read from nothing or from `none` unless that
/// is a value of `T`.
///
/// A [`Field::optional`](crate::Field::optional) is `None` only until it is set, and takes just
/// what `T` takes.
impl<T: Value> Value for Option<T> {
    const IS_TEXT: bool = T::IS_TEXT;

    fn parse(text: &str) -> Result<Self, ValueError> {
        let is_none = || is_any(text.trim_ascii(), &["", "none"]);
        Self::parse_given(text).or_else(|error| if is_none() { Ok(None) } else { Err(error) })
    }

    fn parse_given(text: &str) -> Result<Self, ValueError> {
        T::parse(text).map(Some)
    }

    fn parse_mca(text: &str, home: Option<&str>) -> Result<Self, ValueError> {
        match Self::parse(text) {
            Ok(None) => Ok(None),
            _ => T::parse_mca(text, home).map(Some),
        }
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        self.as_ref().map_or(Ok(()), |value| value.print(out))
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        T::syntax(out)
    }

    fn unset() -> Option<Self> {
        Some(None)
    }
}
