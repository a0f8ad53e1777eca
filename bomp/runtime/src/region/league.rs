//! Where a team stands in a `teams` construct.

/// Where a team stands in a `teams` construct.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct League {
    /// The team's number.
    pub index: u32,
    /// How many teams there are.
    pub size: u32,
    /// The thread limit to go back to afterwards.
    pub(crate) outer_limit: u32,
}

impl League {
    pub(crate) const ALONE: Self = Self { index: 0, size: 1, outer_limit: 0 };
}
