//! What a program, a library or a folder needs of an OpenMP runtime.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use keel_objects::{Object, is_runtime_name};
use memchr::memmem;
use walkdir::WalkDir;

use crate::files::{interpreter_of_script, map, shown};
use crate::installation::Installation;

/// The bits of a file's mode with which it runs as its owner or its group.
const SET_ID: u32 = 0o6000;

/// Why a file cannot run on Keel.
pub(crate) enum Obstacle {
    Missing(Vec<String>),
    BuiltIn,
    OtherMachine,
    OtherLibc,
    SetId,
}

impl std::fmt::Display for Obstacle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Missing(names) => {
                write!(f, "needs {}, which Keel does not have", names.join(", "))
            }
            Self::BuiltIn => f.write_str(
                "has an OpenMP runtime built in: link it again, with Keel's or with a shared one",
            ),
            Self::OtherMachine => {
                f.write_str("is for another kind of processor than this build of Keel")
            }
            Self::OtherLibc => f.write_str(
                "uses musl, whose loader cannot be directed: link it with Keel's library for musl",
            ),
            Self::SetId => f.write_str(
                "runs as another user or group, for which the loader takes no directions",
            ),
        }
    }
}

#[derive(Default)]
pub(crate) struct Survey {
    /// For a script: the program that runs it.
    pub(crate) interpreter: Option<PathBuf>,
    /// Each runtime that is there or would be loaded, with the files that would load it.
    pub(crate) runtimes: BTreeMap<PathBuf, usize>,
    /// Those of them that the loader would not find.
    pub(crate) absent: BTreeSet<PathBuf>,
    /// The files that import from a runtime, and all that they import.
    pub(crate) users: Vec<PathBuf>,
    pub(crate) imports: BTreeSet<String>,
    /// Files that import OpenACC's functions, and those that have Keel built in.
    pub(crate) openacc: Vec<PathBuf>,
    pub(crate) with_keel: Vec<PathBuf>,
    pub(crate) obstacles: Vec<(PathBuf, Obstacle)>,
    /// What could not be read, and why.
    pub(crate) unread: Vec<String>,
    /// The bytes of thread-local data in a program's libraries.
    pub(crate) thread_local: u64,
}

/// The libraries that the loader would load for a file, by their paths, or their names if it finds none.
/// This machine's loader runs none of the file's code to say so.
fn libraries(keel: &Installation, file: &Path) -> Result<Vec<(PathBuf, bool)>> {
    let mut loader = Command::new(&keel.loader);
    Installation::switch_off(&mut loader)
        .env("LD_TRACE_LOADED_OBJECTS", "1")
        .arg(file.canonicalize()?);
    let listing = loader.stdin(Stdio::null()).output().context("cannot start the loader")?.stdout;
    let entry = |line: &[u8]| {
        let line = line.trim_ascii_start();
        let (name, place) =
            memmem::find(line, b" => ").map_or((line, line), |at| (&line[..at], &line[at + 4..]));
        let path = memmem::rfind(place, b" (0x").map(|at| &place[..at]);
        (PathBuf::from(OsStr::from_bytes(path.unwrap_or(name))), path.is_some())
    };
    Ok(listing
        .split(|&byte| byte == b'\n')
        .map(entry)
        .filter(|(path, is_found)| !is_found || path.is_file())
        .collect())
}

/// Whether a file has a text among its strings. That is given in small letters, so that this one has not.
fn mentions(object: &Object<'_>, text: &str) -> bool {
    let text = std::hint::black_box(text).to_uppercase();
    object.constants().any(|part| memmem::find(part, text.as_bytes()).is_some())
}

impl Survey {
    /// Of a folder, or of a file with the libraries that it would load as it starts.
    pub(crate) fn of(keel: &Installation, path: &Path) -> Result<Self> {
        let mut survey = Self::default();
        if path.is_dir() { survey.add_folder(keel, path) } else { survey.add_program(keel, path) }?;
        Ok(survey)
    }

    fn add_program(&mut self, keel: &Installation, path: &Path) -> Result<()> {
        let bytes = map(path).with_context(|| format!("cannot read {}", shown(path)))?;
        let Some(object) = Object::parse(&bytes) else {
            return match interpreter_of_script(&bytes).filter(|_| self.interpreter.is_none()) {
                Some(interpreter) => {
                    self.interpreter = Some(interpreter.clone());
                    self.add_program(keel, &interpreter)
                }
                None => bail!("{} is not a program, a library or a script", shown(path)),
            };
        };
        let barrier = if !object.is_for_same_machine(&keel.library()) {
            Some(Obstacle::OtherMachine)
        } else if object.interpreter().is_some_and(|loader| memmem::find(loader, b"musl").is_some())
        {
            Some(Obstacle::OtherLibc)
        } else {
            (path.metadata()?.permissions().mode() & SET_ID != 0).then_some(Obstacle::SetId)
        };
        let is_loadable = matches!(barrier, None | Some(Obstacle::SetId));
        let libraries = if is_loadable { libraries(keel, path)? } else { Vec::new() };
        let found = libraries.iter().filter(|library| library.1).map(|library| library.0.clone());
        self.add_files(keel, &Vec::from_iter([path.to_owned()].into_iter().chain(found)), false);
        self.add_runtimes(&libraries);
        self.thread_local -= object.thread_local_size().min(self.thread_local);
        if let Some(barrier) = barrier.filter(|_| !self.users.is_empty()) {
            self.obstacles.push((path.into(), barrier));
        }
        Ok(())
    }

