//! `libbomp.a`, under ports that are written in C.

mod common;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use common::{EXAMPLES, KEEL, Program, on_libgomp, source};
use xtask::board::{Board, Toolchain};
use xtask::dist::{self, libbomp};
use xtask::process::{Launch, Outcome, limited, read};
use xtask::workspace::root;

static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| libbomp(None, None).unwrap());
static PLAIN: LazyLock<Toolchain> = LazyLock::new(|| Toolchain::peer(None));

fn example(name: &str) -> String {
    root().join("bomp/embed/examples").join(name).display().to_string()
}

/// Builds a program that can find OpenMP nowhere but in `library`.
fn link(compiler: &str, sources: &[&str], library: &Path) -> Program {
    let mut words = compiler.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    command
        .args(["-O2", "-Wall", "-Werror", "-Wp,-fopenmp", "-I"])
        .arg(dist::directory().join("include"));
    Program::new(|path| read(command.args(sources).arg(library).args(words).arg("-o").arg(path)))
}

fn on_port(port: &str, name: &str) -> Program {
    link("cc -lm -pthread", &[&source(name), port], &LIBRARY)
}

fn symbols(flag: &str, library: &Path) -> Vec<String> {
    let text = read(
        Command::new("nm").args([flag, "--extern-only", "--format=just-symbols"]).arg(library),
    );
    text.unwrap()
        .lines()
        .filter(|line| !line.is_empty() && !line.ends_with(':'))
        .map(String::from)
        .collect()
}

#[test]
fn it_exports_and_imports_only_what_is_documented() {
    let exports = symbols("--defined-only", &LIBRARY);
    assert!(
        exports.len() > 300
            && exports.iter().all(|name| [
                "GOMP_",
                "__kmpc_",
                ".gomp_critical_user_",
                "omp_",
                "bomp_"
            ]
            .iter()
            .any(|p| name.starts_with(p)))
    );
    assert_eq!(
        symbols("--undefined-only", &LIBRARY),
        ["bcmp", "memcpy", "memmove", "memset", "strlen"]
    );
}

#[test]
fn the_examples_run_on_pthreads_and_with_one_thread_running_at_a_time() {
    for (name, size) in EXAMPLES {
        let launch = Launch::default().arg(size);
        let expected = on_libgomp(name, &launch).success().unwrap().stdout;
        for port in [example("pthreads.c"), source("turns")] {
            assert_eq!(
                on_port(&port, name).pass(&PLAIN, &launch).stdout,
                expected,
                "{name} on {port}"
            );
        }
    }
    on_port(&source("turns"), "features").pass(&PLAIN, &Launch::default());
}

#[test]
fn the_guide_has_the_smallest_port() {
    let read = |path: &Path| std::fs::read_to_string(path).unwrap();
    let port = read(example("pthreads.c").as_ref());
    assert!(port.lines().count() < 60 && read(&root().join("docs/porting.md")).contains(&port));
}

#[test]
fn the_runtime_calls_every_slot_and_leaves_nothing_behind() {
    let (program, mut called) = (on_port(&source("full_port"), "features"), BTreeSet::new());
    let launch = Launch::on(3).env("OMP_PROC_BIND", "close").env("OMP_DYNAMIC", "maybe");
    for port in ["", "wait teams mutexes"] {
        let finished = program.pass(&PLAIN, &launch.clone().env("PORT", port));
        // Its own teams have new threads each time, so `threadprivate` data does not last.
        let lasting = |text: &str| {
            text.split("keeps").take(if port.is_empty() { 2 } else { 1 }).collect::<String>()
        };
        assert_eq!(
            lasting(&finished.stdout),
            lasting(&on_libgomp("features", &Launch::on(3)).stdout)
        );
        called.extend(
            finished
                .stderr
                .lines()
                .filter_map(|line| line.strip_prefix("called "))
                .map(String::from),
        );
    }
    let strict = Launch::on(200).env("PORT", "chaos").env("BOMP_REQUIRE_THREADS", "true");
    assert_eq!(
        program.run(&PLAIN, &strict).outcome,
        Outcome::Exited(77),
        "the abort slot's status"
    );
    called.insert("abort".into());

    let header = std::fs::read_to_string(root().join("bomp/embed/include/bomp.h")).unwrap();
    let table = header.split("struct bomp_config {").next().unwrap();
    let slots =
        table.split("(*").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0.to_owned()));
    assert_eq!(called, slots.filter(|name| name != "entry").collect());
}

