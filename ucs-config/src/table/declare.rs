//! Declaring a table.

use super::node::Node;
use super::schema::{Note, Schema};

/// A struct that [`table!`](crate::table) has declared.
pub trait Table: Node {
    #[doc(hidden)]
    const SCHEMA: &'static Schema;
    #[doc(hidden)]
    type Notes<'a>: AsRef<[Note<'a>]> + AsMut<[Note<'a>]>;
    #[doc(hidden)]
    fn notes<'a>() -> Self::Notes<'a>;
}

/// Declares a struct of settings. Its prefix goes before the names of its fields.
///
/// Each field is a [`Value`](crate::Value) or another table, and is given a
/// [`Field`](crate::Field). Its documentation is also what users see. See the [crate's example](crate).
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
            use $crate::__private::{Declaration as UcsDeclaration, Node as UcsNode, Note as UcsNote, Reader as UcsReader};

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

                fn build<UcsR: UcsReader>(
                    reader: UcsR,
                    defaults: &mut dyn FnMut() -> CoreOption<&'static str>,
                ) -> CoreResult<Self, $crate::ValueError> {
                    CoreResult::Ok(Self { $($field: UcsNode::build(reader, defaults)?),+ })
                }

                fn assign<UcsR: UcsReader, const UCS_HAS_NO_DEFAULT: bool>(
                    reader: UcsR,
                    node: CoreOption<&mut Self>,
                    index: usize,
                    text: &str,
                ) -> CoreResult<(), $crate::ValueError> {
                    $(let CoreOption::Some(index) = index.checked_sub(<$type as UcsNode>::LEN) else {
                        let node = node.map(|node| &mut node.$field);
                        return UcsNode::assign::<UcsR, { $crate::Field::has_no_default($declaration) }>(
                            reader, node, index, text,
                        );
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
