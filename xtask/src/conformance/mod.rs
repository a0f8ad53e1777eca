//! `cargo xtask conformance`: GCC's own tests of libgomp, on Keel.

mod directives;
mod kernel;
mod runner;
mod suite;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;
use std::thread;

use anyhow::{Result, ensure};
use runner::{Runner, Verdict};
use suite::{Gcc, Language, Test};

use crate::board::Board;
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
    #[arg(long, ignore_case = true, conflicts_with_all = ["board", "gcc", "peer"])]
    kernel: Option<Kernel>,
    /// The release of GCC whose tests and compilers to use
    #[arg(long, default_value = "12", conflicts_with = "board")]
    gcc: Gcc,
    /// Only this language
    #[arg(long, ignore_case = true)]
    language: Option<Language>,
    /// Run a fixed sample, but for the C tests on the host
    #[arg(long)]
    sample: bool,
    /// Run them on that release's own libgomp instead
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
            language: None,
            sample,
            peer: false,
            filters: Vec::new(),
        }
    }

    /// All the C tests inside a kernel, or their sample.
    pub(crate) fn inside(kernel: Kernel, sample: bool) -> Self {
        Self { kernel: Some(kernel), ..Self::of(Board::Host, sample) }
    }

    /// All the tests of GCC 16.
    pub(crate) fn of_gcc_16() -> Self {
        Self { gcc: Gcc::V16, ..Self::of(Board::Host, false) }
    }
}

fn choose(options: &Options, libgomp: &Path) -> Result<Vec<Test>> {
    let mut tests = Vec::new();
    for language in [Language::C, Language::Cxx, Language::Fortran] {
        let (is_host, is_c) =
            (options.board == Board::Host && options.kernel.is_none(), language == Language::C);
        if (is_host || is_c) && options.language.is_none_or(|only| only == language) {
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
    let libgomp = suite::unpack(options.gcc)?;
    let tests = choose(options, &libgomp)?;
    let prepare =
        || options.kernel.map_or_else(|| options.board.prepare(), |kernel| kernel.prepare(None));
    let keel = (!options.peer).then(prepare).transpose()?;
    let runner = Runner::new(options.gcc, libgomp, keel, &tests)?;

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
