//! Where settings come from. A source is any iterator of [`Entry`].

mod command_line;
mod file;
#[cfg(feature = "std")]
mod system;

pub use command_line::command_line;
pub use file::{Machine, file};
#[cfg(feature = "std")]
pub use system::System;

use crate::Origin;

/// One setting as a source has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Entry<'a> {
    pub(crate) name: &'a [u8],
    pub(crate) text: &'a [u8],
    pub(crate) origin: Origin<'a>,
    /// Why it is no setting at all.
    pub(crate) fault: Option<&'static str>,
}

impl<'a> Entry<'a> {
    /// A setting, for a source of your own.
    pub const fn new(name: &'a [u8], text: &'a [u8], origin: Origin<'a>) -> Self {
        Self { name, text, origin, fault: None }
    }

    /// Its name.
    pub const fn name(&self) -> &'a [u8] {
        self.name
    }

    /// The text of its value, or `None` if the source is malformed here.
    pub const fn text(&self) -> Option<&'a [u8]> {
        if self.fault.is_none() { Some(self.text) } else { None }
    }

    fn malformed(name: &'a [u8], text: &'a [u8], origin: Origin<'a>, cause: &'static str) -> Self {
        Self { name, text, origin, fault: Some(cause) }
    }
}

/// Names and values that the program has at hand.
pub fn pairs<'a>(pairs: &[(&'a str, &'a str)]) -> impl Iterator<Item = Entry<'a>> + Clone {
    pairs.iter().map(|(name, text)| Entry::new(name.as_bytes(), text.as_bytes(), Origin::Program))
}

/// What comes before and after the first byte that is `wanted`.
fn split_once(text: &[u8], wanted: impl Fn(u8) -> bool) -> Option<(&[u8], &[u8])> {
    let at = text.iter().position(|&byte| wanted(byte))?;
    Some((&text[..at], &text[at + 1..]))
}
