//! Where a value came from.

use core::fmt;

use crate::text::Escaped;

/// Where a value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Origin<'a> {
    /// The table's declaration.
    Default,
    /// A file.
    File {
        /// Its name.
        name: &'a str,
        /// The line, counted from one.
        line: u32,
    },
    /// A kernel's command line, or a program's `--mca` arguments.
    CommandLine,
    /// The environment, or something that is asked for one name at a time.
    Environment,
    /// The program, as a pair or through [`Config::set`](crate::Config::set).
    Program,
}

impl fmt::Display for Origin<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::File { name, line } => return write!(f, "{}:{line}", Escaped(name.as_bytes())),
            Self::Default => "default",
            Self::CommandLine => "command line",
            Self::Environment => "environment",
            Self::Program => "program",
        })
    }
}
