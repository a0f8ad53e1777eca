//! A table's values, with where each came from.

mod declare;
mod load;
mod name;
mod print;
pub(crate) mod schema;

use core::fmt;
use core::ops::Deref;

pub use declare::{Field, Table};
pub use name::MAX_NAME;
use name::{FullName, Stem};
pub use print::PrintFlags;
use schema::Leaf;

use crate::error::{Advice, Escaped, Expected};
use crate::value::Printer;
use crate::{Error, ErrorKind, ValueError};

/// Where a value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Origin<'a> {
    /// The table's declaration.
    Default,
    /// A file.
    File {
        /// Its name.
        name: &'a str,
        /// The line, counted from one.
        line: u32,
    },
    /// A kernel's command line.
    CommandLine,
    /// The environment, or something that is asked for one name at a time.
    Environment,
    /// The program, as a pair or through [`Config::set`].
    Program,
}

impl fmt::Display for Origin<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::File { name, line } => return write!(f, "{}:{line}", Escaped(name.as_bytes())),
            Self::Default => "default",
            Self::CommandLine => "command line",
            Self::Environment => "environment",
            Self::Program => "program",
        })
    }
}

/// A [`Table`] that is being filled from sources. It dereferences to the table.
///
/// A field has several names: under the prefix of its own table, and of each that inherits it. The
/// outermost table's is the most specific, and any name under the application's prefix is more so.
/// The most specific name wins whatever its source; of two settings with one name, the later does.
pub struct Config<'a, T: Table> {
    values: T,
    notes: T::Notes<'a>,
    general: Stem<'a>,
    specific: Option<Stem<'a>>,
    reports_unknown: bool,
}

impl<'a, T: Table> Config<'a, T> {
    /// The defaults, for settings whose names start with `prefix`, such as `UCX_`.
    ///
    /// # Errors
    ///
    /// If the table's declaration has a default that is not valid.
    pub fn new(prefix: &'a str) -> Result<Self, Error<'static>> {
        Self::with_stems(["", prefix, "", "", "", "", ""], None)
    }

    pub(crate) fn with_stems(
        general: Stem<'a>,
        specific: Option<Stem<'a>>,
    ) -> Result<Self, Error<'static>> {
        let fault = |kind, name: &'static str, text: &'static str, advice| Error {
            kind,
            name: name.as_bytes(),
            text: text.as_bytes(),
            origin: Origin::Default,
            advice,
        };
        if let Some((name, text)) = T::SCHEMA.stray_default() {
            return Err(fault(ErrorKind::Unknown, name, text, Advice::None));
        }
        let (mut next, mut last) = (0, ("", None));
        let built = T::build(&mut || {
            T::SCHEMA.walk(&mut |leaf| {
                if leaf.index == next {
                    last = (leaf.declaration.field.name, leaf.default());
                }
            });
            next += 1;
            last.1
        });
        match built {
            Ok(values) => {
                Ok(Self { values, notes: T::notes(), general, specific, reports_unknown: true })
            }
            Err(cause) => {
                let text = last.1.unwrap_or_default();
                Err(fault(ErrorKind::Value(cause), last.0, text, Self::syntax_of(next - 1)))
            }
        }
    }

    /// Also answers to names that have `prefix`, such as `MYAPP_`, before them.
    #[must_use]
    pub fn application(mut self, prefix: &'a str) -> Self {
        let mut specific = self.general;
        specific[0] = prefix;
        self.specific = Some(specific);
        self
    }

    /// Passes over unknown names, for a table that shares its prefix with others.
    #[must_use]
    pub fn ignore_unknown(mut self) -> Self {
        self.reports_unknown = false;
        self
    }

    /// The values alone.
    pub fn into_inner(self) -> T {
        self.values
    }

    /// The text of a field's value. Here and below, the name may leave out its prefixes.
    pub fn get(&self, name: &str) -> Option<impl fmt::Display> {
        let index = self.find(name)?;
        Some(Printer(move |out: &mut dyn fmt::Write| self.values.write_value(index, out)))
    }