/// A program on the smallest port, with one change to that.
fn on_changed_port(old: &str, new: &str, name: &str) -> Program {
    let port = std::fs::read_to_string(example("pthreads.c")).unwrap();
    assert!(port.contains(old));
    let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    std::fs::write(&file, port.replace(old, new)).unwrap();
    on_port(file.path().to_str().unwrap(), name)
}

#[test]
fn a_team_fits_the_memory_that_the_guide_gives() {
    for size in [1, 2, 40] {
        let arena = format!("{} << 10", 8 + 4 * (size - 1));
        on_changed_port("16 << 20", &arena, "team")
            .pass(&PLAIN, &Launch::default().arg(size.to_string()));
    }
}

#[test]
fn a_broken_table_is_refused_by_name() {
    for (right, wrong, message) in [
        (".unpark = unpark", ".context = unpark", "the table lacks the slot unpark\n"),
        (
            "_Thread_local void *pointer",
            "void *pointer",
            "set_tls: it set another thread's pointer\n",
        ),
        (
            ".arena = arena",
            ".arena = NULL",
            "the runtime has no memory: give it a heap or an arena\n",
        ),
    ] {
        let finished = on_changed_port(right, wrong, "queens").run(&PLAIN, &Launch::default());
        assert_eq!(finished.stderr, message);
    }
}

fn emulate(emulator: &str, program: &Program) -> String {
    let mut words = emulator.split(' ');
    let mut command = limited(words.next().unwrap(), Duration::from_secs(120));
    read(
        command
            .args(words)
            .args("-nodefaults -nic none -display none -kernel".split(' '))
            .arg(&program.path),
    )
    .unwrap()
}

#[test]
fn a_freestanding_kernel_runs_on_four_harts() {
    let library = libbomp(Some("riscv64gc-unknown-none-elf"), None).unwrap();
    assert_eq!(symbols("--undefined-only", &library), [""; 0]);
    let compiler = "riscv64-unknown-elf-gcc -march=rv64imafdc -mabi=lp64d -mcmodel=medany -ffreestanding -nostdlib
        -Wl,--section-start=.entry=0x80000000,-Ttext=0x80001000,--no-relax,--gc-sections";
    let kernel = link(compiler, &[&example("freestanding.c")], &library);
    let printed =
        emulate("qemu-system-riscv64 -machine virt -smp 4 -bios none -serial stdio", &kernel);
    assert!(printed.ends_with("9592 primes, on four harts\n"), "{printed}");
}

/// An x86 kernel's code has no floating point, and here another code model, yet GCC's code reads
/// the time from it.
#[test]
#[cfg(target_arch = "x86_64")]
fn it_can_be_built_for_a_kernels_code_model_and_float_abi() {
    let models = if common::is_full() { &["large", "kernel"][..] } else { &["kernel"] };
    models.iter().for_each(|model| check_code_model(model));
}

#[cfg(target_arch = "x86_64")]
fn check_code_model(model: &str) {
    let library = libbomp(Some("x86_64-unknown-none"), Some(model)).unwrap();
    // A kernel's loader has no global offset table.
    let relocations =
        read(Command::new("readelf").args(["--relocs", "--wide"]).arg(&library)).unwrap();
    assert!(relocations.contains("R_X86_64_") && !relocations.contains("R_X86_64_GOT"), "{model}");
    assert_eq!(symbols("--undefined-only", &library), [""; 0]);
    let program =
        link("cc -no-pie -lm -pthread", &[&source("solver"), &source("full_port")], &library);
    let seconds =
        xtask::demo::reported(&program.pass(&PLAIN, &Launch::default().arg("60")), "seconds")
            .unwrap();
    assert!((1e-6..120.0).contains(&seconds), "{seconds}");
}

const CORTEX_M4: &str = "thumbv7em-none-eabihf";

/// Links a file with `libbomp.a`, and checks that the program passes.
fn run_on_cortex_m4(flags: &str, file: &str) -> Program {
    let compiler = format!(
        "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 --specs=picolibc.specs
        --oslib=semihost --crt0=hosted {flags} -Wl,--defsym=__flash=0,--defsym=__flash_size=1M
        -Wl,--defsym=__ram=0x20000000,--defsym=__ram_size=64k,--defsym=__stack_size=8k"
    );
    let program = link(&compiler, &[file], &libbomp(Some(CORTEX_M4), None).unwrap());
    emulate("qemu-system-arm -machine mps2-an386 -semihosting", &program);
    program
}

