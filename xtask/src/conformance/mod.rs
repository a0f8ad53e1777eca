//! `cargo xtask conformance`: GCC's own tests of libgomp and LLVM's of libomp, on Keel.

mod directives;
mod kernel;
mod lit;
mod llvm;
mod runner;
mod suite;
mod verdict;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::thread;

use anyhow::{Result, ensure};
use runner::Runner;
use suite::{Gcc, Language, Test};
use verdict::Verdict;

use crate::board::Board;
use crate::clang::Cc;
use crate::kernel::Kernel;

/// Of the suites that are sampled, one test in so many is run.
const SAMPLE: usize = 12;

/// The options of `cargo xtask conformance`.
#[derive(clap::Args, Debug)]
pub struct Options {
    /// Where to run them; boards run the C tests, on four cores
    #[arg(long, default_value = "host", ignore_case = true)]
    board: Board,
    /// Run the C tests inside this kernel instead
    #[arg(long, ignore_case = true, conflicts_with_all = ["board", "gcc", "peer", "cc", "llvm"])]
    kernel: Option<Kernel>,
    /// The release of GCC whose tests and compilers to use
    #[arg(long, default_value = "12", conflicts_with = "board")]
    gcc: Gcc,
    /// Run LLVM 22's tests instead, with Clang
    #[arg(long, conflicts_with_all = ["board", "gcc", "cc"])]
    llvm: bool,
    /// The compilers to build GCC 12's tests with
    #[arg(long, default_value = "gcc", ignore_case = true, conflicts_with = "gcc")]
    cc: Cc,
    /// Build GCC 12's tests with ThreadSanitizer, so that a report of a race fails them
    #[arg(long, conflicts_with_all = ["board", "kernel", "gcc", "llvm", "cc", "peer"])]
    tsan: bool,
    /// Only this language
    #[arg(long, ignore_case = true)]
    language: Option<Language>,
    /// Run a fixed sample, but for GCC's C tests on the host
    #[arg(long)]
    sample: bool,
    /// Run them on the compiler's own runtime instead
    #[arg(long, conflicts_with = "board")]
    peer: bool,
    /// Only tests whose names contain one of these
    #[arg(value_name = "TEXT")]
    filters: Vec<String>,
}

impl Options {
    /// All the tests of a board, or its sample.
    pub(crate) fn of(board: Board, sample: bool) -> Self {
        Self {
            board,
            kernel: None,
            gcc: Gcc::V12,
            llvm: false,
            cc: Cc::Gcc,
            tsan: false,
            language: None,
            sample,
            peer: false,
            filters: Vec::new(),
        }
    }

    /// LLVM's tests, or a sample of them that needs no Fortran compiler.
    pub(crate) fn of_llvm(sample: bool) -> Self {
        Self { llvm: true, ..Self::of(Board::Host, sample) }
    }

    /// The sample of GCC's C tests, built by Clang.
    pub(crate) fn of_clang(board: Board) -> Self {
        Self { cc: Cc::Clang, language: Some(Language::C), ..Self::of(board, true) }
    }

    /// The sample of GCC's C tests, under ThreadSanitizer.
    pub(crate) fn of_tsan() -> Self {
        Self { tsan: true, language: Some(Language::C), ..Self::of(Board::Host, true) }
    }

    /// All the C tests, inside a kernel.
    pub(crate) fn of_kernel(kernel: Kernel) -> Self {
        Self { kernel: Some(kernel), ..Self::of(Board::Host, false) }
    }

    /// All the tests of GCC 16.
    pub(crate) fn of_gcc_16() -> Self {
        Self { gcc: Gcc::V16, ..Self::of(Board::Host, false) }
    }
}

fn choose(options: &Options, list: impl Fn(Language) -> Result<Vec<Test>>) -> Result<Vec<Test>> {
    let mut tests = Vec::new();
    for language in [Language::C, Language::Cxx, Language::Fortran] {
        let (is_host, is_c) =
            (options.board == Board::Host && options.kernel.is_none(), language == Language::C);
        if (is_host || is_c) && options.language.is_none_or(|only| only == language) {
            let is_whole =
                is_host && is_c && options.cc == Cc::Gcc && !options.llvm && !options.tsan;
            let step = if options.sample && !is_whole { SAMPLE } else { 1 };
            let first = if options.sample && options.llvm { SAMPLE - 1 } else { 0 };
            tests.extend(list(language)?.into_iter().skip(first).step_by(step));
        }
    }
    let filters = &options.filters;
    tests.retain(|test| filters.is_empty() || filters.iter().any(|text| test.name.contains(text)));
    ensure!(!tests.is_empty(), "no test is chosen");
    Ok(tests)
}

/// Runs the tests, and prints each that is skipped or fails.
pub fn run(options: &Options) -> Result<()> {
    let prepare =
        || options.kernel.map_or_else(|| options.board.prepare(), |kernel| kernel.prepare(None));
    let keel = || (!options.peer).then(prepare).transpose();
    if options.llvm {
        let suite = llvm::unpack()?;
        let tests = choose(options, |language| llvm::list(&suite, language))?;
        let runner = llvm::Runner::new(suite, keel()?, &tests)?;
        return judge_all(&tests, &|test| runner.judge(test));
    }
    let libgomp = suite::unpack(options.gcc)?;
    let tests = choose(options, |language| suite::list(&libgomp, language))?;
    let mut runner = Runner::new(options.gcc, options.cc, libgomp, keel()?, &tests)?;
    runner.is_sanitized = options.tsan;
    judge_all(&tests, &|test| runner.judge(test))
}

fn judge_all(tests: &[Test], judge: &(dyn Fn(&Test) -> Result<Verdict> + Sync)) -> Result<()> {
    let (queue, counts) = (Mutex::new(tests.iter().enumerate()), Mutex::new(BTreeMap::new()));
    let work = || {
        while let Some((index, test)) = { queue.lock().expect("no thread panics").next() } {
            if index % 100 == 0 {
                eprintln!("test {} of {}", index + 1, tests.len());
            }
            let kind = match judge(test).unwrap_or_else(|e| Verdict::Failed(e.to_string())) {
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
