use super::extended::Shared;
use super::{Counter, Properties};

/// A counter that moves only when it is told to, for tests. Give a clock a reference to it.
#[derive(Debug)]
pub struct Manual(Shared);

impl Manual {
    /// A counter at zero.
    pub const fn new() -> Self {
        Self(Shared::new(0))
    }

    /// Moves it on, as far as the largest count.
    pub fn advance(&self, ticks: u64) {
        self.0.update(|count| count.saturating_add(ticks));
    }
}

impl Default for Manual {
    fn default() -> Self {
        Self::new()
    }
}

impl Counter for Manual {
    fn read(&self) -> u64 {
        self.0.update(|count| count)
    }

    fn properties(&self) -> Properties {
        Properties::SYSTEM
    }

    fn name(&self) -> &'static str {
        "manual"
    }
}
