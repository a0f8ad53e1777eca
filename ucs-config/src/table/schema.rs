//! A table's declaration, and walking over its fields.

#![allow(missing_docs, reason = "public only for the macros")]

use super::field::Field;
use crate::origin::Origin;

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

/// Where a field's value came from, and the precedence of the setting that gave it.
#[derive(Clone, Copy, Debug)]
pub struct Note<'a> {
    pub(super) origin: Origin<'a>,
    pub(super) rank: u16,
}

impl Note<'_> {
    pub const DEFAULT: Self = Self { origin: Origin::Default, rank: 0 };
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

    /// The table prefixes that it answers to, from the innermost.
    pub(super) fn prefixes(&self) -> impl Iterator<Item = &'static str> + Clone {
        self.scopes().map(|scope| scope.schema.prefix)
    }

    /// Those prefixes, each once and from the most specific.
    pub(super) fn ranked_prefixes(&self) -> impl Iterator<Item = &'static str> + Clone {
        let named = (0..self.prefixes().count()).rev().filter_map(|at| {
            let mut outward = self.prefixes().skip(at);
            outward.next().filter(|own| !own.is_empty() && outward.all(|outer| outer != *own))
        });
        named.chain(self.prefixes().find(|prefix| prefix.is_empty()))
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
            // No prefix at all says least, whichever table it is that has none.
            let level = if prefix.is_empty() { 0 } else { depth.min(61) as u8 + 1 };
            Some(2 * level + 1 + u8::from(alias == 0))
        });
        ranks.max()
    }
}

impl Schema {
    /// Visits each value.
    pub(super) fn walk(&'static self, visit: &mut dyn FnMut(Leaf<'_>)) {
        Scope { schema: self, defaults: &[], outer: None }.walk(&mut 0, visit);
    }

    /// Whether it holds another table. A program whose tables hold none links less.
    pub(super) const fn inherits(&self) -> bool {
        let mut fields = self.fields;
        while let [Declaration { nested: None, .. }, rest @ ..] = fields {
            fields = rest;
        }
        !fields.is_empty()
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
