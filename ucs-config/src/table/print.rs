//! Printing a table, in the form of `ucx_info -c` and `ucx_info -f`.

use core::fmt::{self, Write};

use super::schema::Leaf;
use super::{Config, FullName, Origin, Table};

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

impl Write for Inspection {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for c in text.chars() {
            let is_first = self.last.is_none();
            self.needs_quotes |= is_first && matches!(c, ' ' | '"' | '\'')
                || matches!(c, '#' | ';') && self.last.is_none_or(|last| last == ' ');
            self.has_double_quote |= c == '"';
            self.last = Some(c);
        }
        Ok(())
    }
}

/// Keeps a value on its line, and off the terminal's controls.
struct OneLine<'a>(&'a mut dyn Write);

impl Write for OneLine<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.chars().try_for_each(|c| match c.is_control() {
            true => write!(self.0, "\\x{:02x}", u32::from(c)),
            false => self.0.write_char(c),
        })
    }
}

impl<T: Table> Config<'_, T> {
    /// Writes the table as a file that gives the same values, but that control characters in them
    /// are written as `\x0a`.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    pub fn print(&self, out: &mut dyn Write, flags: PrintFlags) -> fmt::Result {
        if flags.contains(PrintFlags::HEADER) {
            let title = T::SCHEMA.doc.lines().next().unwrap_or_default();
            write!(out, "#\n#{title}\n#\n\n")?;
        }
        let mut result = Ok(());
        T::SCHEMA.walk(&mut |leaf| {
            let is_shown = !leaf.declaration.field.is_hidden || flags.contains(PrintFlags::HIDDEN);
            if is_shown && flags.contains(PrintFlags::CONFIG) {
                result = result.and_then(|()| self.print_field(out, leaf, flags));
            }
        });
        result
    }

    fn print_field(&self, out: &mut dyn Write, leaf: Leaf<'_>, flags: PrintFlags) -> fmt::Result {
        if flags.contains(PrintFlags::DOC) {
            self.print_doc(out, leaf)?;
        }
        let is_default = self.notes.as_ref()[leaf.index].origin == Origin::Default;
        if is_default && (flags.contains(PrintFlags::COMMENT_DEFAULT) || leaf.default().is_none()) {
            out.write_str("# ")?;
        }
        let mut seen = Inspection::default();
        self.values.write_value(leaf.index, &mut seen)?;
        let quote = match seen.needs_quotes || seen.last == Some(' ') {
            true if seen.has_double_quote => "'",
            true => "\"",
            false => "",
        };
        let name = FullName(self.general, [T::SCHEMA.prefix, leaf.declaration.field.name]);
        write!(out, "{name}={quote}")?;
        self.values.write_value(leaf.index, &mut OneLine(out))?;
        writeln!(out, "{quote}")?;
        out.write_str(if flags.contains(PrintFlags::DOC) { "\n" } else { "" })
    }

    fn print_doc(&self, out: &mut dyn Write, leaf: Leaf<'_>) -> fmt::Result {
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
                    FullName(self.general, pieces)
                )
            })
        };
        let inherited = (0..leaf.prefixes().count()).rev().filter_map(|at| {
            let mut outward = leaf.prefixes().skip(at);
            outward
                .next()
                .filter(|own| outward.all(|outer| outer != *own) && *own != T::SCHEMA.prefix)
        });
        list("\n# inherits:  ", &mut inherited.map(|prefix| [prefix, field.name]))?;
        list("\n# aliases:   ", &mut field.aliases.iter().map(|alias| [T::SCHEMA.prefix, alias]))?;
        out.write_str(if field.is_deprecated { "\n# deprecated\n#\n" } else { "\n#\n" })
    }
}
