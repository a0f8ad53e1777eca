//! Filling a table from sources.

use core::ffi::CStr;

use super::{Config, FullName, MAX_NAME, Origin, Table};
use crate::error::Advice;
use crate::source::Entry;
use crate::{Error, ErrorKind, ValueError};

impl<'a, T: Table> Config<'a, T> {
    /// Takes all the settings of a source, or none. To take several sources so, chain them.
    ///
    /// # Errors
    ///
    /// The first bad value, malformed line or unknown name under the table's prefix.
    pub fn load<S>(&mut self, source: S) -> Result<(), Error<'a>>
    where
        S: IntoIterator<Item = Entry<'a>, IntoIter: Clone>,
    {
        let entries = source.into_iter();
        for entry in entries.clone() {
            let fault = self.take(entry, None).filter(|error| error.kind != ErrorKind::Deprecated);
            fault.map_or(Ok(()), Err)?;
        }
        self.load_lenient(entries, |_| {});
        Ok(())
    }

    /// Takes the good settings of a source, and reports each of the others.
    pub fn load_lenient(
        &mut self,
        source: impl IntoIterator<Item = Entry<'a>>,
        mut report: impl FnMut(Error<'a>),
    ) {
        source
            .into_iter()
            .filter_map(|entry| self.take(entry, Some(entry.origin)))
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
        let stems = [Some(self.general), self.specific];
        T::SCHEMA.walk(&mut |leaf| {
            let prefixes = leaf.prefixes().enumerate();
            let distinct = prefixes.filter(|&(at, own)| leaf.prefixes().take(at).all(|p| p != own));
            for (_, prefix) in distinct {
                for (stem, name) in
                    stems.iter().flatten().flat_map(|s| leaf.names().map(move |n| (s, n)))
                {
                    let full = FullName(*stem, [prefix, name]);
                    let bytes: heapless::Vec<u8, { MAX_NAME + 1 }> =
                        full.bytes().chain([0]).take(MAX_NAME + 1).collect();
                    let Ok(name) = CStr::from_bytes_with_nul(&bytes) else { continue };
                    lookup(name, &mut |text| {
                        let entry = Entry::new(name.to_bytes(), text, origin);
                        self.take(entry, Some(origin)).map(&mut report);
                    });
                }
            }
        });
    }

    /// Checks a setting, and with an origin stores it too.
    fn take<'t>(&mut self, entry: Entry<'t>, store: Option<Origin<'a>>) -> Option<Error<'t>>
    where
        'a: 't,
    {
        let Entry { name, text, origin, fault } = entry;
        let error = |(kind, advice)| Error { kind, name, text, origin, advice };
        let split = self.split(name);
        if let Some(cause) = fault {
            // A command line is shared with the kernel, whose own words are none of ours.
            let is_ours = origin != Origin::CommandLine
                || split.is_some_and(|(short, _)| self.reports_unknown || self.knows(short));
            return is_ours.then(|| error((ErrorKind::Malformed(cause), Advice::None)));
        }
        let (short, bonus) = split?;
        let value = str::from_utf8(text).map_err(|_| ValueError::Other("not valid UTF-8"));
        match self.assign(&|leaf| Some(leaf.rank(short)? + bonus), value, store)? {
            (ErrorKind::Unknown, _) => {
                self.reports_unknown.then(|| error((ErrorKind::Unknown, self.nearest(name, short))))
            }
            report => Some(error(report)),
        }
    }

    fn knows(&self, short: &[u8]) -> bool {
        let mut is_known = false;
        T::SCHEMA.walk(&mut |leaf| is_known |= leaf.rank(short).is_some());
        is_known
    }
}
