//! LLVM's tests of libomp, from Debian's source package. None of it is part of Keel.
//!
//! Each is built for libomp, with its header, and then finds Keel under libomp's name.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use xshell::cmd;

use super::lit;
use super::suite::{Language, Test, files_under};
use super::verdict::{Skips, Verdict};
use crate::board::Toolchain;
use crate::clang::llvm_driver;
use crate::process::{Launch, Outcome, read};
use crate::setup;
use crate::workspace::{cache, lock, search_path, shell};

/// What its tests can ask for, and have. They ask for hidden helpers to mean `target nowait`.
const FEATURES: [&str; 7] =
    ["clang", "clang-22", "linux", "affinity", "multicpu", "hidden-helper", "ompt"];

/// Unpacks the suite, and returns its directory.
pub(super) fn unpack() -> Result<PathBuf> {
    let (sh, directory) = (shell()?, cache().join("llvm-22-suite"));
    let (_lock, suite) = (lock(&directory)?, directory.join("test"));
    if !suite.exists() {
        eprintln!("set-up: unpacking LLVM's tests in {}", directory.display());
        setup::ensure("xz")?;
        let scratch = tempfile::tempdir_in(&directory)?;
        let scratch = scratch.path();
        let archive = setup::download_source("llvm-toolchain-22", "sid", scratch)?;
        let wanted = "*/openmp/runtime/test";
        cmd!(sh, "tar -xf {archive} -C {scratch} --strip-components=3 --wildcards {wanted}")
            .quiet()
            .run()?;
        fs::rename(scratch.join("test"), &suite)?;
    }
    // Tests of the atomics include this from libomp's sources.
    let platform = directory.join("src/kmp_platform.h");
    if !platform.exists() {
        sh.write_file(platform, "#ifdef __x86_64__\n#define KMP_ARCH_X86_64 1\n#endif\n")?;
    }
    Ok(suite)
}

/// The tests of a language, in order of their names. `Unit` has libomp's own unit tests.
pub(super) fn list(suite: &Path, language: Language) -> Result<Vec<Test>> {
    let extensions = [&["c"][..], &["cpp"], &["f90", "F90"]][language as usize];
    let mut tests = files_under(suite, "", extensions, language)?;
    tests.retain(|test| !test.source.starts_with(suite.join("Unit")));
    Ok(tests)
}

/// libomp, and how to build a program for it.
pub(super) struct Libomp {
    pub(super) toolchain: Toolchain,
    pub(super) flags: [String; 2],
}

impl Libomp {
    pub(super) fn provide() -> Result<Self> {
        let prefix = setup::ensure("libomp")?;
        let flags = [("-I", "include"), ("-L", "lib")]
            .map(|(flag, part)| format!("{flag}{}", prefix.join(part).display()));
        Ok(Self { toolchain: Toolchain::peer(Some(prefix.join("lib"))), flags })
    }
}

pub(super) struct Runner {
    suite: PathBuf,
    /// Absent if libomp itself is on trial.
    keel: Option<Toolchain>,
    libomp: Libomp,
    skips: Skips,
}

/// A word for the shell.
fn quoted(word: impl AsRef<Path>) -> String {
    format!("'{}'", word.as_ref().display().to_string().replace('\'', r"'\''"))
}

impl Runner {
    /// Provides the compilers that the tests need.
    pub(super) fn new(suite: PathBuf, keel: Option<Toolchain>, tests: &[Test]) -> Result<Self> {
        setup::ensure("llvm-suite")?;
        if tests.iter().any(|test| test.language == Language::Fortran) {
            llvm_driver("flang")?;
        }
        Ok(Self { suite, keel, libomp: Libomp::provide()?, skips: Skips::load()? })
    }

