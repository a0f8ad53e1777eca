//! GCC's tests of libgomp, from Debian's source package. None of it is part of Keel.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueEnum;
use xshell::cmd;

use crate::setup;
use crate::workspace::{cache, lock, shell};

/// A language of the suite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum Language {
    C,
    #[value(name = "c++")]
    Cxx,
    Fortran,
}

impl Language {
    pub(super) fn name(self) -> &'static str {
        ["c", "c++", "fortran"][self as usize]
    }

    pub(super) fn driver(self) -> &'static str {
        ["gcc-12", "g++-12", "gfortran-12"][self as usize]
    }

    /// Its directories, with the extensions of their tests.
    fn places(self) -> &'static [(&'static str, &'static [&'static str])] {
        const COMMON: (&str, &[&str]) = ("libgomp.c-c++-common", &["c"]);
        match self {
            Self::C => &[("libgomp.c", &["c"]), COMMON],
            Self::Cxx => &[("libgomp.c++", &["C"]), COMMON],
            Self::Fortran => {
                &[("libgomp.fortran", &["f", "F", "f90", "F90", "f95", "f03", "F03", "f08"])]
            }
        }
    }
}

pub(super) struct Test {
    pub(super) language: Language,
    /// Its language, and its path within the suite's directory.
    pub(super) name: String,
    pub(super) source: PathBuf,
}

/// Unpacks the suite, and returns libgomp's directory.
pub(super) fn unpack() -> Result<PathBuf> {
    setup::ensure("gcc-suite")?;
    let (sh, directory) = (shell()?, cache().join("gcc-suite"));
    let _lock = lock(&directory)?;
    let libgomp = directory.join("libgomp");
    if !libgomp.join("config.h").exists() {
        eprintln!("set-up: unpacking GCC's tests in {}", directory.display());
        let is_archive = |path: &PathBuf| path.to_string_lossy().ends_with("dfsg.tar.xz");
        let archive = sh.read_dir("/usr/src/gcc-12")?.into_iter().find(is_archive);
        let archive = archive.context("gcc-12-source has no archive in /usr/src/gcc-12")?;
        let wanted = ["*/libgomp/testsuite", "*/libgomp/libgomp_g.h", "*/include/gomp-constants.h"];
        cmd!(sh, "tar -xf {archive} -C {directory} --strip-components=1 --wildcards {wanted...}")
            .quiet()
            .run()?;
        // What the tests would get from configuring libgomp.
        sh.write_file(libgomp.join("gstdint.h"), "#include <stdint.h>\n")?;
        sh.write_file(libgomp.join("libgomp.spec"), "*link_gomp: -lm\n")?;
        let config = "#ifdef __linux__\n#define HAVE_PTHREAD_AFFINITY_NP 1\n#endif\n";
        sh.write_file(libgomp.join("config.h"), config)?;
    }
    Ok(libgomp)
}

/// The tests of a language, in order of their names.
pub(super) fn list(libgomp: &Path, language: Language) -> Result<Vec<Test>> {
    let (sh, mut tests) = (shell()?, Vec::new());
    for (directory, extensions) in language.places() {
        let top = libgomp.join("testsuite");
        let mut pending = vec![top.join(directory)];
        while let Some(source) = pending.pop() {
            if source.is_dir() {
                pending.extend(sh.read_dir(&source)?);
            } else if source.extension().is_some_and(|own| extensions.iter().any(|e| own == *e)) {
                let name = format!("{}:{}", language.name(), source.strip_prefix(&top)?.display());
                tests.push(Test { language, name, source });
            }
        }
    }
    tests.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(tests)
}
