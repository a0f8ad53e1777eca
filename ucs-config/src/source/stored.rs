//! Copies of files.

use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::string::{String, ToString};
use std::vec::Vec;
use std::{format, fs};

use super::entry::{Entry, Role};
use super::file::Entries;
use super::line::Syntax;
use super::machine::Machine;
use crate::origin::Origin;

pub(crate) const MAX_FILE: u64 = 16 << 20;

pub(super) fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    if fs::File::open(path)?.take(MAX_FILE + 1).read_to_end(&mut text)? as u64 > MAX_FILE {
        return Err(io::Error::new(ErrorKind::FileTooLarge, "the file is longer than 16 MiB"));
    }
    Ok(text)
}

#[derive(Clone, Debug)]
struct File {
    name: String,
    role: Role,
    /// Its text, or why that could not be read.
    text: Result<Vec<u8>, (ErrorKind, String)>,
}

/// Files, in the order in which they are applied.
#[derive(Clone, Debug, Default)]
pub(crate) struct Files {
    files: Vec<File>,
    pub(crate) unreachable: Vec<PathBuf>,
}

impl Files {
    /// Adds a file that must be there.
    pub(crate) fn add(&mut self, path: &Path, role: Role) {
        let text = read_file(path).map_err(|error| (error.kind(), error.to_string()));
        self.files.push(File { name: path.to_string_lossy().into_owned(), role, text });
    }

    /// Adds a file if it is there. Nothing says that it is when its folder cannot be searched.
    pub(crate) fn search(&mut self, path: &Path, role: Role) {
        match fs::metadata(path).map_err(|error| error.kind()) {
            Ok(_) => self.add(path, role),
            Err(ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
            Err(_) => self.unreachable.push(path.into()),
        }
    }

    /// Fails for the first file that could not be read for a fatal reason.
    pub(super) fn check(&self, is_fatal: fn(ErrorKind) -> bool) -> io::Result<()> {
        self.files.iter().try_for_each(|File { name, text, .. }| match text {
            Err((kind, cause)) if is_fatal(*kind) => {
                Err(io::Error::new(*kind, format!("{name:?}: {cause}")))
            }
            _ => Ok(()),
        })
    }

    pub(super) fn has_text(&self) -> bool {
        self.files.iter().any(|file| file.text.as_ref().is_ok_and(|text| !text.is_empty()))
    }

    /// Their settings, and a malformed entry for each file that could not be read.
    pub(crate) fn entries<'a>(
        &'a self,
        machine: Machine<'a>,
        syntax: Syntax,
    ) -> impl Iterator<Item = Entry<'a>> + Clone {
        self.files.iter().flat_map(move |File { name, role, text }| {
            let unread = text.as_ref().err().map(|(_, cause)| {
                let origin = Origin::File { name, line: 1 };
                Entry::malformed(&[], cause.as_bytes(), origin, "the file cannot be read")
            });
            let entries = Entries::new(name, text.as_deref().unwrap_or_default(), machine, syntax);
            entries.map(|entry| Entry { role: *role, ..entry }).chain(unread)
        })
    }
}
