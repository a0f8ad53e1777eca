//! LLVM's ABI, under programs that Clang has built.

mod common;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use common::{KEEL, Program, source};
use xtask::board::{Board, Toolchain};
use xtask::clang::{Cc, llvm_driver};
use xtask::process::{Launch, read};
use xtask::setup;

static LIBOMP: LazyLock<PathBuf> = LazyLock::new(|| setup::ensure("libomp").unwrap());

/// Clang, with libomp's header and library.
fn clang() -> Command {
    let mut clang = llvm_driver("clang").unwrap();
    clang
        .args(["-O1", "-w", "-fopenmp", "-I"])
        .arg(LIBOMP.join("include"))
        .arg("-L")
        .arg(LIBOMP.join("lib"));
    clang
}

fn for_libomp(name: &str, flags: &[&str]) -> Program {
    Program::new(|path| read(clang().args(flags).arg(source(name)).arg("-o").arg(path)))
}

fn libomp() -> Toolchain {
    Toolchain::peer(Some(LIBOMP.join("lib")))
}

fn lib() -> &'static Path {
    KEEL.library_directory().unwrap()
}

#[test]
fn a_program_for_libomp_runs_on_it() {
    for flags in [&[][..], &["-fnoopenmp-use-tls"]] {
        let program = for_libomp("clang", flags);
        assert_eq!(program.pass(&libomp(), &Launch::default()).stdout, "right\n");
        for setting in [
            "OMP_DYNAMIC=false",
            "OMP_CANCELLATION=true",
            "KMP_DETERMINISTIC_REDUCTION=1",
            "KMP_BLOCKTIME=0",
        ] {
            let (name, value) = setting.split_once('=').unwrap();
            let finished = program.pass(&KEEL, &Launch::default().env(name, value));
            assert_eq!((&*finished.stdout, &*finished.stderr), ("right\n", ""));
        }
    }
}

#[test]
fn clang_builds_for_the_host_and_every_board() {
    for board in [Board::Host].into_iter().chain(Board::EMULATED) {
        let toolchain = board.prepare().unwrap();
        let program =
            Program::new(|path| toolchain.build_with(Cc::Clang, &[source("clang")], path));
        assert_eq!(program.pass(&toolchain, &Launch::default()).stdout, "right\n", "{board:?}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn its_extensions_and_atomics_do_what_libomps_do() {
    let program = for_libomp("extensions", &[]);
    let expected = program.pass(&libomp(), &Launch::default()).stdout;
    assert!(expected.lines().count() > 200);
    assert_eq!(program.pass(&KEEL, &Launch::default()).stdout, expected);
}

#[test]
fn objects_for_libgomp_and_libomp_share_threads_locks_and_critical_names() {
    let gcc = || {
        let mut gcc = Command::new("gcc");
        gcc.args(["-O1", "-fopenmp"]);
        gcc
    };
    let expected = "4 threads in region 1 to 1: 80000 80000 80000 80000\n4 threads in region 2 to 2: 80000 80000 80000 80000\n";
    let compilers: [&dyn Fn() -> Command; 2] = [&gcc, &clang];
    for (main, other, part) in [(0, 1, "-shared"), (1, 0, "-shared"), (1, 0, "-c")] {
        let program = Program::new(|path| {
            let half = path.with_extension("so");
            read(compilers[other]().args([part, "-fPIC", &source("mixed"), "-o"]).arg(&half))?;
            let mut link = compilers[main]();
            link.arg("-Wl,--allow-shlib-undefined");
            read(link.args(["-DHAS_MAIN", &source("mixed"), "-o"]).arg(path).arg(half))
        });
        assert_eq!(program.pass(&KEEL, &Launch::default()).stdout, expected, "{main} {part}");
    }
}

#[test]
fn a_program_with_libomps_header_can_be_linked_with_it_shared_or_static() {
    for flags in [&[][..], &["-static"]] {
        let program = Program::new(|path| {
            let mut clang = llvm_driver("clang")?;
            clang.args(["-w", "-fopenmp", "-I"]).arg(LIBOMP.join("include")).arg("-L").arg(lib());
            read(clang.args(flags).arg(source("clang")).arg("-o").arg(path))
        });
        let finished = program.pass(&KEEL, &Launch::default().env("KMP_VERSION", "true"));
        assert!(
            finished.stdout == "right\n" && finished.stderr.contains("'Keel 0."),
            "{finished:?}"
        );
    }
}

#[test]
fn llvms_settings_are_taken_as_the_standard_ones() {
    let program = Program::build(&KEEL, "team");
    let shown = |settings: &str| {
        let pairs = settings.split(';').map(|setting| setting.split_once('=').unwrap());
        let launch = pairs
            .fold(Launch::default().env("KMP_SETTINGS", "1"), |launch, (name, value)| {
                launch.env(name, value)
            });
        program.pass(&KEEL, &launch.arg("1")).stderr
    };
    for (settings, line) in [
        ("KMP_AFFINITY=granularity=fine,compact,1,0", "OMP_PROC_BIND = 'CLOSE'"),
        ("KMP_AFFINITY= Scatter \r", "OMP_PROC_BIND = 'SPREAD'"),
        ("KMP_AFFINITY=explicit, proclist=[0-8191], respect", "OMP_PLACES = '{"),
        ("KMP_AFFINITY=none", "OMP_PROC_BIND = 'FALSE'"),
        ("KMP_AFFINITY=compact;OMP_PROC_BIND=false", "OMP_PROC_BIND = 'FALSE'"),
        ("KMP_AFFINITY=compact,0,4", "KMP_AFFINITY='compact,0,4': an offset is not supported"),
        ("KMP_BLOCKTIME=infinite", "OMP_WAIT_POLICY = 'ACTIVE'"),
        ("KMP_BLOCKTIME=0 ms", "GOMP_SPINCOUNT = '0'"),
        ("KMP_BLOCKTIME=soon", "ignoring KMP_BLOCKTIME='soon'"),
        ("KMP_LIBRARY=turnaround;OMP_WAIT_POLICY=passive", "OMP_WAIT_POLICY = 'PASSIVE'"),
        ("KMP_LIBRARY=serial", "OMP_THREAD_LIMIT = '1'"),
        ("KMP_ALL_THREADS=3", "OMP_THREAD_LIMIT = '3'"),
        ("KMP_STACKSIZE=16m;OMP_STACKSIZE=4M", "OMP_STACKSIZE = '16777216'"),
        ("KMP_STACKSIZE=4m;OMP_STACKSIZE=16M", "OMP_STACKSIZE = '16777216'"),
    ] {
        let shown = shown(settings);
        assert!(shown.contains(line), "{settings}: {shown}");
    }
}
