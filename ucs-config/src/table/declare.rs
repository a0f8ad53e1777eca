//! Declaring a table.

use super::schema::{Node, Note, Schema};

/// A struct that [`table!`](crate::table) has declared.
pub trait Table: Node {
    #[doc(hidden)]
    const SCHEMA: &'static Schema;
    #[doc(hidden)]
    type Notes<'a>: AsRef<[Note<'a>]> + AsMut<[Note<'a>]>;
    #[doc(hidden)]
    fn notes<'a>() -> Self::Notes<'a>;
}

/// How a field of a [`table!`](crate::table) is named and what it starts as.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Field {
    pub(super) name: &'static str,
    pub(super) default: Option<&'static str>,
    pub(super) aliases: &'static [&'static str],
    pub(super) defaults: &'static [(&'static str, &'static str)],
    pub(super) is_hidden: bool,
    pub(super) is_deprecated: bool,
}

impl Field {
    /// A value with a default, which is written as a user would write it.
    pub const fn new(name: &'static str, default: &'static str) -> Self {
        Self { default: Some(default), ..Self::optional(name) }
    }

    /// An `Option` that is `None` until it is set.
    pub const fn optional(name: &'static str) -> Self {
        Self { name, ..Self::inherit(&[]) }
    }

    /// Another table, whose fields answer to this table's prefix as well as their own. `defaults`
    /// replaces the defaults of some of them, by name.
    pub const fn inherit(defaults: &'static [(&'static str, &'static str)]) -> Self {
        Self {
            name: "",
            default: None,
            aliases: &[],
            defaults,
            is_hidden: false,
            is_deprecated: false,
        }
    }

    /// Gives it other names. Its own name wins over them.
    pub const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    /// Leaves it out of print-outs, unless hidden fields are asked for.
    pub const fn hidden(self) -> Self {
        Self { is_hidden: true, ..self }
    }

    /// Hides it, and has a lenient load report that it is deprecated whenever it is set.
    pub const fn deprecated(self) -> Self {
        Self { is_deprecated: true, ..self.hidden() }
    }

    #[doc(hidden)]
    pub const fn checked(self, is_table: bool) -> Self {
        assert!(
            self.name.is_empty() == is_table,
            "`Field::inherit` is for tables, and only for them"
        );
        self
    }
}

/// Declares a struct of settings. Its prefix goes before the names of its fields.
///
/// Each field is a [`Value`](crate::Value) or another table, and is given a [`Field`]. Its
/// documentation is also what users see. See the [crate's example](crate).
#[macro_export]
macro_rules! table {
    ($(
        $(#[doc = $table_doc:literal])*
        $(#[derive($($derived:path),*)])?
        $visibility:vis struct $name:ident($prefix:literal) {$(
            $(#[doc = $doc:literal])*
            $field_visibility:vis $field:ident: $type:ty = $declaration:expr
        ),+ $(,)?}
    )*) => {$(
        $(#[doc = $table_doc])*
        $(#[derive($($derived),*)])?
        $visibility struct $name {$(
            $(#[doc = $doc])*
            $field_visibility $field: $type,
        )+}

        const _: () = {
            use ::core::fmt::{Result as FmtResult, Write as FmtWrite};
            use ::core::option::Option as CoreOption;
            use ::core::result::Result as CoreResult;
            use $crate::__private::{Declaration as UcsDeclaration, Node as UcsNode, Note as UcsNote};

            const UCS_LEN: usize = 0 $(+ <$type as UcsNode>::LEN)+;

            impl $crate::Table for $name {
                const SCHEMA: &'static $crate::__private::Schema = &$crate::__private::Schema {
                    prefix: $prefix,
                    doc: concat!($($table_doc, "\n"),*),
                    fields: &[$(UcsDeclaration {
                        field: $crate::Field::checked($declaration, <$type as UcsNode>::NESTED.is_some()),
                        doc: concat!($($doc, "\n"),*),
                        nested: <$type as UcsNode>::NESTED,
                    }),+],
                };
                type Notes<'a> = [UcsNote<'a>; UCS_LEN];

                fn notes<'a>() -> Self::Notes<'a> {
                    [UcsNote::DEFAULT; UCS_LEN]
                }
            }

            impl UcsNode for $name {
                const LEN: usize = UCS_LEN;
                const NESTED: CoreOption<&'static $crate::__private::Schema> =
                    CoreOption::Some(<Self as $crate::Table>::SCHEMA);

                fn build(
                    defaults: &mut dyn FnMut() -> CoreOption<&'static str>,
                ) -> CoreResult<Self, $crate::ValueError> {
                    CoreResult::Ok(Self { $($field: UcsNode::build(defaults)?),+ })
                }

                fn assign(
                    node: CoreOption<&mut Self>,
                    index: usize,
                    text: &str,
                ) -> CoreResult<(), $crate::ValueError> {
                    $(let CoreOption::Some(index) = index.checked_sub(<$type as UcsNode>::LEN) else {
                        return UcsNode::assign(node.map(|node| &mut node.$field), index, text);
                    };)+
                    let _ = index;
                    CoreResult::Ok(())
                }

                fn write_value(&self, index: usize, out: &mut dyn FmtWrite) -> FmtResult {
                    $(let CoreOption::Some(index) = index.checked_sub(<$type as UcsNode>::LEN) else {
                        return UcsNode::write_value(&self.$field, index, out);
                    };)+
                    let _ = index;
                    CoreResult::Ok(())
                }

                fn write_syntax(index: usize, out: &mut dyn FmtWrite) -> FmtResult {
                    $(let CoreOption::Some(index) = index.checked_sub(<$type as UcsNode>::LEN) else {
                        return <$type as UcsNode>::write_syntax(index, out);
                    };)+
                    let _ = index;
                    CoreResult::Ok(())
                }
            }
        };
    )*};
}
