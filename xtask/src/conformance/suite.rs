//! GCC's tests of libgomp, from Debian's source packages. None of it is part of Keel.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueEnum;
use xshell::cmd;

use crate::board::Toolchain;
use crate::setup;
use crate::workspace::{cache, lock, shell};

/// A release of GCC, which has its own compilers, tests and libgomp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum Gcc {
    /// From Debian 12
    #[value(name = "12")]
    V12,
    /// From conda-forge, with the tests from Debian's unstable suite
    #[value(name = "16")]
    V16,
}

impl Gcc {
    pub(super) fn name(self) -> &'static str {
        ["gcc-12", "gcc-16"][self as usize]
    }

    /// Provides the compiler for a language, and returns it with the flags that it needs.
    pub(super) fn driver(self, language: Language) -> Result<(String, Vec<String>)> {
        let name = ["gcc", "g++", "gfortran"][language as usize];
        if self == Self::V12 {
            setup::ensure(&format!("gcc-suite-{}", language.name()))?;
            return Ok((format!("{name}-12"), Vec::new()));
        }
        let prefix = setup::ensure("gcc16")?.display().to_string();
        // Its libstdc++ and libgfortran are beside its libgomp. Unlike the older kind of run path,
        // the new one gives way to LD_LIBRARY_PATH.
        let flags = ["-Xlinker", "--enable-new-dtags", "-Xlinker", &format!("-rpath={prefix}/lib")];
        Ok((format!("{prefix}/bin/x86_64-conda-linux-gnu-{name}"), flags.map(String::from).into()))
    }

    /// Its own libgomp.
    pub(super) fn libgomp(self) -> Result<Toolchain> {
        match self {
            Self::V12 => Ok(Toolchain::peer(None)),
            Self::V16 => Toolchain::installed("libgomp16", "libgomp.so"),
        }
    }

    /// Provides the archive of its sources.
    fn archive(self, scratch: &Path) -> Result<PathBuf> {
        let sh = shell()?;
        let directory = match self {
            Self::V12 => setup::ensure("gcc-suite").map(|_| Path::new("/usr/src/gcc-12"))?,
            Self::V16 => {
                setup::ensure("xz")?;
                let outer = setup::download_source(self.name(), "sid", scratch)?;
                cmd!(sh, "tar -xf {outer} -C {scratch} --strip-components=1").quiet().run()?;
                scratch
            }
        };
        let is_archive = |path: &PathBuf| path.to_string_lossy().ends_with("dfsg.tar.xz");
        let archive = sh.read_dir(directory)?.into_iter().find(is_archive);
        archive.with_context(|| format!("the source package {} has no archive of GCC", self.name()))
    }
}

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
pub(super) fn unpack(gcc: Gcc) -> Result<PathBuf> {
    let (sh, directory) = (shell()?, cache().join(format!("{}-suite", gcc.name())));
    let _lock = lock(&directory)?;
    let libgomp = directory.join("libgomp");
    if !libgomp.join("config.h").exists() {
        eprintln!("set-up: unpacking GCC's tests in {}", directory.display());
        let scratch = tempfile::tempdir()?;
        let archive = gcc.archive(scratch.path())?;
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
    let mut tests = Vec::new();
    for (directory, extensions) in language.places() {
        tests.extend(files_under(&libgomp.join("testsuite"), directory, extensions, language)?);
    }
    tests.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(tests)
}

/// The files with these extensions in a directory of a suite, at any depth.
pub(super) fn files_under(
    top: &Path,
    directory: &str,
    extensions: &[&str],
    language: Language,
) -> Result<Vec<Test>> {
    let (sh, mut tests, mut pending) = (shell()?, Vec::new(), vec![top.join(directory)]);
    while let Some(source) = pending.pop() {
        if source.is_dir() {
            pending.extend(sh.read_dir(&source)?);
        } else if source.extension().is_some_and(|own| extensions.iter().any(|e| own == *e)) {
            let name = format!("{}:{}", language.name(), source.strip_prefix(top)?.display());
            tests.push(Test { language, name, source });
        }
    }
    tests.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(tests)
}