    /// What the suite's configuration defines. Each may use those after it.
    fn names(&self, test: &Test) -> Vec<(&'static str, String)> {
        let compile =
            |driver, flags| format!("{driver} %openmp_flags %flags {flags} %s -o %t -lm -latomic");
        let [headers, library] = self.libomp.flags.each_ref().map(quoted);
        let suite = quoted(&self.suite);
        vec![
            ("-compile-and-run", "-compile && %t".into()),
            ("%libomp-cxx-compile-c", compile("%clangXX", "-std=c++17 -x c++")),
            ("%libomp-cxx-compile", compile("%clangXX", "-std=c++17")),
            ("%libomp-cxx20-compile", compile("%clangXX", "-std=c++20")),
            ("%libomp-compile", compile("%clang", "")),
            ("%libomp-irbuilder-compile", compile("%clang", "-fopenmp-enable-irbuilder")),
            ("%libomp-c99-compile", compile("%clang", "-std=c99")),
            ("%libomp-run", "%t".into()),
            ("%clangXX", "clang++-22".into()),
            ("%clang", "clang-22".into()),
            ("%flang", "flang-22".into()),
            ("%openmp_flags", "-fopenmp -pthread -w".into()),
            ("%flags-use-compiler-omp-h", "%flags".into()),
            ("%sort-threads", "sort -n -s".into()),
            ("%preload-tool", "env LD_PRELOAD=%t.tool_dir/tool.so".into()),
            ("%no-as-needed-flag", "-Wl,--no-as-needed".into()),
            ("%python", "python3".into()),
            ("FileCheck", "FileCheck-22".into()),
            ("%t", "./test".into()),
            ("%flags", format!("{headers} {library} -I{suite} -I{suite}/ompt")),
            ("%S", quoted(test.source.with_file_name(""))),
            ("%s", quoted(&test.source)),
        ]
    }

    fn execute(&self, script: &str, runtime: &Toolchain) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let launch = Launch {
            timeout: Duration::from_secs(300),
            directory: Some(scratch.path().into()),
            ..Launch::default()
        };
        let launch = launch
            .env("PATH", search_path().to_string_lossy())
            .arg("-o")
            .arg("pipefail")
            .arg("-c")
            .arg(script);
        let finished = runtime.capture(Path::new("bash"), &launch)?;
        let output = finished.stdout + &finished.stderr;
        let start = output.lines().take(20).collect::<Vec<_>>().join("\n");
        ensure!(finished.outcome == Outcome::Exited(0), "it {}\n{start}", finished.outcome);
        let program = scratch.path().join("test");
        if program.exists() { check_library(runtime, &program) } else { Ok(()) }
    }

    pub(super) fn judge(&self, test: &Test) -> Result<Verdict> {
        let mut features = FEATURES.to_vec();
        features.extend(cfg!(target_arch = "x86_64").then_some("x86-target-arch"));
        let source = fs::read(&test.source)?;
        let script =
            match lit::script(&String::from_utf8_lossy(&source), &features, &self.names(test)) {
                Ok(script) if script.is_empty() => {
                    return Ok(Verdict::Skipped("it is part of another test".into()));
                }
                Ok(script) => script,
                Err(reason) => return Ok(Verdict::Skipped(reason.to_string())),
            };
        let Some(keel) = &self.keel else {
            return self.execute(&script, &self.libomp.toolchain).map(|()| Verdict::Passed);
        };
        if let Some(reason) = self.skips.reason(&test.name, &["llvm"]) {
            return Ok(Verdict::Skipped(reason.clone()));
        }
        let Err(error) = self.execute(&script, keel) else { return Ok(Verdict::Passed) };
        Ok(match self.execute(&script, &self.libomp.toolchain) {
            Ok(()) => Verdict::Failed(format!("{error:#}")),
            Err(_) => Verdict::Skipped("it fails on libomp too".into()),
        })
    }
}

/// Makes sure that no run path of a program's own leads it to another library than the one on trial.
pub(super) fn check_library(toolchain: &Toolchain, program: &Path) -> Result<()> {
    let Some(directory) = toolchain.library_directory() else { return Ok(()) };
    let mut trace = Command::new(program);
    let loaded = read(trace.env("LD_TRACE_LOADED_OBJECTS", "1").env("LD_LIBRARY_PATH", directory))?;
    let wanted = format!("=> {}/lib", directory.display());
    let is_runtime =
        |line: &&str| ["libgomp.so", "libomp.so"].iter().any(|name| line.contains(name));
    let other = loaded.lines().filter(is_runtime).find(|line| !line.contains(&wanted));
    ensure!(other.is_none(), "it would load {}", other.unwrap_or_default().trim());
    Ok(())
}
