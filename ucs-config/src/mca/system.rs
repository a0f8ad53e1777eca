//! The files, the environment and the arguments of a process, as Open MPI finds them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::string::String;
use std::vec::Vec;
use std::{env, format};

use super::source::arguments;
use crate::origin::Origin;
use crate::source::line::{Syntax, option};
use crate::source::stored::Files;
use crate::source::{Entry, Machine, Role};

/// A copy of Open MPI's sources, which tables can borrow from.
///
/// | Source | Found at |
/// |---|---|
/// | files | `$HOME/.openmpi/mca-params.conf` and `openmpi-mca-params.conf`, or the list in `mca_base_param_files`, which may be `none` |
/// | tune files | the list after `--tune`, or in `mca_base_envar_file_prefix` |
/// | the override file | `openmpi-mca-params-override.conf` |
///
/// In a list, which has commas, the first file wins. Files with no folder above are in
/// `$OPAL_SYSCONFDIR`, or else in the first that has either of `$OPAL_PREFIX/etc`, `../etc` from the
/// program, `/etc/openmpi` and `/etc`.
///
/// A file that cannot be read, is longer than 16 MiB, or is a tune file and is missing, is a
/// malformed entry: it fails a strict load, and a lenient one reports it and goes on.
#[derive(Clone, Debug)]
pub struct System {
    files: Files,
    environment: Vec<(OsString, OsString)>,
    arguments: Vec<Vec<u8>>,
}

const SITE_FILE: &str = "openmpi-mca-params.conf";
const OVERRIDE_FILE: &str = "openmpi-mca-params-override.conf";

impl System {
    /// Reads the process's own environment and arguments, and the files that they lead to.
    pub fn read() -> Self {
        Self::new(env::vars_os(), env::args_os().skip(1))
    }

    /// The same for a given environment and arguments, such as those of a job to be launched.
    pub fn new(
        environment: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
        arguments: impl IntoIterator<Item: Into<OsString>>,
    ) -> Self {
        let mut system = Self {
            files: Files::default(),
            environment: environment.into_iter().map(|(n, v)| (n.into(), v.into())).collect(),
            arguments: arguments.into_iter().map(|word| word.into().into_encoded_bytes()).collect(),
        };
        system.files = system.find_files();
        system
    }

    /// The files that were passed over because their folder cannot be searched, such as another
    /// user's home.
    pub fn unreachable(&self) -> &[PathBuf] {
        &self.files.unreachable
    }

    /// The settings of all the sources.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> + Clone {
        let files = self.files.entries(Machine::default(), Syntax::OpenMpi);
        files.chain(self.variables()).chain(arguments(&self.arguments))
    }

    fn variables(&self) -> impl Iterator<Item = Entry<'_>> + Clone {
        self.environment.iter().map(|(name, text)| {
            Entry::new(name.as_encoded_bytes(), text.as_encoded_bytes(), Origin::Environment)
        })
    }

    fn directory(&self, variable: &str) -> Option<&Path> {
        let (_, path) = self.environment.iter().rfind(|(name, _)| name == variable)?;
        (!path.is_empty()).then(|| Path::new(path))
    }

    /// A parameter that says where files are, and so cannot be in one.
    fn parameter(&self, name: &str) -> Option<&[u8]> {
        let is_called =
            |entry: &Entry<'_>, name: &str| entry.name.eq_ignore_ascii_case(name.as_bytes());
        let variable = format!("OMPI_MCA_{name}");
        let variables = self.variables().filter(|entry| is_called(entry, &variable));
        let given = arguments(&self.arguments).filter(|entry| is_called(entry, name));
        variables.chain(given).last()?.text()
    }

    /// The paths of a list, from the one that counts least.
    fn paths(&self, list: &[u8]) -> Vec<PathBuf> {
        let list = String::from_utf8_lossy(list);
        let paths = list.rsplit(',').map(str::trim).filter(|path| !path.is_empty());
        let expand = |path: &str| match path.strip_prefix("~/").zip(self.directory("HOME")) {
            Some((path, home)) => home.join(path),
            None => path.into(),
        };
        paths.map(expand).collect()
    }

    fn site_directory(&self) -> Option<PathBuf> {
        let installed =
            env::current_exe().ok().and_then(|exe| Some(exe.parent()?.parent()?.join("etc")));
        let prefixed = self.directory("OPAL_PREFIX").map(|prefix| prefix.join("etc"));
        let usual = [prefixed, installed, Some("/etc/openmpi".into()), Some("/etc".into())];
        let has_files = |directory: &PathBuf| {
            [SITE_FILE, OVERRIDE_FILE].iter().any(|file| directory.join(file).exists())
        };
        let given = self.directory("OPAL_SYSCONFDIR").map(PathBuf::from);
        given.or_else(|| usual.into_iter().flatten().find(has_files))
    }

    fn find_files(&self) -> Files {
        let (mut files, site) = (Files::default(), self.site_directory());
        let at_site = |file| site.as_ref().map(|directory| directory.join(file));
        let (list, older) =
            (self.parameter("mca_base_param_files"), self.parameter("mca_param_files"));
        if list.or(older) == Some(b"none") {
            return files;
        }
        let paths = list.map(|list| self.paths(list)).unwrap_or_else(|| {
            // Under its older name the list does not replace the usual files, and they beat it.
            let mut paths = self.paths(older.unwrap_or_default());
            paths.extend(at_site(SITE_FILE));
            paths.extend(self.directory("HOME").map(|home| home.join(".openmpi/mca-params.conf")));
            paths
        });
        paths.iter().for_each(|path| files.search(path, Role::Plain));

        let options = self.arguments.split(|word| word == b"--").next().unwrap_or_default();
        let given = options.windows(2).filter(|pair| option(&pair[0]) == Some(b"tune"));
        let mut lists: Vec<&[u8]> = given.map(|pair| &*pair[1]).collect();
        if lists.is_empty() {
            lists.extend(self.parameter("mca_base_envar_file_prefix"));
        }
        self.paths(&lists.join(&b',')).iter().for_each(|path| files.add(path, Role::Tune));

        at_site(OVERRIDE_FILE).iter().for_each(|path| files.search(path, Role::Override));
        files
    }
}
