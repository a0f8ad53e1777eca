//! The files and the environment of a process.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::string::String;
use std::vec::Vec;
use std::{env, format, io};

use super::cpu::name_cpu;
use super::entry::{Entry, Role};
use super::line::Syntax;
use super::machine::Machine;
use super::stored::{Files, MAX_FILE, read_file};
use crate::origin::Origin;

/// A copy of some files and of the environment, which tables can borrow from.
#[derive(Clone, Debug)]
pub struct System {
    files: Files,
    environment: Vec<(OsString, OsString)>,
    cpu: (&'static str, &'static str),
    product: String,
}

impl System {
    /// The longest file that is read, in bytes.
    pub const MAX_FILE: u64 = MAX_FILE;

    /// Reads the environment, and the files of `project` in UCX's order. For `"ucx"` they are
    /// `ucx.conf` in `/etc/ucx`, `../etc/ucx` from the program, `$HOME`, `$UCX_CONFIG_DIR` and the
    /// working directory.
    ///
    /// A file that is found but cannot be read is a malformed entry: it fails a strict load, and a
    /// lenient one reports it and goes on.
    ///
    /// # Errors
    ///
    /// If a file is longer than [`MAX_FILE`](Self::MAX_FILE). The error names it.
    pub fn read(project: &str) -> io::Result<Self> {
        let variable = |name: &str| env::var_os(name).filter(|path| !path.is_empty());
        let prefix = env::current_exe().ok().and_then(|exe| Some(exe.parent()?.parent()?.into()));
        let directories = [
            Some(Path::new("/etc").join(project)),
            prefix.map(|prefix: PathBuf| prefix.join("etc").join(project)),
            variable("HOME").map(PathBuf::from),
            variable(&format!("{}_CONFIG_DIR", project.to_ascii_uppercase())).map(PathBuf::from),
            Some(".".into()),
        ];
        let name = format!("{project}.conf");
        let paths = directories.into_iter().flatten().map(|directory| directory.join(&name));
        let system = Self::search(paths);
        system.files.check(|kind| kind == io::ErrorKind::FileTooLarge).map(|()| system)
    }

    /// Reads the environment, and those of these files that exist. Later ones override earlier.
    ///
    /// # Errors
    ///
    /// If a file cannot be read, or is longer than [`MAX_FILE`](Self::MAX_FILE). The error names it.
    pub fn with_files(paths: impl IntoIterator<Item: AsRef<Path>>) -> io::Result<Self> {
        let system = Self::search(paths);
        system.files.check(|_| true).map(|()| system)
    }

    fn search(paths: impl IntoIterator<Item: AsRef<Path>>) -> Self {
        let mut files = Files::default();
        paths.into_iter().for_each(|path| files.search(path.as_ref(), Role::Plain));
        let text = |path| read_file(Path::new(path)).ok().and_then(|b| String::from_utf8(b).ok());
        // The kernel takes a while over these, and few files ask.
        let is_asked = files.has_text();
        let fact = |path| is_asked.then(|| text(path)).flatten().unwrap_or_default();
        Self {
            environment: env::vars_os().collect(),
            cpu: name_cpu(&fact("/proc/cpuinfo")),
            product: fact("/sys/devices/virtual/dmi/id/product_name").trim().into(),
            files,
        }
    }

    /// The files that were passed over because their folder cannot be searched, such as another
    /// user's home.
    pub fn unreachable(&self) -> &[PathBuf] {
        &self.files.unreachable
    }

    /// The settings of the files in order, and then those of the environment.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> + Clone {
        let machine = Machine::new(self.cpu.0, self.cpu.1, &self.product);
        let variables = self.environment.iter().map(|(name, text)| {
            let (name, text) = (name.as_encoded_bytes(), text.as_encoded_bytes());
            let role = if name.ends_with(b"_CONFIG_DIR") { Role::SearchPath } else { Role::Plain };
            Entry { role, ..Entry::new(name, text, Origin::Environment) }
        });
        self.files.entries(machine, Syntax::Ucx).chain(variables)
    }
}
