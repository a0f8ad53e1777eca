//! Printing a table, in the form of `ucx_info -c` and `ucx_info -f`.

use core::fmt::{self, Write};

use super::config::Config;
use super::declare::Table;
use super::name::FullName;
use super::schema::Leaf;
use super::setting::Takers;
use crate::origin::Origin;
use crate::text::{OneLine, trim_str};

bitflags::bitflags! {
    /// What [`Config::print`] writes. The bits are UCX's.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct PrintFlags: u32 {
        /// Each name and value.
        const CONFIG = 1;
        /// The first line of the table's documentation.
        const HEADER = 1 << 1;
        /// Each field's documentation, syntax and other names.
        const DOC = 1 << 2;
        /// Hidden and deprecated fields too.
        const HIDDEN = 1 << 3;
        /// Fields that nothing has set, as comments.
        const COMMENT_DEFAULT = 1 << 4;
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for PrintFlags {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "PrintFlags({=u32:#b})", self.bits());
    }
}

/// Finds out whether a value would read back from a file without quotes.
#[derive(Default)]
struct Inspection {
    last: Option<char>,
    needs_quotes: bool,
    has_double_quote: bool,
}

/// Control characters are escaped, and so are no spaces.
fn is_space(c: char) -> bool {
    !c.is_control() && trim_str(c.encode_utf8(&mut [0; 4])).is_empty()
}

impl Write for Inspection {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for c in text.chars() {
            let is_first = self.last.is_none();
            self.needs_quotes |= is_first && (is_space(c) || matches!(c, '"' | '\''))
                || matches!(c, '#' | ';') && self.last.is_none_or(is_space);
            self.has_double_quote |= c == '"';
            self.last = Some(c);
        }
        Ok(())
    }
}

impl<T: Table> Config<'_, T> {
    /// Writes the table as a file that gives the same values, but that control characters in them
    /// are written as `\x0a`. A default is a comment if its name would set another field too.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    pub fn print(&self, out: &mut dyn Write, flags: PrintFlags) -> fmt::Result {
        self.print_among(&|entry| self.takers(entry), out, flags)
    }

    pub(super) fn print_among(
        &self,
        takers: Takers<'_>,
        out: &mut dyn Write,
        flags: PrintFlags,
    ) -> fmt::Result {
        if flags.contains(PrintFlags::HEADER) {
            let title = T::SCHEMA.doc.lines().next().unwrap_or_default();
            write!(out, "#\n#{title}\n#\n\n")?;
        }
        let mut result = Ok(());
        T::SCHEMA.walk(&mut |leaf| {
            let is_shown = !leaf.declaration.field.is_hidden || flags.contains(PrintFlags::HIDDEN);
            if is_shown && flags.contains(PrintFlags::CONFIG) {
                result = result.and_then(|()| self.print_field(takers, out, leaf, flags));
            }
        });
        result
    }

    fn print_field(
        &self,
        takers: Takers<'_>,
        out: &mut dyn Write,
        leaf: Leaf<'_>,
        flags: PrintFlags,
    ) -> fmt::Result {
        let setting = self.setting(leaf, takers);
        if flags.contains(PrintFlags::DOC) {
            self.print_doc(out, leaf, setting.name.1[0])?;
        }
        let is_left_unset = flags.contains(PrintFlags::COMMENT_DEFAULT)
            || setting.default().is_none()
            || setting.is_shared;
        if setting.origin() == Origin::Default && is_left_unset {
            out.write_str("# ")?;
        }
        let mut seen = Inspection::default();
        self.values.write_value(leaf.index, &mut seen)?;
        let quote = match seen.needs_quotes || seen.last.is_some_and(is_space) {
            true if seen.has_double_quote => "'",
            true => "\"",
            false => "",
        };
        write!(out, "{}={quote}", setting.name)?;
        self.values.write_value(leaf.index, &mut OneLine(out))?;
        writeln!(out, "{quote}")?;
        out.write_str(if flags.contains(PrintFlags::DOC) { "\n" } else { "" })
    }

    fn print_doc(&self, out: &mut dyn Write, leaf: Leaf<'_>, own: &'static str) -> fmt::Result {
        let field = &leaf.declaration.field;
        out.write_str("#\n")?;
        leaf.declaration.doc.lines().try_for_each(|line| writeln!(out, "#{line}"))?;
        out.write_str("#\n# syntax:    ")?;
        T::write_syntax(leaf.index, out)?;
        let mut list = |title: &str, names: &mut dyn Iterator<Item = [&'static str; 2]>| {
            names.enumerate().try_for_each(|(index, pieces)| {
                write!(
                    out,
                    "{}{}",
                    if index == 0 { title } else { ", " },
                    FullName(self.stems.general, pieces)
                )
            })
        };
        let inherited = leaf.ranked_prefixes().filter(|&prefix| prefix != own);
        list("\n# inherits:  ", &mut inherited.map(|prefix| [prefix, field.name]))?;
        list("\n# aliases:   ", &mut field.aliases.iter().map(|alias| [own, alias]))?;
        out.write_str(if field.is_deprecated { "\n# deprecated\n#\n" } else { "\n#\n" })
    }
}
