//! A table's declaration, and walking over its fields.

#![allow(missing_docs, reason = "public only for the macros")]

use core::fmt::{self, Write};

use super::{Field, Origin};
use crate::{Value, ValueError};

#[derive(Debug)]
pub struct Schema {
    pub prefix: &'static str,
    pub doc: &'static str,
    pub fields: &'static [Declaration],
}

#[derive(Debug)]
pub struct Declaration {
    pub field: Field,
    pub doc: &'static str,
    pub nested: Option<&'static Schema>,
}

/// Where a field's value came from, and how specific the name was that set it.
#[derive(Clone, Copy, Debug)]
pub struct Note<'a> {
    pub(super) origin: Origin<'a>,
    pub(super) rank: u8,
}

impl Note<'_> {
    pub const DEFAULT: Self = Self { origin: Origin::Default, rank: 0 };
}

/// A value or a table. Its values, nested ones too, are numbered in the order of declaration.
pub trait Node: Sized {
    const LEN: usize;
    const NESTED: Option<&'static Schema>;

    /// Makes it, taking the default of each value in turn.
    fn build(defaults: &mut dyn FnMut() -> Option<&'static str>) -> Result<Self, ValueError>;
    /// Reads a value, and stores it if there is a node to store it in.
    fn assign(node: Option<&mut Self>, index: usize, text: &str) -> Result<(), ValueError>;
    fn write_value(&self, index: usize, out: &mut dyn Write) -> fmt::Result;
    fn write_syntax(index: usize, out: &mut dyn Write) -> fmt::Result;
}

impl<T: Value> Node for T {
    const LEN: usize = 1;
    const NESTED: Option<&'static Schema> = None;

    fn build(defaults: &mut dyn FnMut() -> Option<&'static str>) -> Result<Self, ValueError> {
        let missing = ValueError::Other("a field with no default must be an Option");
        defaults().map_or_else(|| T::unset().ok_or(missing), T::parse)
    }

    fn assign(node: Option<&mut Self>, _: usize, text: &str) -> Result<(), ValueError> {
        let value = T::parse(text)?;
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

/// A table, within those that inherit from it.
pub(super) struct Scope<'a> {
    schema: &'static Schema,
    /// What the next table out gives this one's fields by default.
    defaults: &'static [(&'static str, &'static str)],
    outer: Option<&'a Scope<'a>>,
}

/// One value of a table.
#[derive(Clone, Copy)]
pub(super) struct Leaf<'a> {
    pub(super) index: usize,
    pub(super) declaration: &'static Declaration,
    scope: &'a Scope<'a>,
}

impl Leaf<'_> {
    fn scopes(&self) -> impl Iterator<Item = &Scope<'_>> + Clone {
        core::iter::successors(Some(self.scope), |scope| scope.outer)
    }

    /// The table prefixes that it answers to, from the least specific.
    pub(super) fn prefixes(&self) -> impl Iterator<Item = &'static str> + Clone {
        self.scopes().map(|scope| scope.schema.prefix)
    }

    /// Its name, and then its aliases.
    pub(super) fn names(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        let field = &self.declaration.field;
        core::iter::once(field.name).chain(field.aliases.iter().copied())
    }

    pub(super) fn default(&self) -> Option<&'static str> {
        let field = &self.declaration.field;
        let overrides = self.scopes().flat_map(|scope| scope.defaults);
        let outermost = overrides.filter(|(name, _)| *name == field.name).last();
        outermost.map(|(_, text)| *text).or(field.default)
    }

    /// How specific `name` is, from 1 to 126, if it is one of this value's.
    pub(super) fn rank(&self, name: &[u8]) -> Option<u8> {
        let ranks = self.names().enumerate().filter_map(|(alias, own)| {
            let (prefix, end) = name.split_at_checked(name.len().checked_sub(own.len())?)?;
            end.eq_ignore_ascii_case(own.as_bytes()).then_some(())?;
            let depths = self.prefixes().enumerate();
            let (depth, _) =
                depths.filter(|x| prefix.eq_ignore_ascii_case(x.1.as_bytes())).last()?;
            Some(2 * depth.min(62) as u8 + 1 + u8::from(alias == 0))
        });
        ranks.max()
    }
}

impl Schema {
    /// Visits each value.
    pub(super) fn walk(&'static self, visit: &mut dyn FnMut(Leaf<'_>)) {
        Scope { schema: self, defaults: &[], outer: None }.walk(&mut 0, visit);
    }

    /// The first default that is given to a name which no inherited field has.
    pub(super) fn stray_default(&self) -> Option<&'static (&'static str, &'static str)> {
        self.fields.iter().find_map(|declaration| {
            let nested = declaration.nested?;
            let is_stray = |(name, _): &&(&str, &str)| {
                let mut is_known = false;
                nested.walk(&mut |leaf| is_known |= leaf.declaration.field.name == *name);
                !is_known
            };
            declaration.field.defaults.iter().find(is_stray).or_else(|| nested.stray_default())
        })
    }
}

impl Scope<'_> {
    fn walk(&self, next: &mut usize, visit: &mut dyn FnMut(Leaf<'_>)) {
        for declaration in self.schema.fields {
            if let Some(schema) = declaration.nested {
                let defaults = declaration.field.defaults;
                Scope { schema, defaults, outer: Some(self) }.walk(next, visit);
            } else {
                visit(Leaf { index: *next, declaration, scope: self });
                *next += 1;
            }
        }
    }
}
