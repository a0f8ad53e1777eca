//! The life of a process on the drop-in: first use, binding, workers, `fork` and exit.
//!
//! A case that libgomp gets right runs on it too, which shows that the case asks for the right thing.
//! Those about binding need two processors.

mod common;

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use common::{KEEL, Program, source};
use xtask::board::Toolchain;
use xtask::dist;
use xtask::process::{Launch, read};

static LIBGOMP: LazyLock<Toolchain> = LazyLock::new(|| Toolchain::peer(None));

fn build(name: &str, flags: &[&str]) -> Program {
    Program::new(|path| KEEL.build(&[&[&*source(name), "-frounding-math"], flags].concat(), path))
}

fn first_use() -> Program {
    build("first_use", &[])
}

fn workers() -> Program {
    build("workers", &[])
}

fn with_threadprivate_data() -> Program {
    build("workers", &["-DPRIVATE=(3<<20)"])
}

fn case(name: &str) -> Launch {
    Launch::default().arg(name)
}

#[track_caller]
fn on_keel(program: &Program, launch: &Launch) -> String {
    let finished = program.pass(&KEEL, launch);
    assert_eq!(finished.stderr, "", "{launch:?}");
    finished.stdout
}

#[track_caller]
fn on_both(program: &Program, launch: &Launch) {
    assert_eq!(on_keel(program, launch), program.pass(&LIBGOMP, launch).stdout);
}

/// Runs a script, in which `$0` is the program.
#[track_caller]
fn script(program: &Program, text: &str) -> xtask::board::Finished {
    let launch = Launch::default().arg("-ec").arg(text).arg(program.path.display().to_string());
    KEEL.capture(Path::new("sh"), &launch).unwrap().success().unwrap()
}

fn drop_in() -> String {
    LazyLock::force(&KEEL);
    dist::directory().join("lib").join(dist::SONAME).display().to_string()
}

#[test]
fn settings_are_read_at_first_use_and_those_at_load_still_count() {
    let program = first_use();
    on_keel(&program, &case("settings_set_later").env("OMP_NUM_THREADS", "2"));
    on_both(&program, &case("settings_removed").env("OMP_NUM_THREADS", "7"));
    on_both(&program, &case("long_list").env("OMP_NUM_THREADS", ["3"; 300].join(",")));
    on_keel(&program, &case("errno_is_kept").env("OMP_PLACES", "cores"));
}

#[test]
fn the_processors_are_those_at_first_use_but_not_one_pinned_threads() {
    let program = first_use();
    on_keel(&program, &case("confined_first"));
    on_both(&program, &case("confined_later"));
    let default = on_keel(&program, &case("show_default"));
    assert_eq!(on_keel(&program, &case("pinned_thread_is_first")), default);
}

#[test]
fn first_use_fits_the_smallest_stack() {
    on_both(&first_use(), &case("small_stack").env("OMP_PLACES", "cores"));
}

#[test]
fn loading_the_library_binds_and_prints_nothing() {
    let program = first_use();
    let settings = "OMP_PROC_BIND=true OMP_DISPLAY_ENV=true OMP_SCHEDULE=wrong";
    let loaded =
        script(&program, &format!("{settings} LD_PRELOAD={} env $0 show_processors", drop_in()));
    let plain = on_keel(&program, &case("show_processors"));
    assert_eq!((loaded.stdout, loaded.stderr), (plain, String::new()));
}

#[test]
fn a_librarys_constructor_may_run_before_the_runtimes() {
    let program = Program::new(|path| {
        let (library, source) = (path.with_extension("so"), source("constructor"));
        // Linked to no runtime, it is initialised before the one that is preloaded.
        let flags = ["-DLIBRARY", "-Wp,-fopenmp", "-shared", "-fPIC", &source, "-o"];
        read(Command::new("cc").args(flags).arg(&library))?;
        let flags = [&source, "-Wl,--allow-shlib-undefined", "-o"];
        read(Command::new("cc").args(flags).arg(path).arg(library))
    });
    on_keel(&program, &Launch::on(3).env("LD_PRELOAD", drop_in()));
}

#[test]
fn binding_ends_in_a_forked_child_and_leaves_the_programs_own_pinning() {
    let program = first_use();
    let bound = |name| case(name).env("OMP_PROC_BIND", "close");
    on_keel(&program, &bound("child_is_unbound"));
    on_both(&program, &case("own_pinning_lasts"));
    on_both(&program, &bound("own_pinning_lasts"));
    on_keel(&program, &bound("pinned_caller_stays"));
}

#[test]
fn places_that_the_process_may_not_use_are_left_out_with_a_warning() {
    let program = first_use();
    for setting in ["GOMP_CPU_AFFINITY=0-4095", "OMP_PLACES={0}:4096"] {
        let warning = script(&program, &format!("{setting} $0 show_default")).stderr;
        let name = setting.split('=').next().unwrap();
        assert!(warning.contains(&format!("of the 4096 places in {name}: ")), "{warning}");
    }
}

