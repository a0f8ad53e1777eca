//! How one member's part of a mechanism reaches the same part of the others.

/// The `T` of each member of a team. The team implements it, so a mechanism need not know the team.
pub(crate) trait Members<T> {
    /// # Panics
    ///
    /// If the team has never had so many members.
    fn member(&self, index: u32) -> &T;
}