#[test]
fn one_loop_fits_a_microcontroller() {
    const ARENA: usize = 3072;
    let [bare, least, whole] = [
        "-Wp,-fno-openmp -Wno-unknown-pragmas",
        "-DINSTALL=bomp_install_without_settings",
        "-DINSTALL=bomp_install",
    ]
    .map(|flags| {
        let program = run_on_cortex_m4(&format!("-DARENA={ARENA} {flags}"), &source("footprint"));
        let sizes = read(Command::new("size").arg(&program.path)).unwrap();
        let [text, data, zeroed] =
            [6, 7, 8].map(|at| sizes.split_whitespace().nth(at).unwrap().parse::<usize>().unwrap());
        (text + data, data + zeroed)
    });
    let (flash, ram) = (least.0 - bare.0, least.1 - bare.1);
    println!("flash: {flash} bytes, or {} with settings; RAM: {ram} bytes", whole.0 - bare.0);
    assert!(flash <= 20 << 10 && (ARENA..=4 << 10).contains(&ram));
}

#[test]
fn a_microcontrollers_library_has_llvms_entry_points_too() {
    libbomp(Some(CORTEX_M4), None).unwrap();
    let toolchain = Board::CortexM.prepare().unwrap();
    let scratch = tempfile::tempdir().unwrap();
    let object = scratch.path().join("footprint.o").display().to_string();
    let mut clang = toolchain.clang().unwrap();
    clang
        .args(["-O2", "-c", "-DARENA=8192", "-DINSTALL=bomp_install", "-I"])
        .arg(dist::directory().join("include"));
    read(clang.args([&source("footprint"), "-o", &object])).unwrap();
    assert!(symbols("--undefined-only", Path::new(&object)).contains(&"__kmpc_fork_call".into()));
    run_on_cortex_m4("", &object);
}

/// `KEEL_STRESS_SECONDS` is the time for each backend, and `KEEL_STRESS_SEED` the seed.
#[test]
fn constructs_mix_on_backends_that_wake_early_and_fail_allocations() {
    let setting = |name, default: &str| std::env::var(name).unwrap_or(default.into());
    let seconds = setting("KEEL_STRESS_SECONDS", if common::is_full() { "30" } else { "5" });
    let launch = Launch {
        timeout: Duration::from_secs(seconds.parse::<u64>().unwrap() + 120),
        ..Launch::default()
    };
    let launch = launch.arg(setting("KEEL_STRESS_SEED", "1")).arg(seconds);
    let with_settings =
        launch.clone().env("OMP_CANCELLATION", "true").env("OMP_MAX_TASK_PRIORITY", "3");
    let (drop_in, ported) =
        (Program::build(&KEEL, "stress"), on_port(&source("full_port"), "stress"));
    for (toolchain, program, launch) in [
        (&*KEEL, &drop_in, launch.clone()),
        (&*KEEL, &drop_in, with_settings.clone().env("OMP_WAIT_POLICY", "passive")),
        (&*PLAIN, &ported, launch.clone().env("PORT", "large chaos")),
        (&*PLAIN, &ported, with_settings.env("PORT", "large chaos wait deep mutexes")),
        (&*PLAIN, &ported, launch.env("PORT", "large teams")),
    ] {
        print!("{}", program.pass(toolchain, &launch).stdout);
    }
}

/// The guide's bounds, for a stack whose end is not known and for those that kernels give.
#[test]
fn tasks_to_any_depth_fit_a_small_stack() {
    let program = link("cc -Wl,-z,now", &[&source("frames")], &LIBRARY);
    for stack in ["0", "4096", "16384"] {
        let printed = program.pass(&PLAIN, &Launch::default().arg(stack)).stdout;
        let used: Vec<u32> = printed.split_whitespace().map(|n| n.parse().unwrap()).collect();
        println!("{used:?} bytes");
        assert!(used.len() == 4 && used[0] <= 2 << 10 && used.iter().all(|&n| n <= 3 << 10));
    }
}

#[test]
fn the_header_needs_no_other() {
    let own = "typedef unsigned long size_t, uintptr_t; typedef unsigned uint32_t; typedef unsigned long long uint64_t;";
    let port = "#include <bomp.h>\n#include <omp.h>
        static void park(void *context, uint64_t timeout) { while (timeout == BOMP_FOREVER) {} }
        struct bomp_table table = {.park = park};";
    for (flag, types) in [("-nostdinc", own), ("-DBOMP_OWN_TYPES", own), ("-ffreestanding", "")] {
        let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
        std::fs::write(&file, format!("{types}\n{port}")).unwrap();
        link(&format!("cc -r -nostdlib {flag}"), &[file.path().to_str().unwrap()], &LIBRARY);
    }
}

