//! A table's values, with where each came from.

use core::fmt;
use core::ops::Deref;

use super::declare::Table;
use super::name::{Match, Stems, distance, strip};
use super::node::{McaReader, Reader, UcxReader};
use super::schema::{Leaf, Note};
use crate::error::{Advice, Error, ErrorKind, Expected};
use crate::origin::Origin;
use crate::source::Entry;
use crate::text::Printer;
use crate::value::ValueError;

/// A [`Table`] that is being filled from sources. It dereferences to the table.
///
/// A field has several names: under the prefix of its own table, and of each that inherits it. The
/// outermost table's is the most specific, an empty prefix is the least, and any name under the
/// application's prefix is more so than all others. The most specific name wins whatever its source;
/// of two settings with one name, the later does. [Open MPI's parameters](crate::mca) go by their
/// source first.
pub struct Config<'a, T: Table> {
    pub(super) values: T,
    pub(super) notes: T::Notes<'a>,
    pub(super) stems: Stems<'a>,
    pub(super) reports_unknown: bool,
    mca: Option<Mca<'a, T>>,
}

/// Open MPI's rules for names and values. They are pointers, so that other tables do not link them.
pub(crate) struct Mca<'a, T> {
    pub(crate) split: for<'n> fn(&Stems<'_>, &Entry<'n>) -> Option<Match<'n>>,
    pub(crate) assign: Assign<T>,
    pub(crate) home: Option<&'a str>,
}

