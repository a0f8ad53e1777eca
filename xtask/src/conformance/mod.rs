//! `cargo xtask conformance`: GCC's own tests of libgomp, on Keel.

mod directives;
mod suite;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Result, ensure};
use directives::{Recipe, Target};
use suite::{Language, Test};

use crate::board::{Board, Toolchain};
use crate::process::{Launch, Outcome, read};
use crate::setup;
use crate::workspace::{cache, read_toml, root};

/// Of the suites that are sampled, one test in so many is run.
const SAMPLE: usize = 12;

/// The options of `cargo xtask conformance`.
#[derive(clap::Args, Debug)]
pub struct Options {
    /// Where to run them; boards run the C tests, on four cores
    #[arg(long, default_value = "host", ignore_case = true)]
    board: Board,
    /// Only this language
    #[arg(long, ignore_case = true)]
    language: Option<Language>,
    /// Run a fixed sample, but for the C tests on the host
    #[arg(long)]
    sample: bool,
    /// Run them on the system's own libgomp instead
    #[arg(long, conflicts_with = "board")]
    peer: bool,
    /// Only tests whose names contain one of these
    #[arg(value_name = "TEXT")]
    filters: Vec<String>,
}

impl Options {
    /// All the tests of a board, or its sample.
    pub(crate) fn of(board: Board, sample: bool) -> Self {
        Self { board, language: None, sample, peer: false, filters: Vec::new() }
    }
}

/// By board, and then by what is lacking: the tests that lack it.
type Skips = BTreeMap<String, BTreeMap<String, Vec<String>>>;

enum Verdict {
    Passed,
    Failed(String),
    Skipped(String),
}

struct Runner {
    toolchain: Toolchain,
    libgomp: PathBuf,
    skips: Skips,
    /// What a cached build depends on besides its own command.
    stamp: String,
}

impl Runner {
    fn facts(&self, language: Language) -> Vec<&'static str> {
        let mut facts = vec![language.name()];
        facts.extend("tls tls_runtime size32plus sync_int_long lp64 large_long_double".split(' '));
        facts.extend("offload_device_shared_as lto fpic shared fd_truncate".split(' '));
        #[cfg(target_arch = "x86_64")]
        if self.toolchain.board() == Board::Host {
            facts.extend(["sse2_runtime", "vect_simd_clones", "__float128"]);
            facts.extend(is_x86_feature_detected!("avx").then_some("avx_runtime"));
        }
        facts
    }

    fn listed_reason(&self, test: &Test) -> Option<&String> {
        let board = self.toolchain.board();
        let tables =
            ["all", board.name()].into_iter().chain((board != Board::Host).then_some("boards"));
        let mut reasons = tables.filter_map(|table| self.skips.get(table)).flatten();
        let is_listed = |name: &String| test.name.ends_with(&format!("/{name}"));
        reasons.find(|(_, names)| names.iter().any(is_listed)).map(|(reason, _)| reason)
    }

    /// Compiles a test unless that has been done: to a program on the host, and else to an object.
    fn compile(&self, test: &Test, recipe: &Recipe, scratch: &Path) -> Result<PathBuf> {
        let mut command = self.toolchain.compiler(test.language.driver());
        command.args(["-w", "-foffload=disable"]).args(&recipe.flags).arg("-I").arg(&self.libgomp);
        command.args(
            (self.toolchain.board() != Board::Host)
                .then(|| format!("-B{}", self.libgomp.display())),
        );
        command.arg("-I").arg(self.libgomp.with_file_name("include")).arg(&test.source);
        command.args(recipe.sources.iter().map(|name| test.source.with_file_name(name)));
        command.args(match self.toolchain.board() {
            Board::Host => &["-lm", "-latomic"][..],
            _ => &["-fno-lto", "-r", "-nostdlib", "-T/dev/null", "-Wl,--no-gc-sections"],
        });
        let mut hasher = DefaultHasher::new();
        // The path of the checkout makes no difference to the result.
        (format!("{command:?}").replace(&*root().to_string_lossy(), ""), &self.stamp)
            .hash(&mut hasher);
        let built = cache().join(format!("gcc-suite/built/{:016x}.o", hasher.finish()));
        if !built.exists() {
            let partial = built.with_extension(std::process::id().to_string());
            read(command.arg("-o").arg(&partial).current_dir(scratch))?;
            fs::rename(partial, &built)?;
        }
        Ok(built)
    }

    fn execute(&self, test: &Test, recipe: &Recipe) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let mut program = self.compile(test, recipe, scratch.path())?;
        let mut teams = vec![None, Some(4)];
        if self.toolchain.board() != Board::Host {
            let object = std::mem::replace(&mut program, scratch.path().join("test"));
            self.toolchain.build(&[object], &program)?;
            teams.pop();
        }
        let expected = regex_lite::Regex::new(&format!("(?s){}", recipe.output))?;
        for cores in teams {
            let launch = Launch {
                cores,
                env: recipe.env.clone(),
                timeout: Duration::from_secs(150),
                directory: Some(scratch.path().into()),
                ..Launch::default()
            };
            let finished = self.toolchain.capture(&program, &launch)?;
            let (outcome, output) = (finished.outcome, finished.stdout + &finished.stderr);
            let has_failed = outcome != Outcome::Exited(0);
            let team = cores.map_or("the default team".into(), |cores| format!("{cores} threads"));
            let is_right = outcome != Outcome::TimedOut && has_failed == recipe.should_fail;
            ensure!(is_right, "with {team} it {outcome}\n{output}");
            ensure!(expected.is_match(&output), "with {team} its output was wrong\n{output}");
        }
        Ok(())
    }

    fn judge(&self, test: &Test) -> Result<Verdict> {
        let triplet = match self.toolchain.board() {
            Board::Host => format!("{}-pc-linux-gnu", std::env::consts::ARCH),
            board => format!("{}-unknown-elf", board.name()),
        };
        let target = Target { triplet: &triplet, facts: &self.facts(test.language) };
        let recipe = target.recipe(&String::from_utf8_lossy(&fs::read(&test.source)?));
        Ok(match (recipe, self.listed_reason(test)) {
            (Err(reason), _) => Verdict::Skipped(reason.to_string()),
            (_, Some(reason)) => Verdict::Skipped(reason.clone()),
            (Ok(recipe), None) => match self.execute(test, &recipe) {
                Ok(()) => Verdict::Passed,
                Err(error) => Verdict::Failed(format!("{error:#}")),
            },
        })
    }
}

