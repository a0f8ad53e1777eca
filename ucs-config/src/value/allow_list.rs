//! Lists that allow or forbid names.

use core::fmt::{self, Write};
use core::ops::RangeInclusive;

use super::data::data;
use super::error::ValueError;
use super::list::{Names, items_of};
use super::scan::{after, is_any};
use super::string::Name;
use super::traits::Value;

data! {
    /// Which names may be used: `all`, `a,b`, or `^a,b` for all but those. It holds up to `N`.
    ///
    /// `mlx5_[0-3]:1` stands for four names, and is held as those. If the list has no room for
    /// that, each range is held as it was written, and [`allows`](Self::allows) and
    /// [`names`](Self::names) still give the same answers.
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

/// A name with one range of numbers in it.
struct Range<'a> {
    prefix: &'a str,
    numbers: RangeInclusive<u64>,
    suffix: &'a str,
}

fn number(digits: &str) -> Option<u64> {
    digits.parse().ok().filter(|_| !digits.starts_with('+'))
}

impl<'a> Range<'a> {
    /// As in UCX, a name with any other use of brackets is only a name.
    fn within(name: &'a str) -> Option<Self> {
        let (prefix, rest) = name.split_once('[')?;
        let (numbers, suffix) = rest.split_once(']')?;
        let (first, last) = numbers.split_once('-')?;
        let numbers = number(first)?..=number(last)?;
        let is_alone = !prefix.contains(']') && !suffix.contains(['[', ']']);
        (is_alone && !numbers.is_empty()).then_some(Self { prefix, numbers, suffix })
    }

    fn contains(&self, name: &str) -> bool {
        let parts = after(name, self.prefix)
            .and_then(|rest| rest.split_at_checked(rest.len().checked_sub(self.suffix.len())?));
        parts.is_some_and(|(digits, suffix)| {
            suffix.eq_ignore_ascii_case(self.suffix)
                && (digits == "0" || !digits.starts_with('0'))
                && number(digits).is_some_and(|number| self.numbers.contains(&number))
        })
    }

    fn names(self) -> impl Iterator<Item = Name> + use<'a> {
        // A number is shorter than the range that it is in, so each name fits.
        self.numbers.filter_map(move |number| {
            let mut name = Name::new();
            write!(name, "{}{number}{}", self.prefix, self.suffix).ok().map(|()| name)
        })
    }
}

fn expand(names: &[Name]) -> impl Iterator<Item = Name> {
    names.iter().flat_map(|name| {
        let range = Range::within(name);
        let plain = range.is_none().then(|| name.clone());
        range.into_iter().flat_map(Range::names).chain(plain)
    })
}

impl<const N: usize> AllowList<N> {
    /// Whether `name` may be used. Letter case does not matter.
    pub fn allows(&self, name: &str) -> bool {
        self.lists(name) == matches!(self, Self::Only(_))
    }

    /// As [`allows`](Self::allows), for a device and its port, such as `mlx5_0:1`. As in UCX, a
    /// device that is listed with no port stands for all its ports.
    pub fn allows_device(&self, name: &str) -> bool {
        let device = name.rsplit_once(':').map(|(device, _)| device);
        let is_listed = self.lists(name) || device.is_some_and(|device| self.lists(device));
        is_listed == matches!(self, Self::Only(_))
    }

    /// The names that are listed, whether to allow or to forbid them, with each range written out.
    pub fn names(&self) -> impl Iterator<Item = Name> {
        expand(self.held())
    }

    fn held(&self) -> &[Name] {
        match self {
            Self::All => &[],
            Self::Only(names) | Self::Except(names) => names,
        }
    }

    fn lists(&self, name: &str) -> bool {
        self.held().iter().any(|held| match Range::within(held) {
            Some(range) => range.contains(name),
            None => held.eq_ignore_ascii_case(name),
        })
    }
}

impl<const N: usize> Value for AllowList<N> {
    fn parse(text: &str) -> Result<Self, ValueError> {
        let mut items = items_of::<Name>(text).peekable();
        let first = items.peek().copied().unwrap_or_default();
        if is_any(first, &["all"]) && items.clone().nth(1).is_none() {
            return Ok(Self::All);
        }
        let is_negated = first.starts_with('^');
        // In `^a,^b` the second mark only repeats the first.
        let mut names = Names::collect(items.filter_map(|item| {
            let name = item.strip_prefix('^').filter(|_| is_negated).unwrap_or(item);
            Some(name.trim_ascii_start()).filter(|name| !name.is_empty()).map(Name::parse)
        }))?;
        if text.contains('[') {
            let expanded = Names::collect(expand(&names).map(Ok));
            names = expanded.unwrap_or(names);
        }
        match &*names {
            [only] if is_negated && is_any(only, &["all"]) => Ok(Self::Only(Names::parse("")?)),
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
