//! Tasks and loops as programs count on them, on the drop-in.

mod common;

use std::sync::LazyLock;

use common::{KEEL, Program, on_libgomp};
use xtask::process::Launch;

static TASKING: LazyLock<Program> = LazyLock::new(|| Program::build(&KEEL, "tasking"));
static CHUNKS: LazyLock<Program> = LazyLock::new(|| Program::build(&KEEL, "chunks"));

fn launch(case: &str, threads: usize) -> Launch {
    let launch = Launch::on(threads).arg(case).env("OMP_MAX_TASK_PRIORITY", "1000000");
    launch.env("OMP_CANCELLATION", if case == "cancelled" { "true" } else { "false" })
}

fn passes(program: &Program, case: &str, teams: &[usize]) {
    for &threads in teams {
        assert_eq!(program.pass(&KEEL, &launch(case, threads)).stderr, "");
    }
}

#[test]
fn no_task_runs_inline_in_a_thread_that_holds_a_lock() {
    passes(&TASKING, "under_locks", &[1, 3]);
}

#[test]
fn tasks_that_libgomp_defers_do_not_run_under_a_lock_that_the_runtime_cannot_see() {
    on_libgomp("tasking", &launch("under_mutex", 2)).success().unwrap();
    passes(&TASKING, "under_mutex", &[1, 2, 24]);
}

#[test]
fn a_lock_that_another_thread_unsets_does_not_lift_the_bound_on_tasks() {
    passes(&TASKING, "semaphore", &[2]);
}

#[test]
fn a_producer_goes_on_when_its_tasks_wait_for_it() {
    passes(&TASKING, "gated", &[1, 2, 4]);
    passes(&TASKING, "event_after_a_busy_task", &[1, 2]);
}

#[test]
fn a_waiting_task_lets_its_thread_run_only_descendants() {
    passes(&TASKING, "tied", &[2, 3]);
}

#[test]
fn a_group_runs_the_earlier_tasks_that_its_own_depend_on() {
    passes(&TASKING, "groups", &[1, 2]);
}

#[test]
fn a_wait_that_has_stalled_runs_the_tasks_that_an_event_or_a_flag_may_come_from() {
    passes(&TASKING, "helpers", &[1, 2]);
}

#[test]
fn a_thread_in_a_barrier_runs_no_task_that_was_made_after_it() {
    passes(&TASKING, "after_barrier", &[2, 7]);
}

#[test]
fn a_task_that_polls_for_its_child_runs_it_in_the_end() {
    passes(&TASKING, "polling", &[1]);
}

#[test]
fn tasks_outside_any_region_run_before_their_thread_or_process_ends() {
    assert_eq!(TASKING.pass(&KEEL, &launch("orphans", 2)).stdout, "ran\n".repeat(6));
    passes(&TASKING, "exit_without_the_event", &[2]);
}

#[test]
fn priorities_keep_their_order_and_their_memory_is_bounded() {
    passes(&TASKING, "priorities", &[1, 2]);
}

#[test]
fn a_chain_of_tasks_keeps_few_of_its_ancestors() {
    passes(&TASKING, "chains", &[1, 2]);
}

#[test]
fn a_chain_of_tasks_with_large_frames_fits_the_stack() {
    passes(&TASKING, "large_frames", &[1, 2]);
}

#[test]
fn a_deep_tree_with_a_long_backlog_ends() {
    passes(&TASKING, "deep_tree", &[1, 2, 4]);
}

#[test]
fn a_task_may_have_any_number_of_dependences_of_any_kinds() {
    passes(&TASKING, "many_dependences", &[3]);
}

#[test]
fn dynamic_chunks_go_forward_and_costly_ones_are_shared_out() {
    for case in ["forward", "spread"] {
        on_libgomp("chunks", &launch(case, 2)).success().unwrap();
        passes(&CHUNKS, case, &[2, 5]);
    }
}

#[test]
fn a_thread_that_was_preempted_claims_no_batch_at_the_end_of_a_loop() {
    passes(&CHUNKS, "crowded", &[8]);
}

#[test]
fn cancellation_lets_one_thread_at_a_time_into_an_ordered_region() {
    passes(&CHUNKS, "cancelled", &[3, 4]);
}
