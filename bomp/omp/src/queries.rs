//! The routines that read and set control variables.

use core::ffi::{c_int, c_uint};
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use bomp::__private::routines;
use bomp::backend::{Position, Schedule, ScheduleKind, TaskControls};

use crate::entry::{here, known_thread, runtime, start_ompt_tool, state};

const MONOTONIC: c_uint = 1 << 31;

/// A task that has inherited a schedule was made after this was set, so accesses are relaxed.
static HAS_SET_SCHEDULE: AtomicBool = AtomicBool::new(false);

/// Whether the program has ever called `omp_set_schedule` with what is also the default.
pub fn has_set_schedule() -> bool {
    HAS_SET_SCHEDULE.load(Relaxed)
}

fn controls() -> TaskControls {
    here().controls().task
}

fn control(change: impl FnOnce(&mut TaskControls)) {
    routines::control(here(), |controls| change(&mut controls.task));
}

fn ancestor(level: c_int, field: fn(Position) -> u32) -> c_int {
    let position = level.try_into().ok().and_then(|level| here().ancestor(level));
    position.map_or(-1, |position| field(position) as c_int)
}

entries! {
    // These allocate nothing for a new thread, so that a `malloc` or a signal handler can call them,
    // unless the program has an OMPT tool that has not started.
    fn omp_get_thread_num() -> c_int { known_thread().map_or(0, |thread| thread.active().index() as c_int) }
    fn omp_get_num_threads() -> c_int { known_thread().map_or_else(|| { start_ompt_tool(); 1 }, |thread| thread.active().size() as c_int) }
    fn omp_get_num_procs() -> c_int { routines::processors(here()) as c_int }
    fn omp_in_parallel() -> c_int { (here().position().active_level > 0).into() }
    fn omp_get_level() -> c_int { here().position().level as c_int }
    fn omp_get_active_level() -> c_int { here().position().active_level as c_int }
    fn omp_get_ancestor_thread_num(level: c_int) -> c_int { ancestor(level, |position| position.index) }
    fn omp_get_team_size(level: c_int) -> c_int { ancestor(level, |position| position.size) }
    fn omp_in_final() -> c_int { routines::in_final(here()).into() }
    fn omp_in_explicit_task() -> c_int { routines::in_explicit_task(here()).into() }
    fn omp_get_team_num() -> c_int { here().league().index as c_int }
    fn omp_get_num_teams() -> c_int { here().league().size as c_int }

    fn omp_get_max_threads() -> c_int { controls().threads as c_int }
    fn omp_set_num_threads(threads: c_int) { control(|task| task.threads = threads.max(1) as u32) }
    fn omp_get_dynamic() -> c_int { controls().dynamic.into() }
    fn omp_set_dynamic(dynamic: c_int) { control(|task| task.dynamic = dynamic != 0) }
    fn omp_get_thread_limit() -> c_int { controls().thread_limit as c_int }
    fn omp_get_supported_active_levels() -> c_int { u8::MAX.into() }
    fn omp_get_max_active_levels() -> c_int { controls().max_active_levels.into() }

    fn omp_set_max_active_levels(levels: c_int) {
        if levels >= 0 {
            control(|task| task.max_active_levels = levels.try_into().unwrap_or(u8::MAX));
        }
    }

    fn omp_get_nested() -> c_int { (omp_get_max_active_levels() > omp_get_active_level().max(1)).into() }

    fn omp_set_nested(nested: c_int) {
        control(|task| task.max_active_levels = if nested != 0 { u8::MAX } else { task.max_active_levels.min(1) });
    }

    fn omp_get_schedule(kind: &mut c_uint, chunk: &mut c_int) {
        let schedule = controls().schedule;
        *kind = schedule.kind as c_uint | if schedule.monotonic { MONOTONIC } else { 0 };
        *chunk = schedule.chunk as c_int;
    }

    fn omp_set_schedule(code: c_uint, chunk: c_int) {
        let (kind, chunk) = match code & !MONOTONIC {
            1 => (ScheduleKind::Static, chunk.max(0) as u32),
            2 => (ScheduleKind::Dynamic, chunk.max(1) as u32),
            3 => (ScheduleKind::Guided, chunk.max(1) as u32),
            4 => (ScheduleKind::Auto, controls().schedule.chunk),
            _ => return,
        };
        if Schedule::new(kind, chunk) == TaskControls::default().schedule && !has_set_schedule() {
            HAS_SET_SCHEDULE.store(true, Relaxed);
        }
        control(|task| {
            task.schedule = Schedule::new(kind, chunk);
            task.schedule.monotonic = code & MONOTONIC != 0;
        });
    }

    fn omp_get_cancellation() -> c_int { state().device().cancellation.into() }
    fn omp_get_max_task_priority() -> c_int { state().device().max_task_priority as c_int }
    fn omp_get_max_teams() -> c_int { state().device().teams as c_int }
    fn omp_get_teams_thread_limit() -> c_int { state().device().teams_thread_limit as c_int }

    fn omp_set_num_teams(teams: c_int) {
        state().control(|device, _| device.teams = teams.try_into().unwrap_or(device.teams));
    }

    fn omp_set_teams_thread_limit(limit: c_int) {
        state().control(|device, _| {
            device.teams_thread_limit = limit.try_into().unwrap_or(device.teams_thread_limit);
        });
    }

    fn omp_display_env(verbose: c_int) { runtime().display_environment(verbose != 0) }
}
