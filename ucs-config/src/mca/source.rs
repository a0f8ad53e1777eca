//! Open MPI's sources that need no system.

use crate::origin::Origin;
use crate::source::file::Entries;
use crate::source::line::{INCOMPLETE, Syntax, is_mca_option};
use crate::source::{Entry, Machine};

/// The parameters in the text of an `mca-params.conf` or a tune file. `name` is for messages.
///
/// ```text
/// # A comment. So are lines after //, and all between /* and */.
/// btl = self,tcp
/// mca_base_env_list = A=1;B=2
/// --mca btl_tcp_if_include "eth0" -x VARIABLE=value --mca btl_tcp_links 2
/// ```
///
/// `-x` sets no parameter, and is passed over. A value is the rest of its line, but for quotes round
/// all of it and a comment after it, which Open MPI would take as a part of a string.
pub fn file<'a, T>(name: &'a str, text: &'a T) -> impl Iterator<Item = Entry<'a>> + Clone
where
    T: AsRef<[u8]> + ?Sized,
{
    Entries::new(name, text.as_ref(), Machine::default(), Syntax::OpenMpi)
}

/// The parameters that `--mca NAME VALUE` sets in a program's arguments, up to `--`.
///
/// `--gmca` and `--omca` are the same, and one hyphen will do. Other arguments are passed over.
pub fn arguments<A: AsRef<[u8]>>(arguments: &[A]) -> impl Iterator<Item = Entry<'_>> + Clone {
    let mut words = arguments.iter().map(AsRef::as_ref);
    let entries = core::iter::from_fn(move || {
        words.find(|&word| word == b"--" || is_mca_option(word)).filter(|word| word != b"--")?;
        let (name, origin) = (words.next()?, Origin::CommandLine);
        Some(match words.next() {
            // As `mpirun` does, for scripts that quote twice.
            Some([b'"', text @ .., b'"'] | text) => Entry::new(name, text, origin),
            None => Entry::malformed(name, name, origin, INCOMPLETE),
        })
    });
    entries.fuse()
}
