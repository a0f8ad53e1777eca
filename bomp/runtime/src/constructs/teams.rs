//! `target` and `teams` on the host.
//!
//! Programs count on what their compiler's own runtime does. So a league from GCC runs its teams one after
//! another, with [`begin`] and [`next`], and one from LLVM's compilers side by side, with [`run`].

use core::ffi::c_void;

use bomp_backend::__private::sync::{AtomicU32, Relaxed};
use bomp_backend::Bind;

use super::parallel;
use super::routines::control;
use crate::controls::Controls;
use crate::events::{RegionKind, RegionView, is_observed};
use crate::install::current;
use crate::region::{self, League, Member, Region, league_views};

/// Runs `body` as the initial task of a new contention group, with a thread limit unless that is zero.
pub fn target(member: &'static Member, thread_limit: u32, body: &mut dyn FnMut()) {
    region::run_initial(member, &mut |initial| {
        limit_threads(initial, thread_limit);
        body();
    });
}

/// Sets the running task's thread limit, unless it is zero.
pub fn limit_threads(member: &Member, limit: u32) {
    if limit != 0 {
        control(member, |controls| controls.task.thread_limit = limit.min(i32::MAX as u32));
    }
}

/// The clauses `num_teams` and `thread_limit`, with the device's settings in place of zeroes.
fn with_defaults(member: &Member, teams: u32, thread_limit: u32) -> (u32, u32) {
    let device = member.state().device();
    (
        if teams == 0 { device.teams.max(1) } else { teams },
        if thread_limit == 0 { device.teams_thread_limit } else { thread_limit },
    )
}

/// Becomes the first team of a league. Zero takes the default for either clause. `code` is as for a
/// region.
pub fn begin(member: &Member, teams: u32, thread_limit: u32, code: usize) {
    let (size, thread_limit) = with_defaults(member, teams, thread_limit);
    let outer_limit = member.controls().task.thread_limit;
    member.initial_team().region.league.set(League { index: 0, size, outer_limit });
    limit_threads(member, thread_limit);
    if is_observed() {
        league_views::begin_team(member, league_views::begin_league(member, code, size), 0);
    }
}

/// Becomes the next team, or leaves the league and returns false.
///
/// # Safety
///
/// The running task has [begun](begin) a league, and has not left it.
pub unsafe fn next(member: &Member) -> bool {
    let league = member.league();
    let next = Some(League { index: league.index + 1, ..league }).filter(|l| l.index < l.size);
    member.initial_team().region.league.set(next.unwrap_or(League::ALONE));
    if next.is_none() {
        limit_threads(member, league.outer_limit);
    }
    // SAFETY: the member began the league and its last team, and no other team is under way.
    unsafe {
        match (is_observed().then(|| league_views::end_team(member)).flatten(), next) {
            (Some(view), Some(next)) => league_views::begin_team(member, view, next.index),
            (Some(view), None) => league_views::end_league(member, view.into()),
            (None, _) => {}
        }
    }
    next.is_some()
}

/// What the threads that run a league's teams share.
struct Shared<'a> {
    size: u32,
    thread_limit: u32,
    /// Those of the task that encountered the construct.
    controls: Controls,
    /// Teams that have been claimed, after each thread's first. It guards no data.
    claimed: AtomicU32,
    view: Option<&'static RegionView>,
    body: &'a dyn Fn(&'static Member),
}

impl Shared<'_> {
    fn run_teams(&self, runner: &'static Member) {
        let (runners, mut controls) = (runner.size(), self.controls);
        if runners > 1 {
            let share = (runner.state().processors() / runners).max(1);
            controls.task.threads = controls.task.threads.min(share);
        }
        let mut index = runner.index();
        while index < self.size {
            region::run_initial(runner, &mut |initial| {
                control(initial, |own| *own = controls);
                limit_threads(initial, self.thread_limit);
                initial.team.region.league.set(League { index, size: self.size, ..League::ALONE });
                self.view.inspect(|view| league_views::begin_team(initial, view, index));
                (self.body)(initial);
                // SAFETY: the body has returned to the task that began above.
                self.view.inspect(|_| _ = unsafe { league_views::end_team(initial) });
            });
            index = self.claimed.fetch_add(1, Relaxed).saturating_add(runners);
        }
    }
}

/// Runs a league, with as many teams at once as there are processors. Those are divided among them. The
/// other arguments are as for [`begin`].
///
/// # Safety
///
/// `outer` is the caller's active member, and `body` may be called on many threads.
pub unsafe fn run(
    outer: &'static Member,
    teams: u32,
    thread_limit: u32,
    code: usize,
    body: &dyn Fn(&'static Member),
) {
    unsafe extern "C" fn run_teams(shared: *mut c_void) {
        // SAFETY: it is the record below, which lasts until the region ends.
        unsafe { &*shared.cast::<Shared<'_>>() }.run_teams(current());
    }
    let ((size, thread_limit), controls) =
        (with_defaults(outer, teams, thread_limit), outer.controls());
    // No call marks a `target` region, so any thread of a team may come here, for a league of its own.
    region::run_initial(outer, &mut |member| {
        let view = is_observed().then(|| league_views::begin_league(member, code, size));
        let shared =
            Shared { size, thread_limit, controls, claimed: AtomicU32::new(0), view, body };
        let runners = size.min(member.state().processors());
        if runners == 1 {
            shared.run_teams(member);
        } else {
            let region = Region::new(run_teams, (&raw const shared).cast_mut().cast(), runners);
            let region = Region { code, bind: Some(Bind::Spread), ..region };
            // SAFETY: the threads change nothing in `shared` but its atomic, and the caller vouches for the
            // body, which returns with the primary member active again.
            unsafe {
                let primary = parallel::begin_as(member, &region, RegionKind::Internal);
                shared.run_teams(primary);
                parallel::end(primary);
            }
        }
        // SAFETY: every team has ended.
        view.inspect(|&view| unsafe { league_views::end_league(member, view.into()) });
    });
}