fn choose(options: &Options, libgomp: &Path) -> Result<Vec<Test>> {
    let mut tests = Vec::new();
    for language in [Language::C, Language::Cxx, Language::Fortran] {
        let (is_host, is_c) = (options.board == Board::Host, language == Language::C);
        if (is_host || is_c) && options.language.is_none_or(|only| only == language) {
            setup::ensure(&format!("gcc-suite-{}", language.name()))?;
            let step = if options.sample && !(is_host && is_c) { SAMPLE } else { 1 };
            tests.extend(suite::list(libgomp, language)?.into_iter().step_by(step));
        }
    }
    let filters = &options.filters;
    tests.retain(|test| filters.is_empty() || filters.iter().any(|text| test.name.contains(text)));
    ensure!(!tests.is_empty(), "no test is chosen");
    Ok(tests)
}

/// Runs the tests, and prints each that is skipped or fails.
pub fn run(options: &Options) -> Result<()> {
    let libgomp = suite::unpack()?;
    let tests = choose(options, &libgomp)?;
    let toolchain = if options.peer { Toolchain::peer(None) } else { options.board.prepare()? };
    let stamp = read(toolchain.compiler("gcc-12").arg("--version"))?
        + &fs::read_to_string(root().join("bomp/gomp/include/omp.h"))?;
    fs::create_dir_all(cache().join("gcc-suite/built"))?;
    let runner = Runner { toolchain, libgomp, skips: read_toml("ci/skips.toml")?, stamp };

    let (queue, counts) = (Mutex::new(tests.iter().enumerate()), Mutex::new(BTreeMap::new()));
    let work = || {
        while let Some((index, test)) = { queue.lock().expect("no thread panics").next() } {
            if index % 100 == 0 {
                eprintln!("test {} of {}", index + 1, tests.len());
            }
            let kind = match runner.judge(test).unwrap_or_else(|e| Verdict::Failed(e.to_string())) {
                Verdict::Passed => 0,
                Verdict::Failed(cause) => (println!("FAILED {}: {cause}", test.name), 1).1,
                Verdict::Skipped(reason) => (println!("skipped {}: {reason}", test.name), 2).1,
            };
            let mut counts = counts.lock().expect("no thread panics");
            for key in [test.language.name(), "~"] {
                counts.entry(key).or_insert([0; 3])[kind] += 1;
            }
        }
    };
    let workers = thread::available_parallelism()?.get();
    thread::scope(|scope| (0..workers).for_each(|_| drop(scope.spawn(work))));

    let counts = counts.into_inner()?;
    for (key, [passed, failed, skipped]) in &counts {
        let title = if *key == "~" { String::new() } else { format!("{key}: ") };
        println!("{title}{passed} passed, {failed} failed, {skipped} skipped");
    }
    ensure!(counts["~"][1] == 0, "some tests failed");
    Ok(())
}