#[test]
fn a_worker_has_all_the_stack_that_was_asked_for() {
    for program in [workers(), with_threadprivate_data()] {
        for (size, bytes) in [("64K", 64 << 10), ("4M", 4 << 20)] {
            on_keel(
                &program,
                &case("stack").env("OMP_STACKSIZE", size).env("USE", bytes.to_string()),
            );
        }
        script(&program, "ulimit -s 8192; USE=8000000 $0 stack");
        script(&program, "ulimit -s unlimited; USE=60000000 $0 stack");
    }
}

#[test]
fn workers_have_names_and_the_primary_threads_floating_point_modes() {
    let program = workers();
    on_keel(&program, &case("names"));
    on_keel(&program, &case("float_modes"));
}

#[test]
fn one_callers_priority_and_affinity_never_reach_another() {
    on_both(&workers(), &case("callers_stay_apart"));
}

#[test]
fn idle_workers_are_bounded_and_come_back() {
    on_keel(&workers(), &case("idle_callers"));
    on_keel(&workers(), &case("idle_callers").env("OMP_PROC_BIND", "true"));
    on_both(&build("workers", &["-DPRIVATE=1"]), &case("idle_nested"));
}

#[test]
fn a_target_region_inside_a_team_reuses_its_workers() {
    on_keel(&workers(), &case("target_in_region"));
}

#[test]
fn workers_that_a_smaller_team_leaves_out_end() {
    on_both(&build("workers", &["-DPRIVATE=1"]), &case("idle_after_shrinking"));
}

#[test]
fn an_idle_worker_keeps_its_threadprivate_data() {
    on_both(&build("workers", &["-DPRIVATE=1"]), &case("idle_with_data"));
}

#[test]
fn an_idle_worker_keeps_its_keys_and_its_pinning() {
    let program = workers();
    on_both(&program, &case("idle_with_key"));
    on_both(&program, &case("idle_and_pinned"));
}

#[test]
fn active_waiting_gives_way_when_threads_outnumber_processors() {
    on_both(&workers(), &case("active_gives_way").env("OMP_WAIT_POLICY", "active"));
}

#[test]
fn a_team_that_is_cut_short_leaves_room_and_grows_again() {
    let launch = case("refused").env("OMP_STACKSIZE", "8M");
    assert_eq!(workers().pass(&KEEL, &launch).stderr.lines().count(), 1);
}

#[test]
fn threads_and_the_process_end_without_a_hang() {
    let program = workers();
    on_both(&program, &case("join_under_lock"));
    on_both(&program, &case("main_thread_exits"));
    on_both(&with_threadprivate_data(), &case("regions_at_exit"));
    on_keel(&program, &case("cancel_pending"));
    on_keel(&program, &case("cancel_inside"));
}

#[test]
fn a_fork_may_come_in_the_middle_of_first_use() {
    on_keel(&workers(), &case("fork_during_first_use").env("OMP_PLACES", "threads"));
}

#[test]
fn valgrind_finds_nothing_lost() {
    let check = "valgrind -q --fair-sched=yes --leak-check=full --error-exitcode=1";
    script(&workers(), &format!("OMP_SCHEDULE=guided {check} $0 everything"));
}

#[test]
fn rust_regions_work_in_a_forked_child() {
    unsafe extern "C" {
        fn fork() -> i32;
        safe fn alarm(seconds: u32) -> u32;
        safe fn waitpid(child: i32, status: &mut i32, options: i32) -> i32;
        safe fn _exit(status: i32) -> !;
    }
    let sum = || bomp::Parallel::new().threads(3).reduce(0..101, |i| i, |a, b| a + b);
    assert_eq!(sum(), Some(5050));
    // The other tests' threads may hold locks of `std`, so the child is the only test in its process.
    if std::env::var_os("IS_ALONE").is_none() {
        let mut alone = Command::new(std::env::current_exe().unwrap());
        read(alone.env("IS_ALONE", "1").arg("rust_regions_work_in_a_forked_child")).unwrap();
        return;
    }
    // SAFETY: the child only runs a region and ends.
    let (child, mut status) = (unsafe { fork() }, 0);
    if child == 0 {
        alarm(60);
        _exit((sum() != Some(5050)).into());
    }
    assert_eq!((waitpid(child, &mut status, 0), status), (child, 0));
}

#[test]
fn a_worker_starts_away_from_its_creator_and_masks_stay_as_they_were() {
    let program = workers();
    on_keel(&program, &case("born_apart"));
    on_keel(&program, &case("pinned_together"));
    on_both(&program, &case("affinity_forbidden"));
}