    /// Where a field's value came from.
    pub fn origin(&self, name: &str) -> Option<Origin<'a>> {
        Some(self.notes.as_ref().get(self.find(name)?)?.origin)
    }

    /// Sets the fields that have this name. No source overrides them afterwards.
    ///
    /// # Errors
    ///
    /// If there is none, or the text is not valid for one. Nothing is changed then.
    pub fn set<'t>(&mut self, name: &'t str, text: &'t str) -> Result<(), Error<'t>>
    where
        'a: 't,
    {
        let (name, origin) = (name.as_bytes(), Origin::Program);
        let short = self.split(name).map_or(name, |(short, _)| short);
        let rank = |leaf: Leaf<'_>| is_called(leaf, short).then_some(u8::MAX);
        let fault = |(kind, advice)| Error { kind, name, text: text.as_bytes(), origin, advice };
        match self.assign(&rank, Ok(text), None) {
            Some((ErrorKind::Unknown, _)) => {
                Err(fault((ErrorKind::Unknown, self.nearest(name, short))))
            }
            Some(bad @ (ErrorKind::Value(_), _)) => Err(fault(bad)),
            _ => {
                self.assign(&rank, Ok(text), Some(origin));
                Ok(())
            }
        }
    }

    fn find(&self, name: &str) -> Option<usize> {
        let short = self.split(name.as_bytes()).map_or(name.as_bytes(), |(short, _)| short);
        let mut found = None;
        T::SCHEMA.walk(&mut |leaf| found = found.or(is_called(leaf, short).then_some(leaf.index)));
        found
    }

    /// A name without its stem, and what that stem adds to its rank.
    fn split<'n>(&self, name: &'n [u8]) -> Option<(&'n [u8], u8)> {
        let specific =
            self.specific.as_ref().and_then(|stem| Some((name::strip(stem, name)?, 128)));
        specific.or_else(|| Some((name::strip(&self.general, name)?, 0)))
    }

    fn syntax_of(index: usize) -> Advice {
        Advice::Syntax(Expected(T::write_syntax, index))
    }

    /// Reads `text` for each field that has a rank. With an origin, it stores the value in those
    /// that nothing of a higher rank has set. Returns what is to be reported.
    fn assign(
        &mut self,
        rank: &dyn Fn(Leaf<'_>) -> Option<u8>,
        text: Result<&str, ValueError>,
        origin: Option<Origin<'a>>,
    ) -> Option<(ErrorKind, Advice)> {
        let (mut is_known, mut report) = (false, None);
        T::SCHEMA.walk(&mut |leaf| {
            let Some((rank, note)) = rank(leaf).zip(self.notes.as_mut().get_mut(leaf.index)) else {
                return;
            };
            is_known = true;
            let origin = origin.filter(|_| rank >= note.rank);
            let values = origin.is_some().then_some(&mut self.values);
            match text.and_then(|text| T::assign(values, leaf.index, text)) {
                Err(cause) => report = Some((ErrorKind::Value(cause), Self::syntax_of(leaf.index))),
                Ok(()) => {
                    *note = origin.map_or(*note, |origin| schema::Note { origin, rank });
                    if leaf.declaration.field.is_deprecated {
                        report.get_or_insert((ErrorKind::Deprecated, Advice::None));
                    }
                }
            }
        });
        if is_known { report } else { Some((ErrorKind::Unknown, Advice::None)) }
    }

    /// The nearest name, if any is near enough. `short` is `name` without its stem.
    fn nearest(&self, name: &[u8], short: &[u8]) -> Advice {
        let (mut best, mut advice) = ((short.len() / 3).clamp(1, 4) as u8 + 1, Advice::None);
        T::SCHEMA.walk(&mut |leaf| {
            for pieces in leaf.prefixes().flat_map(|p| leaf.names().map(move |name| [p, name])) {
                let gap = (pieces[0].len() + pieces[1].len()).abs_diff(short.len());
                if gap < best.into()
                    && let Some(distance) = FullName([""; 7], pieces).distance(short)
                    && distance < best
                {
                    (best, advice) =
                        (distance, Advice::Name((name.len() - short.len()) as u32, pieces));
                }
            }
        });
        advice
    }
}

fn is_called(leaf: Leaf<'_>, name: &[u8]) -> bool {
    leaf.rank(name).is_some() || leaf.names().any(|own| name.eq_ignore_ascii_case(own.as_bytes()))
}

impl<T: Table> Deref for Config<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.values
    }
}

impl<T: Table + fmt::Debug> fmt::Debug for Config<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.values.fmt(f)
    }
}
