//! How a field is named and what it starts as.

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

    /// Another table, whose fields answer to this table's prefix as well as their own. This
    /// table's wins, unless it is empty. `defaults` replaces the defaults of some of them, by name.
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
    pub const fn has_no_default(self) -> bool {
        self.default.is_none()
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
