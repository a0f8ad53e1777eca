//! `target` and `teams` on the host. The teams of a league run one after another.

use super::routines::control;
use crate::region::{self, League, Member};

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

/// Becomes the first team of a league. Zero takes the default for either clause.
pub fn begin(member: &Member, teams: u32, thread_limit: u32) {
    let device = member.state().device();
    let size = if teams == 0 { device.teams.max(1) } else { teams };
    let outer_limit = member.controls().task.thread_limit;
    member.initial_team().region.league.set(League { index: 0, size, outer_limit });
    limit_threads(member, if thread_limit == 0 { device.teams_thread_limit } else { thread_limit });
}

/// Becomes the next team, or leaves the league and returns false.
pub fn next(member: &Member) -> bool {
    let league = member.league();
    let next = Some(League { index: league.index + 1, ..league }).filter(|l| l.index < l.size);
    member.initial_team().region.league.set(next.unwrap_or(League::ALONE));
    if next.is_none() {
        limit_threads(member, league.outer_limit);
    }
    next.is_some()
}
