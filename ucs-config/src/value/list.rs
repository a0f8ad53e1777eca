//! Lists.

use core::fmt::{self, Write};
use core::ops::Deref;

use super::data::data;
use super::error::ValueError;
use super::scan::{items, join};
use super::string::Name;
use super::traits::Value;
use crate::text::trim_str;

/// Up to `N` names.
pub type Names<const N: usize> = List<Name, N>;

data! {
    /// Up to `N` values, written with commas. Empty items are passed over.
    #[derive(Eq, Hash)]
    pub struct List<T, const N: usize>(heapless::Vec<T, N>);
}

/// The items of a list of `T`. Any other type than text refuses an unusual space by itself.
#[inline]
pub(super) fn items_of<T: Value>(text: &str) -> impl Iterator<Item = &str> + Clone {
    items(text).filter_map(|item| match T::IS_TEXT {
        true => Some(trim_str(item)).filter(|item| !item.is_empty()),
        false => Some(item),
    })
}

impl<T, const N: usize> List<T, N> {
    #[inline]
    pub(super) fn collect(
        items: impl Iterator<Item = Result<T, ValueError>>,
    ) -> Result<Self, ValueError> {
        let mut list = heapless::Vec::new();
        for item in items {
            list.push(item?).map_err(|_| ValueError::TooMany(N))?;
        }
        Ok(Self(list))
    }
}

impl<T, const N: usize> Deref for List<T, N> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Value, const N: usize> Value for List<T, N> {
    #[inline]
    fn parse(text: &str) -> Result<Self, ValueError> {
        Self::collect(items_of::<T>(text).map(T::parse))
    }

    fn parse_mca(text: &str, home: Option<&str>) -> Result<Self, ValueError> {
        Self::collect(items_of::<T>(text).map(|item| T::parse_mca(item, home)))
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        join(out, self.iter(), T::print)
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        out.write_str("comma-separated list of: ")?;
        T::syntax(out)
    }
}

/// As a [`List`], of any length.
#[cfg(feature = "alloc")]
impl<T: Value> Value for alloc::vec::Vec<T> {
    fn parse(text: &str) -> Result<Self, ValueError> {
        items_of::<T>(text).map(T::parse).collect()
    }

    fn parse_mca(text: &str, home: Option<&str>) -> Result<Self, ValueError> {
        items_of::<T>(text).map(|item| T::parse_mca(item, home)).collect()
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        join(out, self, T::print)
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        List::<T, 0>::syntax(out)
    }
}