#[test]
fn a_program_with_no_port_says_so() {
    let finished = link("cc", &[&source("queens")], &LIBRARY).run(&PLAIN, &Launch::default());
    assert!(
        finished.outcome != Outcome::Exited(0) && finished.stderr.contains("call bomp_install")
    );
}

/// The table of release 0.1.0 ended with `abort`. What follows it in memory is no slot.
#[test]
fn a_port_from_the_first_release_still_works() {
    let old = ".size = offsetof(struct bomp_table, stack_limit), .mutex_lock = (void *)8, .resolution = (void *)8,";
    on_changed_port(".size = sizeof table,", old, "features").pass(&PLAIN, &Launch::default());
}

#[test]
fn cmake_and_pkg_config_find_it_wherever_it_is_moved() {
    let (scratch, built) = (tempfile::tempdir().unwrap(), LIBRARY.parent().unwrap());
    let (top, files) = (scratch.path(), format!("{} {}", source("queens"), example("pthreads.c")));
    let project = format!(
        "cmake_minimum_required(VERSION 3.15)\nproject(user C)\nfind_package(bomp 0.1 REQUIRED)
        add_executable(by_cmake {files})\ntarget_link_libraries(by_cmake bomp::bomp)"
    );
    std::fs::write(top.join("CMakeLists.txt"), project).unwrap();
    let script = format!(
        r#"mkdir -p moved/lib && cp -r "$0/../include" moved && cp -r "$0/libbomp.a" "$0/cmake" "$0/pkgconfig" moved/lib
        cmake -S . -B . -DCMAKE_PREFIX_PATH="$PWD/moved" && cmake --build .
        cc {files} $(PKG_CONFIG_PATH=moved/lib/pkgconfig pkg-config --cflags --libs bomp) -o by_pkg_config"#
    );
    let mut shell = limited("sh", Duration::from_secs(300));
    read(shell.args(["-ec", &script]).arg(built).current_dir(top)).unwrap();
    let expected = on_libgomp("queens", &Launch::default().arg("7")).stdout;
    for program in ["by_cmake", "by_pkg_config"].map(|name| top.join(name)) {
        assert!(symbols("--defined-only", &program).contains(&"GOMP_task".into()));
        assert_eq!(read(Command::new(program).arg("7")).unwrap(), expected);
    }
}

/// Each core is a POSIX thread, so `threadprivate` data is a core's and `features` cannot run.
#[test]
fn bare_cores_run_more_threads_than_they_are() {
    let launch = Launch::on(7);
    let finished = on_port(&source("cores"), "integers").pass(&PLAIN, &launch);
    assert_eq!(finished.stdout, on_libgomp("integers", &launch).stdout);
}

#[test]
fn warm_regions_allocate_nothing_and_a_deleted_thread_leaves_nothing() {
    link("cc -pthread", &[&source("lifetimes")], &LIBRARY).pass(&PLAIN, &Launch::default());
}

/// A Cortex-M4 runs the code of an M0, which calls the kernel for each atomic update.
#[test]
fn it_builds_for_other_bare_targets() {
    assert!(libbomp(Some("msp430-none-elf"), None).unwrap_err().to_string().contains("atomic"));
    assert!(libbomp(Some("no-such-target"), None).unwrap_err().to_string().contains("target-list"));
    if !common::is_full() {
        return println!("skipped without --full: building for them, as each takes half a minute");
    }
    let library = libbomp(Some("thumbv6m-none-eabi"), None).unwrap();
    let hooks = ["_critical_section_1_0_acquire", "_critical_section_1_0_release"];
    assert_eq!(symbols("--undefined-only", &library), hooks);
    let compiler = "arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb --specs=picolibc.specs --oslib=semihost --crt0=hosted
        -DARENA=3072 -DINSTALL=bomp_install -Wl,--defsym=__flash=0,--defsym=__flash_size=1M
        -Wl,--defsym=__ram=0x20000000,--defsym=__ram_size=64k,--defsym=__stack_size=8k";
    let program = link(compiler, &[&source("footprint")], &library);
    emulate("qemu-system-arm -machine mps2-an386 -semihosting", &program);
    for target in ["x86_64-unknown-uefi", "armv7a-none-eabi"] {
        let library = libbomp(Some(target), None).unwrap();
        assert!(symbols("--defined-only", &library).contains(&"GOMP_parallel".into()), "{target}");
    }
}

#[test]
fn the_drop_ins_atomic_lock_inherits_priority() {
    print!("{}", Program::build(&KEEL, "inherit").pass(&KEEL, &Launch::default()).stdout);
}
