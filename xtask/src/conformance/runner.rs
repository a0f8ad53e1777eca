//! Building, running and judging one test.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::directives::{Recipe, Target};
use super::llvm::{Libomp, check_library};
use super::suite::{Gcc, Language, Test};
use super::verdict::{Skips, Verdict};
use crate::board::{Board, Toolchain};
use crate::clang::{Cc, llvm_driver};
use crate::process::{Launch, Outcome, read};
use crate::workspace::root;

struct Compiler {
    driver: String,
    flags: Vec<String>,
    version: String,
}

/// Whose `omp.h` and library a test gets.
#[derive(Clone, Copy)]
enum Runtime<'a> {
    Keel(&'a Toolchain),
    /// The compiler's own.
    Peer,
}

pub(super) struct Runner {
    gcc: Gcc,
    cc: Cc,
    /// Absent if the peer itself is on trial.
    keel: Option<Toolchain>,
    peer: Toolchain,
    compilers: BTreeMap<&'static str, Compiler>,
    /// libgomp's directory in GCC's sources.
    sources: PathBuf,
    skips: Skips,
    /// The text of Keel's `omp.h`.
    header: String,
    /// Whether the tests are built with ThreadSanitizer.
    pub(super) is_sanitized: bool,
}

impl Runner {
    /// Provides the compilers that the tests need.
    pub(super) fn new(
        gcc: Gcc,
        cc: Cc,
        sources: PathBuf,
        keel: Option<Toolchain>,
        tests: &[Test],
    ) -> Result<Self> {
        let libomp = (cc == Cc::Clang).then(Libomp::provide).transpose()?;
        let peer =
            libomp.as_ref().map_or_else(|| gcc.libgomp(), |own| Ok(own.toolchain.clone()))?;
        let mut compilers = BTreeMap::new();
        for test in tests {
            if let Entry::Vacant(entry) = compilers.entry(test.language.name()) {
                let (driver, flags, mut command) = match &libomp {
                    Some(libomp) => {
                        let command =
                            llvm_driver(["clang", "clang++", "flang"][test.language as usize])?;
                        (
                            command.get_program().display().to_string(),
                            libomp.flags.to_vec(),
                            command,
                        )
                    }
                    None => {
                        let (driver, flags) = gcc.driver(test.language)?;
                        let command = keel.as_ref().unwrap_or(&peer).compiler(&driver);
                        (driver, flags, command)
                    }
                };
                let version = read(command.arg("--version"))?;
                entry.insert(Compiler { driver, flags, version });
            }
        }
        fs::create_dir_all(sources.with_file_name("built"))?;
        let header = fs::read_to_string(root().join("bomp/omp/include/omp.h"))?;
        Ok(Self {
            gcc,
            cc,
            keel,
            peer,
            compilers,
            sources,
            skips: Skips::load()?,
            header,
            is_sanitized: false,
        })
    }

    fn board(&self) -> Board {
        self.keel.as_ref().map_or(Board::Host, Toolchain::board)
    }

