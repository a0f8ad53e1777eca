//! Several tables that are loaded at once.
//!
//! Each takes its own settings as it would alone. A name is reported as unknown only if none of
//! them has it, with the nearest name that any has, and each mistake is reported once.
//!
//! ```
//! use ucs_config::{Config, Field, group, source, table};
//!
//! table! {
//!     struct Interface("") { peers: u32 = Field::new("MAX_NUM_EPS", "inf") }
//!     struct Tcp("TCP_") { interface: Interface = Field::inherit(&[]) }
//!     struct Rc("RC_") { interface: Interface = Field::inherit(&[]) }
//! }
//!
//! let (mut tcp, mut rc) = (Config::<Tcp>::new("UCX_")?, Config::<Rc>::new("UCX_")?);
//! let line = "UCX_TCP_MAX_NUM_EPS=4 UCX_MAX_NUM_EPS=8";
//! group::load(&mut [&mut tcp, &mut rc], source::command_line(line))?;
//! assert_eq!((tcp.interface.peers, rc.interface.peers), (4, 8));
//!
//! let error = group::load(&mut [&mut tcp, &mut rc], source::command_line("UCX_TPC_MAX_NUM_EPS=1"));
//! assert_eq!(error.unwrap_err().suggestion().unwrap().to_string(), "UCX_TCP_MAX_NUM_EPS");
//! # Ok::<(), ucs_config::Error<'static>>(())
//! ```

use core::fmt::{self, Write};

use super::config::Config;
use super::declare::Table;
use super::load::{Unknown, all_or_none};
use super::print::PrintFlags;
use super::setting::Takers;
use crate::error::{Advice, Error, ErrorKind};
use crate::source::Entry;

/// A [`Config`] of any table. Nothing else can be one.
#[expect(private_bounds, reason = "it seals the trait, and keeps its methods out of the interface")]
pub trait Member<'a>: Erased<'a> {}

impl<'a, T: Table> Member<'a> for Config<'a, T> {}

trait Erased<'a> {
    fn takers(&self, entry: &Entry<'_>) -> usize;
    fn take(&mut self, entry: Entry<'a>, stores: bool) -> Option<Error<'a>>;
    fn print(&self, takers: Takers<'_>, out: &mut dyn Write, flags: PrintFlags) -> fmt::Result;
}

impl<'a, T: Table> Erased<'a> for Config<'a, T> {
    fn takers(&self, entry: &Entry<'_>) -> usize {
        Config::takers(self, entry)
    }

    fn take(&mut self, entry: Entry<'a>, stores: bool) -> Option<Error<'a>> {
        Config::take(self, entry, stores.then_some(entry.origin), Unknown::All)
    }

    fn print(&self, takers: Takers<'_>, out: &mut dyn Write, flags: PrintFlags) -> fmt::Result {
        self.print_among(takers, out, flags)
    }
}

/// Offers a setting to each table, and returns the one report that says most.
fn take<'a>(
    tables: &mut [&mut dyn Member<'a>],
    entry: Entry<'a>,
    stores: bool,
) -> Option<Error<'a>> {
    let is_known = tables.iter().any(|table| table.takers(&entry) > 0);
    let asked = tables.iter_mut().filter(|table| !is_known || table.takers(&entry) > 0);
    asked.filter_map(|table| table.take(entry, stores)).min_by_key(|error| {
        let distance =
            if let Advice::Name { distance, .. } = error.advice { distance } else { u8::MAX };
        (error.kind == ErrorKind::Deprecated, distance)
    })
}

/// Takes all the settings of a source into `tables`, or changes none of them.
///
/// # Errors
///
/// The first bad value, malformed line, or name that starts as theirs do, say with `UCX_`, and that
/// none of them has.
pub fn load<'a, S>(tables: &mut [&mut dyn Member<'a>], source: S) -> Result<(), Error<'a>>
where
    S: IntoIterator<Item = Entry<'a>, IntoIter: Clone>,
{
    all_or_none(source.into_iter(), |entry, stores| take(tables, entry, stores))
}

/// Takes the good settings of a source into `tables`, and reports each of the others.
pub fn load_lenient<'a>(
    tables: &mut [&mut dyn Member<'a>],
    source: impl IntoIterator<Item = Entry<'a>>,
    report: impl FnMut(Error<'a>),
) {
    source.into_iter().filter_map(|entry| take(tables, entry, true)).for_each(report);
}

/// Writes `tables` as one file that gives each the same values. See [`Config::print`].
///
/// # Errors
///
/// Those of `out`.
pub fn print(tables: &[&dyn Member<'_>], out: &mut dyn Write, flags: PrintFlags) -> fmt::Result {
    let takers = |entry: &Entry<'_>| tables.iter().map(|table| table.takers(entry)).sum();
    tables.iter().try_for_each(|table| table.print(&takers, out, flags))
}
