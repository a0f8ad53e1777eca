//! Filling a table from sources.

use core::ffi::CStr;

use super::config::Config;
use super::declare::Table;
use super::name::{FullName, MAX_NAME, strip};
use crate::error::{Advice, Error, ErrorKind};
use crate::origin::Origin;
use crate::source::{Entry, Role};
use crate::value::ValueError;

/// Which unknown names under a table's stem are mistakes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unknown {
    /// Those under its own prefixes. The others may be for another table.
    Own,
    /// All: no other table has them.
    All,
}

/// Gives all of a source to `take`, which stores a setting only if it is told to, or gives it none.
pub(super) fn all_or_none<'a>(
    entries: impl Iterator<Item = Entry<'a>> + Clone,
    mut take: impl FnMut(Entry<'a>, bool) -> Option<Error<'a>>,
) -> Result<(), Error<'a>> {
    let mut faults = entries.clone().filter_map(|entry| take(entry, false));
    faults.find(|error| error.kind != ErrorKind::Deprecated).map_or(Ok(()), Err)?;
    entries.for_each(|entry| _ = take(entry, true));
    Ok(())
}

impl<'a, T: Table> Config<'a, T> {
    /// Takes all the settings of a source, or none. To take several sources so, chain them.
    ///
    /// # Errors
    ///
    /// The first bad value, malformed line or unknown name under the table's prefix. A name such
    /// as `UCX_RC_SEG_SIZE` is not under that of a table for `UCX_TCP_`, and is passed over.
    pub fn load<S>(&mut self, source: S) -> Result<(), Error<'a>>
    where
        S: IntoIterator<Item = Entry<'a>, IntoIter: Clone>,
    {
        all_or_none(source.into_iter(), |entry, stores| {
            self.take(entry, stores.then_some(entry.origin), Unknown::Own)
        })
    }

    /// Takes the good settings of a source, and reports each of the others.
    pub fn load_lenient(
        &mut self,
        source: impl IntoIterator<Item = Entry<'a>>,
        mut report: impl FnMut(Error<'a>),
    ) {
        source
            .into_iter()
            .filter_map(|entry| self.take(entry, Some(entry.origin), Unknown::Own))
            .for_each(&mut report);
    }

    /// As [`load_lenient`](Self::load_lenient), for a source that, like `getenv`, can only be asked
    /// for one name at a time. `lookup` passes a name's value, if it has one, to its second argument.
    pub fn load_by_name(
        &mut self,
        mut lookup: impl FnMut(&CStr, &mut dyn FnMut(&[u8])),
        mut report: impl FnMut(Error<'_>),
    ) {
        let origin = Origin::Environment;
        let stems = [Some(self.stems.general), self.stems.specific];
        T::SCHEMA.walk(&mut |leaf| {
            let prefixes = leaf.prefixes().enumerate();
            let distinct = prefixes.filter(|&(at, own)| {
                (const { !T::SCHEMA.inherits() }) || leaf.prefixes().take(at).all(|p| p != own)
            });
            for (_, prefix) in distinct {
                for (stem, name) in
                    stems.iter().flatten().flat_map(|s| leaf.names().map(move |n| (s, n)))
                {
                    let full = FullName(*stem, [prefix, name]).joined::<{ MAX_NAME + 1 }>();
                    let Some(mut bytes) = full else { continue };
                    let Ok(()) = bytes.push(0) else { continue };
                    let Ok(name) = CStr::from_bytes_with_nul(&bytes) else { continue };
                    lookup(name, &mut |text| {
                        let entry = Entry::new(name.to_bytes(), text, origin);
                        self.take(entry, Some(origin), Unknown::Own).map(&mut report);
                    });
                }
            }
        });
    }

    /// Checks a setting, and with an origin stores it too.
    pub(super) fn take<'t>(
        &mut self,
        entry: Entry<'t>,
        store: Option<Origin<'a>>,
        unknown: Unknown,
    ) -> Option<Error<'t>>
    where
        'a: 't,
    {
        let Entry { name, text, origin, fault, role } = entry;
        let found = self.split(&entry);
        let (kind, advice) = if let Some(cause) = fault {
            // A command line is shared with the kernel, whose own words are none of ours.
            let is_ours = origin != Origin::CommandLine
                || found.is_some_and(|found| {
                    self.reports(found.short, unknown) || self.takers(&entry) > 0
                });
            is_ours.then_some((ErrorKind::Malformed(cause), Advice::None))?
        } else {
            let found = found?;
            let value = str::from_utf8(text).map_err(|_| ValueError::Other("not valid UTF-8"));
            match self.assign(&|leaf| leaf.rank(found.short), &found, value, store)? {
                (ErrorKind::Unknown, _) => {
                    let is_mistake = role != Role::SearchPath && self.reports(found.short, unknown);
                    is_mistake.then(|| (ErrorKind::Unknown, Self::nearest(name, found.short)))?
                }
                report => report,
            }
        };
        Some(Error { kind, name, text, origin, advice })
    }

    /// Whether it is a mistake if no field has this name, which is without its stem.
    fn reports(&self, short: &[u8], unknown: Unknown) -> bool {
        let is_own = || {
            let is_under = |prefix: &str| !prefix.is_empty() && strip(&[prefix], short).is_some();
            let mut is_own = false;
            T::SCHEMA.walk(&mut |leaf| is_own |= leaf.prefixes().any(is_under));
            is_own
        };
        self.reports_unknown
            && (const { T::SCHEMA.prefix.is_empty() } || unknown == Unknown::All || is_own())
    }
}