type Assign<T> = fn(McaReader<'_>, Option<&mut T>, usize, &str) -> Result<(), ValueError>;

impl<'a, T: Table> Config<'a, T> {
    /// The defaults, for settings whose names start with `prefix`, such as `UCX_`.
    ///
    /// # Errors
    ///
    /// If the table's declaration has a default that is not valid.
    pub fn new(prefix: &'a str) -> Result<Self, Error<'static>> {
        let stems = Stems { general: ["", prefix, "", "", "", "", ""], specific: None };
        Self::build(stems, UcxReader, None)
    }

    pub(crate) fn build(
        stems: Stems<'a>,
        reader: impl Reader,
        mca: Option<Mca<'a, T>>,
    ) -> Result<Self, Error<'static>> {
        let fault = |kind, name: &'static str, text: &'static str, advice| Error {
            kind,
            name: name.as_bytes(),
            text: text.as_bytes(),
            origin: Origin::Default,
            advice,
        };
        if const { T::SCHEMA.inherits() }
            && let Some((name, text)) = T::SCHEMA.stray_default()
        {
            return Err(fault(ErrorKind::Unknown, name, text, Advice::None));
        }
        let (mut next, mut last) = (0, ("", None));
        let built = T::build(reader, &mut || {
            T::SCHEMA.walk(&mut |leaf| {
                if leaf.index == next {
                    last = (leaf.declaration.field.name, leaf.default());
                }
            });
            next += 1;
            last.1
        });
        match built {
            Ok(values) => Ok(Self { values, notes: T::notes(), stems, reports_unknown: true, mca }),
            Err(cause) => {
                let text = last.1.unwrap_or_default();
                Err(fault(ErrorKind::Value(cause), last.0, text, Self::syntax_of(next - 1)))
            }
        }
    }

    /// Also answers to names that have `prefix`, such as `MYAPP_`, before them.
    #[must_use]
    pub fn application(mut self, prefix: &'a str) -> Self {
        let mut specific = self.stems.general;
        specific[0] = prefix;
        self.stems.specific = Some(specific);
        self
    }

    /// Passes over all unknown names. For tables that share a prefix, a [`group`](crate::group)
    /// still finds the mistakes.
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
        let short = self.shorten(name);
        let found = Match { short, bonus: u16::MAX, inherited: 0, prefers_ucx: false };
        let rank = |leaf: Leaf<'_>| is_called(leaf, short).then_some(0);
        let fault = |(kind, advice)| Error { kind, name, text: text.as_bytes(), origin, advice };
        match self.assign(&rank, &found, Ok(text), None) {
            Some((ErrorKind::Unknown, _)) => {
                Err(fault((ErrorKind::Unknown, Self::nearest(name, short))))
            }
            Some(bad @ (ErrorKind::Value(_), _)) => Err(fault(bad)),
            _ => {
                self.assign(&rank, &found, Ok(text), Some(origin));
                Ok(())
            }
        }
    }

    /// The field for which `name` is the most specific, or else the first that has it.
    fn find(&self, name: &str) -> Option<usize> {
        let short = self.shorten(name.as_bytes());
        let (mut own, mut first) = (None, None);
        T::SCHEMA.walk(&mut |leaf| {
            if is_called(leaf, short) {
                let prefix = leaf.ranked_prefixes().next().unwrap_or_default();
                let is_own = strip(&[prefix, leaf.declaration.field.name], short) == Some(&[]);
                own = own.or(is_own.then_some(leaf.index));
                first = first.or(Some(leaf.index));
            }
        });
        own.or(first)
    }

    /// A name that the program gives, without its stem if it has one.
    fn shorten<'n>(&self, name: &'n [u8]) -> &'n [u8] {
        self.split(&Entry::new(name, &[], Origin::Program)).map_or(name, |found| found.short)
    }

    pub(super) fn split<'n>(&self, entry: &Entry<'n>) -> Option<Match<'n>> {
        match &self.mca {
            None => self.stems.split(entry.name),
            Some(mca) => (mca.split)(&self.stems, entry),
        }
    }

    /// How many fields a setting is for.
    pub(super) fn takers(&self, entry: &Entry<'_>) -> usize {
        let mut count = 0;
        if let Some(Match { short, .. }) = self.split(entry) {
            T::SCHEMA.walk(&mut |leaf| count += usize::from(leaf.rank(short).is_some()));
        }
        count
    }

    fn syntax_of(index: usize) -> Advice {
        Advice::Syntax(Expected(T::write_syntax, index))
    }

    /// Reads `text` for each field that has a rank. With an origin, it stores the value in those
    /// that nothing of a higher rank has set. Returns what is to be reported.
    pub(super) fn assign(
        &mut self,
        rank: &dyn Fn(Leaf<'_>) -> Option<u8>,
        found: &Match<'_>,
        text: Result<&str, ValueError>,
        origin: Option<Origin<'a>>,
    ) -> Option<(ErrorKind, Advice)> {
        let (mut is_known, mut report) = (false, None);
        T::SCHEMA.walk(&mut |leaf| {
            let Some((rank, note)) = rank(leaf).zip(self.notes.as_mut().get_mut(leaf.index)) else {
                return;
            };
            is_known = true;
            let rank = u16::from(rank) | found.bonus | note.rank & found.inherited;
            let origin = origin.filter(|_| rank >= note.rank);
            let values = origin.is_some().then_some(&mut self.values);
            let assigned = text.and_then(|text| match &self.mca {
                None => T::assign::<_, false>(UcxReader, values, leaf.index, text),
                Some(Mca { assign, home, .. }) => {
                    let reader = McaReader { home: *home, prefers_ucx: found.prefers_ucx };
                    assign(reader, values, leaf.index, text)
                }
            });
            match assigned {
                Err(cause) => report = Some((ErrorKind::Value(cause), Self::syntax_of(leaf.index))),
                Ok(()) => {
                    *note = origin.map_or(*note, |origin| Note { origin, rank });
                    if leaf.declaration.field.is_deprecated {
                        report.get_or_insert((ErrorKind::Deprecated, Advice::None));
                    }
                }
            }
        });
        if is_known { report } else { Some((ErrorKind::Unknown, Advice::None)) }
    }

    /// The nearest name, if any is near enough. `short` is `name` without its stem.
    pub(super) fn nearest(name: &[u8], short: &[u8]) -> Advice {
        let (mut best, mut advice) = ((short.len() / 3).clamp(1, 4) as u8 + 1, Advice::None);
        T::SCHEMA.walk(&mut |leaf| {
            for pieces in leaf.prefixes().flat_map(|p| leaf.names().map(move |name| [p, name])) {
                let gap = (pieces[0].len() + pieces[1].len()).abs_diff(short.len());
                if gap < best.into()
                    && let Some(distance) = distance(pieces, short)
                    && distance < best
                {
                    let kept = (name.len() - short.len()) as u32;
                    (best, advice) = (distance, Advice::Name { kept, pieces, distance });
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
