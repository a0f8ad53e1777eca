//! Listing a table's settings.

use core::fmt::{self, Write};

use super::config::Config;
use super::declare::Table;
use super::name::{FullName, MAX_NAME};
use super::node::Node;
use super::schema::{Declaration, Leaf};
use crate::origin::Origin;
use crate::source::Entry;
use crate::text::{OneLine, Printer};

/// A table of any type.
trait Values {
    fn write(&self, index: usize, out: &mut dyn Write) -> fmt::Result;
}

impl<T: Node> Values for T {
    fn write(&self, index: usize, out: &mut dyn Write) -> fmt::Result {
        self.write_value(index, out)
    }
}

/// One field of a table as it stands, from [`Config::settings`].
///
/// It displays as `UCX_TCP_SEG_SIZE=8K (ucx.conf:3)`, with control characters escaped.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub(super) name: FullName<'a>,
    /// Whether other fields answer to that name too.
    pub(super) is_shared: bool,
    origin: Origin<'a>,
    default: Option<&'static str>,
    declaration: &'static Declaration,
    values: &'a dyn Values,
    index: usize,
}

impl<'a> Setting<'a> {
    /// Its name in full: the most specific that sets no other field, if it has such a one.
    pub fn name(&self) -> impl fmt::Display + use<'a> {
        self.name
    }

    /// The text of its value.
    pub fn value(&self) -> impl fmt::Display + use<'a> {
        let Self { values, index, .. } = *self;
        Printer(move |out: &mut dyn Write| values.write(index, out))
    }

    /// Where that came from.
    pub fn origin(&self) -> Origin<'a> {
        self.origin
    }

    /// The text of its default, if it has one.
    pub fn default(&self) -> Option<&'static str> {
        self.default
    }

    /// The lines of its documentation.
    pub fn doc(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.declaration.doc.lines().map(|line| line.strip_prefix(' ').unwrap_or(line))
    }

    /// Whether it is hidden or deprecated.
    pub fn is_hidden(&self) -> bool {
        self.declaration.field.is_hidden
    }

    /// Whether it is deprecated.
    pub fn is_deprecated(&self) -> bool {
        self.declaration.field.is_deprecated
    }
}

impl fmt::Display for Setting<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(OneLine(f), "{}={} ({})", self.name, self.value(), self.origin)
    }
}

impl fmt::Debug for Setting<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Setting({self})")
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Setting<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "{}", defmt::Display2Format(self));
    }
}

/// Counts the fields that a setting is for.
pub(super) type Takers<'t> = &'t dyn Fn(&Entry<'_>) -> usize;

impl<T: Table> Config<'_, T> {
    /// Each field with its value and where that came from, in the order of declaration. Hidden
    /// ones are included.
    pub fn settings(&self) -> impl Iterator<Item = Setting<'_>> {
        (0..T::LEN).filter_map(|index| {
            let mut found = None;
            T::SCHEMA.walk(&mut |leaf| {
                if leaf.index == index {
                    found = Some(self.setting(leaf, &|entry| self.takers(entry)));
                }
            });
            found
        })
    }

    pub(super) fn setting(&self, leaf: Leaf<'_>, takers: Takers<'_>) -> Setting<'_> {
        let Leaf { index, declaration, .. } = leaf;
        let name = |prefix| FullName(self.stems.general, [prefix, declaration.field.name]);
        let is_its_own = |&prefix: &&'static str| {
            let full = name(prefix).joined::<MAX_NAME>().unwrap_or_default();
            takers(&Entry::new(&full, &[], Origin::Environment)) <= 1
        };
        let own = leaf.ranked_prefixes().find(is_its_own);
        Setting {
            name: name(own.or(leaf.ranked_prefixes().next()).unwrap_or_default()),
            is_shared: own.is_none(),
            origin: self.notes.as_ref()[index].origin,
            default: leaf.default(),
            declaration,
            values: &self.values,
            index,
        }
    }
}
