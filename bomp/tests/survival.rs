//! What users of OpenMP runtimes report, on the drop-in.

mod common;

use std::path::Path;
use std::process::Command;

use common::{KEEL, Program, source};
use xtask::board::Finished;
use xtask::process::{Launch, Outcome, read};

fn run(case: &str, launch: Launch) -> Finished {
    Program::build(&KEEL, "survive").run(&KEEL, &launch.arg(case))
}

fn passes(case: &str, teams: &[usize]) {
    for &threads in teams {
        assert_eq!(run(case, Launch::on(threads)).success().unwrap().stderr, "");
    }
}

#[test]
fn regions_work_in_forked_children_and_theirs() {
    passes("forks", &[2]);
}

/// The tests of `bomp-backend` have the fixtures for a cgroup's quota.
#[test]
fn the_default_team_fits_the_affinity_mask_unless_a_size_is_given() {
    let program = Program::build(&KEEL, "survive");
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let allowed =
        status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:\t")).unwrap();
    for (launch, expected) in [(Launch::default(), "1\n"), (Launch::on(3), "3\n")] {
        let launch = launch.arg("-c").arg(allowed.split([',', '-']).next().unwrap());
        let launch = launch.arg(program.path.display().to_string()).arg("default_team");
        assert_eq!(KEEL.capture(Path::new("taskset"), &launch).unwrap().stdout, expected);
    }
}

#[test]
fn too_few_threads_give_a_smaller_team_and_one_warning_or_else_an_exit() {
    let launch = Launch::default().env("OMP_STACKSIZE", "32M");
    let warning = run("no_threads", launch.clone()).success().unwrap().stderr;
    assert!(
        warning.starts_with("bomp: cannot start a team of 1000 threads: a limit")
            && warning.lines().count() == 1,
        "{warning}"
    );
    assert_eq!(
        run("no_threads", launch.env("BOMP_REQUIRE_THREADS", "true")).outcome,
        Outcome::Exited(1)
    );
}

#[test]
fn two_million_chained_tasks_take_under_32_mebibytes() {
    passes("chained", &[1, 2, 5]);
}

#[test]
fn tasks_can_be_a_million_deep() {
    passes("deep", &[1, 3]);
}

#[test]
fn the_bound_on_tasks_gives_way_to_a_late_event() {
    passes("detached", &[1, 2, 5]);
}

#[test]
fn a_doacross_loop_may_come_at_the_end_of_a_page_of_slots() {
    passes("doacross", &[2, 3]);
}

/// It counts processor time, which a busy machine can only lessen.
#[test]
fn idle_workers_fall_asleep() {
    let milliseconds: f64 = run("idle", Launch::default()).stdout.trim().parse().unwrap();
    assert!(milliseconds < 2.0, "{milliseconds}");
}

#[test]
fn short_lived_threads_leave_nothing_behind() {
    passes("visitors", &[2]);
}

#[test]
fn a_thread_can_exit_inside_a_region() {
    passes("exit_inside", &[2; 5]);
}

#[test]
fn the_library_can_be_loaded_late_and_unloaded() {
    let program = Program::new(|path| {
        read(Command::new("cc").args([&source("late"), "-pthread", "-o"]).arg(path))
    });
    program.pass(&KEEL, &Launch::default());
}
