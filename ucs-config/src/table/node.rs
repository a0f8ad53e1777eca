//! Reaching a table's values by their numbers.

#![allow(missing_docs, reason = "public only for the macros")]

use core::fmt::{self, Write};

use super::schema::Schema;
use crate::value::{Value, ValueError};

/// One syntax for values. It is a type, so that a program links only the parsers that it uses.
pub trait Reader: Copy {
    fn read<T: Value, const HAS_NO_DEFAULT: bool>(self, text: &str) -> Result<T, ValueError>;
}

#[derive(Clone, Copy)]
pub(crate) struct UcxReader;

impl Reader for UcxReader {
    fn read<T: Value, const HAS_NO_DEFAULT: bool>(self, text: &str) -> Result<T, ValueError> {
        if HAS_NO_DEFAULT { T::parse_given(text) } else { T::parse(text) }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct McaReader<'a> {
    /// What `~` stands for. Without it, and with `std`, that is `$HOME`.
    pub(crate) home: Option<&'a str>,
    /// Whether UCX's reading comes first, where it has one.
    pub(crate) prefers_ucx: bool,
}

impl Reader for McaReader<'_> {
    fn read<T: Value, const HAS_NO_DEFAULT: bool>(self, text: &str) -> Result<T, ValueError> {
        if self.prefers_ucx
            && let Ok(value) = T::parse(text)
        {
            return Ok(value);
        }
        #[cfg(feature = "std")]
        if self.home.is_none() && text.contains("~/") {
            return T::parse_mca(text, std::env::var("HOME").ok().as_deref());
        }
        T::parse_mca(text, self.home)
    }
}

/// A value or a table. Its values, nested ones too, are numbered in the order of declaration.
pub trait Node: Sized {
    const LEN: usize;
    const NESTED: Option<&'static Schema>;

    /// Makes it, taking the default of each value in turn.
    fn build<R: Reader>(
        reader: R,
        defaults: &mut dyn FnMut() -> Option<&'static str>,
    ) -> Result<Self, ValueError>;
    /// Reads a value, and stores it if there is a node to store it in.
    fn assign<R: Reader, const HAS_NO_DEFAULT: bool>(
        reader: R,
        node: Option<&mut Self>,
        index: usize,
        text: &str,
    ) -> Result<(), ValueError>;
    fn write_value(&self, index: usize, out: &mut dyn Write) -> fmt::Result;
    fn write_syntax(index: usize, out: &mut dyn Write) -> fmt::Result;
}

impl<T: Value> Node for T {
    const LEN: usize = 1;
    const NESTED: Option<&'static Schema> = None;

    fn build<R: Reader>(
        reader: R,
        defaults: &mut dyn FnMut() -> Option<&'static str>,
    ) -> Result<Self, ValueError> {
        let missing = ValueError::Other("a field with no default must be an Option");
        defaults().map_or_else(|| T::unset().ok_or(missing), |text| reader.read::<T, false>(text))
    }

    fn assign<R: Reader, const HAS_NO_DEFAULT: bool>(
        reader: R,
        node: Option<&mut Self>,
        _: usize,
        text: &str,
    ) -> Result<(), ValueError> {
        let value = reader.read::<T, HAS_NO_DEFAULT>(text)?;
        if let Some(node) = node {
            *node = value;
        }
        Ok(())
    }

    fn write_value(&self, _: usize, out: &mut dyn Write) -> fmt::Result {
        self.print(out)
    }

    fn write_syntax(_: usize, out: &mut dyn Write) -> fmt::Result {
        T::syntax(out)
    }
}