    fn facts(&self, language: Language) -> Vec<&'static str> {
        let mut facts = vec![language.name()];
        facts.extend("tls tls_runtime size32plus sync_int_long lp64 large_long_double".split(' '));
        facts.extend("offload_device_shared_as lto fpic shared fd_truncate".split(' '));
        if self.gcc == Gcc::V16 {
            // The host is its own device, so their memory is unified.
            facts.extend("omp_usm exceptions fopenmp init_priority bitint native".split(' '));
        }
        #[cfg(target_arch = "x86_64")]
        if self.board() == Board::Host {
            facts.extend(["sse2_runtime", "vect_simd_clones", "__float128"]);
            facts.extend(is_x86_feature_detected!("avx").then_some("avx_runtime"));
        }
        facts.retain(|fact| !super::kernel::lacks(self.board()).contains(fact));
        facts
    }

    /// Why a test is in one of these tables. They do not apply to the peer itself.
    fn listed_reason(&self, test: &Test, tables: &[&str]) -> Option<&String> {
        self.keel.as_ref().and_then(|_| self.skips.reason(&test.name, tables))
    }

    /// Compiles files of a test unless that has been done: to a program on the host, and else to an object.
    fn compile(
        &self,
        test: &Test,
        files: &[PathBuf],
        recipe: &Recipe,
        runtime: Runtime<'_>,
        scratch: &Path,
    ) -> Result<PathBuf> {
        let Compiler { driver, flags, version } = &self.compilers[test.language.name()];
        // Fortran takes the compiler's own module, and a few tests use private names of its header.
        // One build of those serves both runtimes.
        let is_portable = test.language != Language::Fortran
            && !String::from_utf8_lossy(&fs::read(&test.source)?).contains("_t_max__");
        // So does one by Clang for the host, which is a build for libomp.
        let is_host = self.toolchain(runtime).board() == Board::Host;
        let (mut command, header) = match (runtime, self.cc) {
            (Runtime::Keel(keel), Cc::Gcc) if is_portable => (keel.compiler(driver), &*self.header),
            (Runtime::Keel(keel), Cc::Clang) if !is_host => (keel.clang()?, &*self.header),
            _ => (Command::new(driver), ""),
        };
        command.args(header.is_empty().then_some("-fopenmp")).args(flags).arg("-w");
        command.args(match (self.cc, test.language) {
            (Cc::Gcc, _) => &["-foffload=disable"][..],
            (Cc::Clang, Language::C) => {
                &["-std=gnu17", "-Wno-implicit-function-declaration", "-Wno-implicit-int"]
            }
            (Cc::Clang, _) => &[],
        });
        command.args(&recipe.flags).arg("-I").arg(&self.sources);
        command.args((!is_host).then(|| format!("-B{}", self.sources.display())));
        command.arg("-I").arg(self.sources.with_file_name("include")).args(files);
        command.args(if is_host { ["-lm", "-latomic"] } else { ["-fno-lto", "-c"] });
        let mut hasher = DefaultHasher::new();
        // The path of the checkout makes no difference to the result.
        let words = command
            .get_args()
            .map(|word| word.to_string_lossy().replace(&*root().to_string_lossy(), ""));
        (command.get_program(), Vec::from_iter(words), version, header).hash(&mut hasher);
        let built = self.sources.with_file_name(format!("built/{:016x}.o", hasher.finish()));
        if !built.exists() {
            let partial = built.with_extension(std::process::id().to_string());
            read(command.arg("-o").arg(&partial).current_dir(scratch))?;
            fs::rename(partial, &built)?;
        }
        Ok(built)
    }

    fn toolchain<'a>(&'a self, runtime: Runtime<'a>) -> &'a Toolchain {
        match runtime {
            Runtime::Keel(keel) => keel,
            Runtime::Peer => &self.peer,
        }
    }

    fn execute(&self, test: &Test, recipe: &Recipe, runtime: Runtime<'_>) -> Result<()> {
        let toolchain = self.toolchain(runtime);
        let scratch = tempfile::tempdir()?;
        let mut files = vec![test.source.clone()];
        files.extend(recipe.sources.iter().map(|name| test.source.with_file_name(name)));
        let compile =
            |files: &[PathBuf]| self.compile(test, files, recipe, runtime, scratch.path());
        let (program, teams) = if toolchain.board() == Board::Host {
            (compile(&files)?, &[None, Some(4)][..])
        } else {
            let objects = files.chunks(1).map(compile).collect::<Result<Vec<_>>>()?;
            let program = scratch.path().join("test");
            toolchain.build(&objects, &program)?;
            (program, &[None][..])
        };
        check_library(toolchain, &program)?;
        let expected = regex_lite::Regex::new(&format!("(?s){}", recipe.output))?;
        let exact = recipe.output_file.as_ref().map(|name| test.source.with_file_name(name));
        let exact = exact.map(fs::read_to_string).transpose()?;
        for &cores in teams {
            let launch = Launch {
                cores,
                env: recipe.env.clone(),
                timeout: Duration::from_secs(if self.cc == Cc::Gcc { 150 } else { 60 }),
                directory: Some(scratch.path().into()),
                ..Launch::default()
            };
            let finished = toolchain.capture(&program, &launch)?;
            // The suite sees one stream, in which buffered output may come after the errors.
            let reversed = finished.stderr.clone() + &finished.stdout;
            let (outcome, output) = (finished.outcome, finished.stdout + &finished.stderr);
            let has_failed = outcome != Outcome::Exited(0);
            let team = cores.map_or("the default team".into(), |cores| format!("{cores} threads"));
            let is_right = outcome != Outcome::TimedOut && has_failed == recipe.should_fail;
            ensure!(is_right, "with {team} it {outcome}\n{output}");
            let is_exact = exact.as_ref().is_none_or(|exact| exact.trim_end() == output.trim_end());
            ensure!(
                is_exact && (expected.is_match(&output) || expected.is_match(&reversed)),
                "with {team} its output was wrong\n{output}"
            );
        }
        Ok(())
    }

    pub(super) fn judge(&self, test: &Test) -> Result<Verdict> {
        let triplet = match self.board() {
            Board::Host => format!("{}-pc-linux-gnu", std::env::consts::ARCH),
            board => format!("{}-unknown-elf", board.name()),
        };
        let target = Target { triplet: &triplet, facts: &self.facts(test.language) };
        let mut recipe = match target.recipe(&String::from_utf8_lossy(&fs::read(&test.source)?)) {
            Ok(recipe) => recipe,
            Err(reason) => return Ok(Verdict::Skipped(reason.to_string())),
        };
        if self.is_sanitized {
            recipe.flags.push("-fsanitize=thread".into());
            if let Some(reason) = self.listed_reason(test, &["tsan"]) {
                return Ok(Verdict::Skipped(reason.clone()));
            }
        }
        let kind = if self.board() == Board::Host { "host" } else { "boards" };
        let compiler = if self.cc == Cc::Clang { "clang" } else { self.gcc.name() };
        let both = format!("{compiler}-{kind}");
        if let Some(reason) =
            self.listed_reason(test, &["all", kind, self.board().name(), compiler, &both])
        {
            return Ok(Verdict::Skipped(reason.clone()));
        }
        let mut success = Verdict::Passed;
        if let Some(reason) = self.listed_reason(test, &[&format!("{compiler}-output")]) {
            recipe.output.clear();
            success = Verdict::Skipped(format!("{reason}; it runs, and its exit status is right"));
        }
        let runtime = self.keel.as_ref().map_or(Runtime::Peer, Runtime::Keel);
        let Err(error) = self.execute(test, &recipe, runtime) else { return Ok(success) };
        if let Some(need) = super::kernel::unmet_need(self.board(), &error.to_string()) {
            return Ok(Verdict::Skipped(need));
        }
        // Only GCC 12 comes from the same place as its tests. Other compilers need not agree with them.
        if (self.gcc == Gcc::V16 || self.cc == Cc::Clang)
            && self.keel.is_some()
            && let Err(theirs) = self.execute(test, &recipe, Runtime::Peer)
        {
            let theirs = theirs.to_string();
            let cause = theirs.lines().next().filter(|line| line.starts_with("with "));
            let cause = cause.unwrap_or("it cannot be built or started");
            let peer = if self.cc == Cc::Clang { "libomp" } else { "libgomp 16" };
            return Ok(Verdict::Skipped(format!("it fails on {peer} too: {cause}")));
        }
        Ok(Verdict::Failed(format!("{error:#}")))
    }
}
