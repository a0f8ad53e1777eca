//! OMPT tools and ThreadSanitizer, with both compilers.

mod common;

use std::path::Path;

use common::{EXAMPLES, KEEL, Program, source};
use xtask::board::{Board, Toolchain};
use xtask::clang::Cc;
use xtask::dist::{SONAME, libbomp};
use xtask::process::{Launch, Outcome, read};
use xtask::setup;

/// What `counter.c` sees of `planted.c`.
const COUNTS: &str = "threads 2/2, regions 3/3, implicit 7/7, tasks 5/5, in/out 3/2, mutexes 2/2\n";

fn with_counter(toolchain: &Toolchain, cc: Cc) -> Program {
    let exported = (toolchain.board() == Board::Host).then(|| "-rdynamic".into());
    let inputs = Vec::from_iter([source("planted"), source("counter")].into_iter().chain(exported));
    Program::new(|path| toolchain.build_with(cc, &inputs, path))
}

#[test]
fn a_tool_that_is_linked_in_sees_every_event_end() {
    let board = Board::Riscv64.prepare_kernel("tools").unwrap();
    for (toolchain, cc) in
        [(&*KEEL, Cc::Gcc), (&KEEL, Cc::Clang), (&board, Cc::Gcc), (&board, Cc::Clang)]
    {
        let program = with_counter(toolchain, cc);
        let printed = program.pass(toolchain, &Launch::on(2)).stdout;
        assert!(printed.ends_with(COUNTS), "{cc:?}: {printed}");
        let disabled = program.pass(toolchain, &Launch::on(2).env("OMP_TOOL", " Disabled\r"));
        assert!(!disabled.stdout.contains("threads"));
    }
}

#[test]
fn the_first_library_that_is_a_tool_is_loaded_and_the_others_are_named() {
    let tool = Program::new(|path| KEEL.build(&[&*source("counter"), "-shared", "-fPIC"], path));
    let list = format!("/none.so: libm.so.6 ::{}:/never.so", tool.path.display());
    let launch =
        Launch::default().env("OMP_TOOL_LIBRARIES", list).env("OMP_TOOL_VERBOSE_INIT", "STDOUT");
    let finished = Program::build(&KEEL, "planted").pass(&KEEL, &launch);
    let log = format!(
        "is absent\nbomp: /none.so is no tool\nbomp: libm.so.6 is no tool\nbomp: {} accepts\n",
        tool.path.display()
    );
    assert!(
        finished.stdout.contains(&log) && finished.stdout.ends_with(COUNTS),
        "{}",
        finished.stdout
    );
    let warnings = Vec::from_iter(finished.stderr.lines());
    assert!(warnings.len() == 2 && warnings[0].contains("/none.so: cannot open"), "{warnings:?}");
    assert!(warnings[1].contains("undefined symbol: ompt_start_tool"));

    let launch = launch.env("OMP_TOOL_VERBOSE_INIT", "disabled");
    for (name, size) in EXAMPLES {
        let printed = Program::build(&KEEL, name).pass(&KEEL, &launch.clone().arg(size)).stdout;
        let counts =
            printed.lines().last().unwrap().split(", ").filter(|part| !part.starts_with("in/out"));
        let pairs =
            Vec::from_iter(counts.filter_map(|part| part.split_once(' ')?.1.split_once('/')));
        assert!(
            pairs.len() == 5 && pairs.iter().all(|(begun, ended)| begun == ended),
            "{name}: {printed}"
        );
    }
}

#[test]
fn a_kernel_that_does_not_ask_links_no_tool() {
    let library = libbomp(None, None).unwrap();
    let symbols = read(std::process::Command::new("nm").arg(library)).unwrap();
    assert!(symbols.contains("GOMP_parallel"));
    for part in ["bomp_tools", "bomp_trace", "ompt_", "tsan", "events", "observe", "report_"] {
        assert!(!symbols.contains(part), "{part}");
    }
}

fn sanitized(cc: Cc, name: &str) -> Program {
    let mut compiler = if cc == Cc::Gcc { KEEL.compiler("gcc") } else { KEEL.clang().unwrap() };
    let library = KEEL.library_directory().unwrap();
    compiler.args(["-O1", "-g", "-fsanitize=thread", &source(name), "-lm", "-L"]).arg(library);
    Program::new(|path| read(compiler.arg(library.join(SONAME)).arg("-o").arg(path)))
}

/// Each kind but the `unknown` is clean when it is right, and unless it is `missed`, has its race found when it
/// is not.
fn check_races(cc: Cc, launch: &Launch, unknown: &[&str], missed: &[&str]) {
    let program = sanitized(cc, "races");
    let kinds = program.pass(&KEEL, launch).stdout;
    assert_eq!(kinds.lines().count(), 16);
    for kind in kinds.lines().filter(|kind| !unknown.contains(kind)) {
        program.pass(&KEEL, &launch.clone().arg(kind));
        if missed.contains(&kind) {
            continue;
        }
        let racy = program.run(&KEEL, &launch.clone().arg(kind).arg("racy"));
        assert!(
            racy.outcome == Outcome::Exited(66) && racy.stderr.contains("data race"),
            "{cc:?} {kind}: {racy:?}"
        );
    }
}

#[test]
fn thread_sanitizer_finds_each_planted_race_and_no_other() {
    for cc in [Cc::Gcc, Cc::Clang] {
        // The sanitizer would otherwise sleep for a second as each run ends.
        check_races(cc, &Launch::default().env("TSAN_OPTIONS", "atexit_sleep_ms=0"), &[], &[]);
        for (name, size) in EXAMPLES {
            let program = sanitized(cc, name);
            // With more than four threads, Clang's reductions go by the tree.
            for threads in [2, 6] {
                program.pass(&KEEL, &Launch::on(threads).arg(size));
            }
        }
    }
}

/// With a tool, the runtime makes no annotation of its own.
#[test]
fn archer_from_libomp_finds_races_and_passes_right_programs() {
    let archer = setup::ensure("libomp").unwrap().join("lib/libarcher.so.bak");
    assert!(Path::new(&archer).exists());
    let launch = Launch::default()
        .env("OMP_TOOL_LIBRARIES", archer.to_string_lossy())
        .env("TSAN_OPTIONS", "ignore_noninstrumented_modules=1 atexit_sleep_ms=0");
    // On libomp too, it misses the races between two locks, and does not know doacross loops.
    check_races(Cc::Clang, &launch, &["doacross"], &["critical", "lock", "nest_lock"]);
    for (name, size) in EXAMPLES {
        let launch = launch.clone().env("ARCHER_OPTIONS", "verbose=1").arg(size);
        let program = sanitized(Cc::Clang, name);
        for threads in ["2", "6"] {
            let launch = launch.clone().env("OMP_NUM_THREADS", threads);
            assert!(program.pass(&KEEL, &launch).stdout.contains("Archer detected"));
        }
    }
}