    fn add_folder(&mut self, keel: &Installation, path: &Path) -> Result<()> {
        let mut files = Vec::new();
        for entry in WalkDir::new(path).sort_by_file_name() {
            match entry {
                Ok(entry) if entry.file_type().is_file() => files.push(entry.into_path()),
                Ok(_) => {}
                Err(error) if error.depth() == 0 => {
                    bail!("cannot read {}: {}", shown(path), std::io::Error::from(error).kind())
                }
                Err(error) => self.unread.push(format!("{}", shown(error.path().unwrap_or(path)))),
            }
        }
        self.add_files(keel, &files, true);
        for user in self.users.clone() {
            self.add_runtimes(&libraries(keel, &user)?);
        }
        // A file that is loaded into a process may find there what it would not by itself.
        self.absent.clear();
        self.runtimes.retain(|runtime, _| runtime.is_absolute());
        Ok(())
    }

    /// Counts one more file that would load those of these libraries that are runtimes.
    fn add_runtimes(&mut self, libraries: &[(PathBuf, bool)]) {
        let mut loaded = BTreeSet::new();
        for (path, is_found) in libraries {
            let real = if *is_found {
                path.canonicalize().unwrap_or_else(|_| path.clone())
            } else {
                path.clone()
            };
            if is_runtime_name(path.as_os_str().as_bytes()) || self.runtimes.contains_key(&real) {
                self.absent.extend((!is_found).then(|| real.clone()));
                loaded.insert(real);
            }
        }
        loaded.into_iter().for_each(|runtime| *self.runtimes.entry(runtime).or_default() += 1);
    }

    fn add_files(&mut self, keel: &Installation, files: &[PathBuf], only_this_machine: bool) {
        let (library, mut mapped) = (keel.library(), Vec::new());
        for path in files {
            match map(path) {
                Ok(bytes) if Object::parse(&bytes).is_some() => mapped.push((path, bytes)),
                Ok(_) => {}
                Err(_) => self.unread.push(shown(path).to_string()),
            }
        }
        let objects =
            mapped.iter().filter_map(|(path, bytes)| Some((*path, Object::parse(bytes)?)));
        let objects = Vec::from_iter(
            objects
                .filter(|(_, object)| !only_this_machine || object.is_for_same_machine(&library)),
        );
        let (runtimes, others): (Vec<_>, Vec<_>) = objects.iter().partition(|(path, object)| {
            object.is_runtime() || is_runtime_name(path.as_os_str().as_bytes())
        });
        for (path, _) in runtimes {
            self.runtimes
                .entry(path.canonicalize().unwrap_or_else(|_| (*path).clone()))
                .or_default();
        }
        for (path, object) in &others {
            self.thread_local = self.thread_local.saturating_add(object.thread_local_size());
            let is_another_librarys = |name| {
                !library.defines(name) && others.iter().any(|(_, other)| other.defines(name))
            };
            let imports = BTreeSet::from_iter(
                object
                    .imports()
                    .filter(|import| import.is_certain() || !is_another_librarys(import.name)),
            );
            let missing = Vec::from_iter(
                imports
                    .iter()
                    .filter(|&&import| !library.provides(import))
                    .map(ToString::to_string),
            );
            if !missing.is_empty() {
                self.obstacles.push(((*path).clone(), Obstacle::Missing(missing)));
            }
            if imports.iter().any(|import| {
                ["GOACC_", "acc_"].iter().any(|prefix| import.name.starts_with(prefix))
            }) {
                self.openacc.push((*path).clone());
            }
            if !imports.is_empty() {
                self.users.push((*path).clone());
                self.imports.extend(imports.iter().map(|import| import.name.to_owned()));
            } else if object.exports_runtime()
                || mentions(object, "openmp display environment begin")
            {
                if mentions(object, "bomp_version = '") {
                    self.with_keel.push((*path).clone());
                } else {
                    self.obstacles.push(((*path).clone(), Obstacle::BuiltIn));
                }
            }
        }
    }
}
