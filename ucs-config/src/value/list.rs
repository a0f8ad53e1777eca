//! Strings and lists.

use core::fmt::{self, Write};
use core::ops::Deref;

use super::{Value, is_any, items, join};
use crate::ValueError;

/// The name of a device, a transport or the like.
pub type Name = heapless::String<64>;

/// Up to `N` names.
pub type Names<const N: usize> = List<Name, N>;

/// Any text of up to `N` bytes, with its spaces.
impl<const N: usize> Value for heapless::String<N> {
    fn parse(text: &str) -> Result<Self, ValueError> {
        Self::try_from(text).map_err(|_| ValueError::TooLong(N))
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        out.write_str(self)
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        out.write_str("string")
    }
}

/// Any text, with its spaces.
#[cfg(feature = "std")]
impl Value for std::string::String {
    fn parse(text: &str) -> Result<Self, ValueError> {
        Ok(text.into())
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        out.write_str(self)
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        Name::syntax(out)
    }
}

data! {
    /// Up to `N` values, written with commas. Empty items are passed over.
    #[derive(Eq, Hash)]
    pub struct List<T, const N: usize>(heapless::Vec<T, N>);

    /// Which names may be used: `all`, `a,b`, or `^a,b` for all but those. It holds up to `N`.
    #[derive(Eq, Hash)]
    pub enum AllowList<const N: usize> {
        /// Every name.
        All,
        /// These names.
        Only(Names<N>),
        /// Every name but these.
        Except(Names<N>),
    }
}

impl<T: Value, const N: usize> List<T, N> {
    #[inline]
    fn collect<'a>(items: impl Iterator<Item = &'a str>) -> Result<Self, ValueError> {
        let mut list = heapless::Vec::new();
        for item in items {
            list.push(T::parse(item)?).map_err(|_| ValueError::TooMany(N))?;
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
        Self::collect(items(text))
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        join(out, self.iter(), T::print)
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        out.write_str("comma-separated list of: ")?;
        T::syntax(out)
    }
}

impl<const N: usize> AllowList<N> {
    /// Whether `name` may be used. Letter case does not matter.
    pub fn allows(&self, name: &str) -> bool {
        let is_in = |names: &Names<N>| names.iter().any(|listed| listed.eq_ignore_ascii_case(name));
        match self {
            Self::All => true,
            Self::Only(names) => is_in(names),
            Self::Except(names) => !is_in(names),
        }
    }
}

impl<const N: usize> Value for AllowList<N> {
    fn parse(text: &str) -> Result<Self, ValueError> {
        let text = text.trim_ascii();
        if is_any(text, &["all"]) {
            return Ok(Self::All);
        }
        let is_negated = text.starts_with('^');
        // In `^a,^b` the second mark only repeats the first.
        let names = Names::collect(items(text).filter_map(|item| {
            let name = item.strip_prefix('^').filter(|_| is_negated).unwrap_or(item);
            Some(name.trim_ascii_start()).filter(|name| !name.is_empty())
        }))?;
        match &*names {
            [only] if is_negated && is_any(only, &["all"]) => Ok(Self::Only(List::parse("")?)),
            names if names.iter().any(|name| is_any(name, &["all"])) => {
                Err(ValueError::Other("\"all\" must stand alone"))
            }
            names if names.iter().any(|name| name.starts_with('^')) => {
                Err(ValueError::Other("a ^ goes once, before the whole list"))
            }
            _ => Ok(if is_negated { Self::Except(names) } else { Self::Only(names) }),
        }
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        match self {
            Self::All => out.write_str("all"),
            Self::Only(names) => names.print(out),
            Self::Except(names) => write!(out, "^{}", names.display()),
        }
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        out.write_str(
            "comma-separated list (use \"all\" for including all items or '^' for negation) of: string",
        )
    }
}
